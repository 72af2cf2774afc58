#pragma once

#include <algorithm>

#include "base/time.hpp"

namespace leasehold {

// The first retry is immediate, since most failures are one dead connection. Then delays double.
class Backoff {
 public:
  Backoff(Duration shortest, Duration longest) : shortest_(shortest), longest_(longest) {}

  explicit Backoff(Duration longest) : Backoff(longest / 16, longest) {}

  Duration next() {
    const Duration delay = delay_;
    delay_ = std::min(std::max(2 * delay_, shortest_), longest_);
    return delay;
  }
  void reset() { delay_ = {}; }

 private:
  Duration shortest_;
  Duration longest_;
  Duration delay_{};
};

// Twice as long for each failure, up to 64 times.
inline Duration doubled(Duration span, int failures) { return span * (1 << std::min(failures, 6)); }

}  // namespace leasehold
