#include "base/watchdog.hpp"

namespace leasehold {
namespace {

// Counted rather than timed, since a frozen process is not a stuck one.
constexpr int kChecksUntilStuck = 3;

}  // namespace

Watchdog::Task::Task(Watchdog& watchdog, const char* name, Instant deadline) : watchdog_(watchdog) {
  const std::scoped_lock lock{watchdog_.mutex_};
  entry_ = watchdog_.entries_.insert(watchdog_.entries_.end(), {name, deadline});
}

Watchdog::Task::~Task() {
  const std::scoped_lock lock{watchdog_.mutex_};
  watchdog_.entries_.erase(entry_);
}

const char* Watchdog::check(Instant now) {
  const std::scoped_lock lock{mutex_};
  for (Entry& entry : entries_) {
    if (now >= entry.deadline && ++entry.checks_overdue >= kChecksUntilStuck) return entry.name;
  }
  return nullptr;
}

}  // namespace leasehold
