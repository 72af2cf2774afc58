#include "election/renew_clock.hpp"

#include <algorithm>

namespace leasehold::election {

WallTime RenewClock::next(const Now& now, const LeaseView& view) {
  WallTime time = now.wall;
  if (last_) time = std::max(time, last_->wall + 1us);
  if (view.ours()) {
    time = std::max(time, view.record()->renewed + 1us);
    if (last_) {
      const auto elapsed = std::chrono::floor<std::chrono::microseconds>(now.boot - last_->boot);
      time = std::max(time, last_->wall + elapsed);
    }
  }
  last_ = {.boot = now.boot, .wall = time};
  return time;
}

}  // namespace leasehold::election
