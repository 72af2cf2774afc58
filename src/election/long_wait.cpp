#include "election/long_wait.hpp"

namespace leasehold::election {

void LongWait::impose_for_gap(Instant until, Version after, std::optional<Version> landed_on) {
  if (gap_ && gap_->landed_on) impose(gap_->until);
  gap_ = {.until = until, .after = gap_ ? gap_->after : after, .landed_on = landed_on};
}

void LongWait::follow_watch(const Seen& seen) {
  if (!gap_ || seen.version <= gap_->after) return;
  const bool is_where_we_landed = gap_->landed_on ? seen.version == gap_->landed_on : !seen.record;
  if (seen.is_next && is_where_we_landed) {
    gap_.reset();
  } else if (seen.is_next && !seen.record) {
    gap_->after = seen.version;
  } else {
    impose(gap_->until);
    gap_.reset();
  }
}

}  // namespace leasehold::election
