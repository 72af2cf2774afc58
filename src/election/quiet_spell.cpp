#include "election/quiet_spell.hpp"

#include <algorithm>

namespace leasehold::election {
namespace {

constexpr int kLongestQuiet = 8;  // times the shortest

// How long our record lasts on the slowest clock that the guarantee allows, and a little more.
Duration time_for_takeover(const Settings& settings) {
  return std::chrono::ceil<Duration>(settings.lease_duration * settings.clock_spread()) +
         settings.retry_period;
}

}  // namespace

QuietSpell::QuietSpell(const Settings& settings)
    : lease_duration_(settings.lease_duration),
      renew_deadline_(settings.renew_deadline),
      shortest_(time_for_takeover(settings)),
      next_(shortest_) {}

void QuietSpell::note_landing(Instant now, Duration stated) {
  const bool is_a_run = last_landing_ > now - lease_duration_;
  last_landing_ = now;
  if (!is_a_run) {
    first_landing_ = now;
  } else if (now - first_landing_ >= renew_deadline_ && now >= until_) {
    // The record may say more than the lease duration, and others' clocks may be slow.
    until_ = now + next_ + (2 * std::max<Duration>(stated - lease_duration_, 0s));
    // Longer each time, since a standby waits for longer than we can know.
    next_ = std::min(2 * next_, kLongestQuiet * shortest_);
  }
}

void QuietSpell::note_confirmation() {
  first_landing_ = last_landing_ = until_ = kLongAgo;
  next_ = shortest_;
}

}  // namespace leasehold::election
