#pragma once

#include <optional>

#include "election/lease_view.hpp"

namespace leasehold::election {

// When a free Lease is ours to take. First comes the pod that a handover names, then the other
// active pods, then a pod that has just stepped down, and last the standbys.
class Turn {
 public:
  explicit Turn(const Settings& settings) : settings_(settings) {}

  // We let the others go first until one of them has held the Lease.
  void step_down(const LeaseView& view) { stepped_down_after_ = view.holders_seen(); }
  void stop_yielding() { stepped_down_after_.reset(); }

  [[nodiscard]] Instant comes_at(const LeaseView& view, Instant in_contact_since) const;

 private:
  const Settings& settings_;
  std::optional<std::uint64_t> stepped_down_after_;
};

}  // namespace leasehold::election
