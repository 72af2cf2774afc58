#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <vector>

#include "base/error.hpp"
#include "random.hpp"

namespace leasehold::simulation {

using Time = Duration;  // true time since the run began, which no candidate can read

struct Violation : Error {
  using Error::Error;
};

// Simulated time, and everything that is due to happen in it.
class World {
 public:
  World(std::uint64_t seed, std::vector<std::string>* trace) : random(seed), trace_(trace) {}

  [[nodiscard]] Time now() const { return now_; }

  void after(Duration delay, std::function<void()> action) {
    if (free_.empty()) {
      free_.push_back(actions_.size());
      actions_.emplace_back();
    }
    actions_[free_.back()] = std::move(action);
    due_.push_back({now_ + delay, scheduled_++, free_.back()});
    free_.pop_back();
    std::ranges::push_heap(due_, std::greater{});
  }

  void run_for(Duration span) {
    constexpr std::uint64_t kMostActions = 2'000'000;
    const Time end = now_ + span;
    while (!due_.empty() && due_.front().at <= end) {
      if (scheduled_ > kMostActions) throw Violation("something is spinning");
      std::ranges::pop_heap(due_, std::greater{});
      const Entry entry = due_.back();
      due_.pop_back();
      now_ = entry.at;
      const auto action = std::move(actions_[entry.slot]);
      free_.push_back(entry.slot);
      action();
    }
    now_ = end;
  }

  [[nodiscard]] bool is_tracing() const { return trace_ != nullptr; }
  template <typename... Args>
  void trace(std::string_view who, fmt::format_string<Args...> format, Args&&... args) {
    if (trace_ == nullptr) return;
    trace_->push_back(fmt::format("{:11.6f}s  {:6} {}", seconds(now_), who,
                                  fmt::format(format, std::forward<Args>(args)...)));
  }
  static double seconds(Duration span) { return std::chrono::duration<double>(span).count(); }

  Random random;

 private:
  struct Entry {
    Time at;
    std::uint64_t order;
    std::size_t slot;
    auto operator<=>(const Entry&) const = default;
  };

  std::vector<std::string>* trace_;
  Time now_{};
  std::uint64_t scheduled_ = 0;
  std::vector<Entry> due_;
  std::vector<std::function<void()>> actions_;
  std::vector<std::size_t> free_;
};

// One machine's clocks.
struct Clocks {
  Duration uptime{};
  double rate = 1;
  Duration wall_offset{};
  bool wall_is_stuck = false;

  [[nodiscard]] Instant boot(Time now) const {
    return Instant{uptime + std::chrono::duration_cast<Duration>(now * rate)};
  }
  [[nodiscard]] WallTime wall(Time now) const {
    const Duration since_epoch = 500'000h + wall_offset + (wall_is_stuck ? 0s : now);
    return WallTime{std::chrono::floor<std::chrono::microseconds>(since_epoch)};
  }
  [[nodiscard]] Duration in_true_time(Duration local) const {
    return std::chrono::ceil<Duration>(local / rate);
  }
  [[nodiscard]] Time when(Instant instant) const {
    return in_true_time(instant.time_since_epoch() - uptime);
  }
};

}  // namespace leasehold::simulation
