#pragma once

#include <list>
#include <mutex>

#include "base/time.hpp"

namespace leasehold {

// Notices work that has stuck far beyond its deadline, on any thread. It stands in for a liveness
// probe, which could kill the sidecar while the app still runs.
class Watchdog {
  struct Entry {
    const char* name;
    Instant deadline;
    int checks_overdue = 0;
  };

 public:
  static constexpr Duration kPeriod = 10s;

  // Held by a thread for as long as it does one piece of work.
  class Task {
   public:
    Task(Watchdog& watchdog, const char* name, Instant deadline = kLongAgo);
    Task(const Task&) = delete;
    Task& operator=(const Task&) = delete;
    ~Task();

   private:
    Watchdog& watchdog_;
    std::list<Entry>::iterator entry_;
  };

  // Call once every kPeriod. Returns the name of a task that is stuck, or null.
  const char* check(Instant now);

 private:
  std::mutex mutex_;
  std::list<Entry> entries_;
};

}  // namespace leasehold
