#include "election/polling_habit.hpp"

#include <algorithm>
#include <utility>

namespace leasehold::election {
namespace {

// A few polls in a burst say nothing of the pause that follows.
constexpr Duration kShortestStudy = 1s;
constexpr Duration kHabitWindow = 2 * PollingHabit::kLongest;
constexpr Duration kPollSlack = 500ms;

}  // namespace

void PollingHabit::note_poll(Instant now) {
  if (last_poll_ < now - kLongest) {
    *this = {};
    first_poll_ = last_poll_ = window_began_ = now;
  }
  if (now - window_began_ >= kHabitWindow) {
    earlier_longest_gap_ = std::exchange(longest_gap_, 0s);
    window_began_ = now;
  }
  longest_gap_ = std::max(longest_gap_, now - std::exchange(last_poll_, now));
}

Duration PollingHabit::reach() const {
  if (!is_known()) return kLongest;
  return std::min((std::max(longest_gap_, earlier_longest_gap_) * 5 / 4) + kPollSlack, kLongest);
}

Instant PollingHabit::next_poll_by() const { return last_poll_ + reach(); }

Duration PollingHabit::cover_wanted(Instant now) const {
  if (last_poll_ < now - kLongest) return 0s;
  // A single poll may be a person's, and should not slow a failover for longer than it must.
  return is_known() ? reach() : next_poll_by() - now;
}

bool PollingHabit::is_known() const { return last_poll_ >= first_poll_ + kShortestStudy; }

}  // namespace leasehold::election
