#pragma once

#include <optional>

#include "election/lease_view.hpp"
#include "election/readiness.hpp"

namespace leasehold::election {

// When a free Lease is ours to take. Each pod waits for those that should go before it. The order
// is: the pod that a handover names, the active pods by priority, those that are unready, one that
// has just stepped down, the standbys, and last one that gave way and is still unready.
class Turn {
 public:
  Turn(const Settings& settings, const Readiness& readiness);

  void review(Instant now, const LeaseView& view);
  void set_priority(Priority priority) { priority_ = priority; }
  // We let the others go first until one of them has held the Lease.
  void step_down(const LeaseView& view) { stepped_down_after_ = view.holders_seen(); }
  void stop_yielding() { stepped_down_after_.reset(); }

  [[nodiscard]] Instant comes_at(const LeaseView& view, Instant in_contact_since) const;
  [[nodiscard]] Priority priority() const { return priority_; }
  // How many of the priorities that followers have announced are above ours.
  [[nodiscard]] int outranked_by(const LeaseView& view) const;

 private:
  const Settings& settings_;
  const Readiness& readiness_;
  Priority priority_;
  std::optional<std::uint64_t> stepped_down_after_;
  Instant paused_until_ = kLongAgo;
};

}  // namespace leasehold::election
