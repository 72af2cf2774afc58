#pragma once

#include <optional>

#include "election/events.hpp"

namespace leasehold::election {

// After a tool has wiped the Lease, a holder that is cut off may ride on for the long duration. We
// wait that out, unless we have seen every change up to the wipe and so know better.
class LongWait {
 public:
  void impose(Instant until) { until_ = std::max(until_, until); }
  // A reply has taken us from one version of the Lease to a wipe, or to a new Lease at `landed_on`.
  // The wait is dropped if the watch shows that nobody held the Lease in between.
  void impose_for_gap(Instant until, Version after, std::optional<Version> landed_on);
  void follow_watch(const Seen& seen);
  // Until a record is renewed or released, a tool may have written it, or erased its wait.
  void suspect_writer(Instant until) { suspicion_ends_ = until; }
  void trust_writer() { suspicion_ends_ = kLongAgo; }
  // A holder that is as careful as we are has said how long the wait must be.
  void lift() { *this = {}; }

  [[nodiscard]] Instant until() const {
    return std::max({until_, suspicion_ends_, gap_ ? gap_->until : kLongAgo});
  }

 private:
  struct Gap {
    Instant until;
    Version after;
    std::optional<Version> landed_on;
  };

  Instant until_ = kLongAgo;
  Instant suspicion_ends_ = kLongAgo;
  std::optional<Gap> gap_;
};

}  // namespace leasehold::election
