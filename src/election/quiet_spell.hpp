#pragma once

#include "election/settings.hpp"

namespace leasehold::election {

// If our writes land but are never confirmed in time, we would hold the Lease for ever and never
// lead. So we then stop writing, until another pod has had its chance.
class QuietSpell {
 public:
  explicit QuietSpell(const Settings& settings);

  // We have seen a write of ours in the Lease, which states this duration.
  void note_landing(Instant now, Duration stated);
  void note_confirmation();

  // Until then our own record is left to run out.
  [[nodiscard]] Instant until() const { return until_; }

 private:
  Duration lease_duration_;
  Duration renew_deadline_;
  Duration shortest_;
  Duration next_;
  Instant first_landing_ = kLongAgo;
  Instant last_landing_ = kLongAgo;
  Instant until_ = kLongAgo;
};

}  // namespace leasehold::election
