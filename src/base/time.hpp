#pragma once

#include <chrono>
#include <ctime>

namespace leasehold {

using namespace std::chrono_literals;

using Duration = std::chrono::nanoseconds;

// Keeps counting while the machine is suspended, as the other candidates' clocks do.
struct BootClock {
  using duration = Duration;
  using time_point = std::chrono::time_point<BootClock>;

  static time_point now() {
    timespec time{};
    clock_gettime(CLOCK_BOOTTIME, &time);
    return time_point{std::chrono::seconds{time.tv_sec} + Duration{time.tv_nsec}};
  }
};

using Instant = BootClock::time_point;
inline constexpr Instant kNever = Instant::max();
inline constexpr Instant kLongAgo = Instant::min();

// For records, logs and the expiry of credentials. The election decides nothing by it.
using WallTime = std::chrono::sys_time<std::chrono::microseconds>;

inline WallTime wall_now() {
  return std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now());
}

inline timespec to_timespec(Duration span) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(span);
  return {.tv_sec = seconds.count(), .tv_nsec = (span - seconds).count()};
}

}  // namespace leasehold
