#include "election/watch_health.hpp"

#include <algorithm>
#include <utility>

namespace leasehold::election {

bool WatchHealth::hear(Instant now, const Seen& seen, const LeaseView& view) {
  heard_at_ = now;
  return std::exchange(was_replaced_, false) && seen.version > view.version() && seen.record;
}

void WatchHealth::change(Instant now, const std::string& error) {
  if (!error_.empty() && error.empty()) in_contact_since_ = now;
  error_ = error;
  heard_at_ = now;
}

void WatchHealth::note_replaced(Instant now) {
  was_replaced_ = true;
  heard_at_ = now;
}

Instant WatchHealth::suspect_at(Instant now, const LeaseView& view) const {
  if (!view.held(now) || !error_.empty()) return kNever;
  // The holder's retry period is unknown, so its duration has a say as well.
  return heard_at_ + std::max(retry_period_ * 5 / 2, Duration{view.record()->duration} / 4);
}

}  // namespace leasehold::election
