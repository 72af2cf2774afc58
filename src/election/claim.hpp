#pragma once

#include <vector>

#include "election/in_flight.hpp"
#include "election/lease_view.hpp"

namespace leasehold::election {

// What our last confirmed write of the Lease entitles us to.
class Claim {
 public:
  explicit Claim(Duration renew_deadline) : renew_deadline_(renew_deadline) {}

  void note_write(const Sent& write);
  void confirm(const Sent& write, const Record& written);

  // The Lease that we wrote still names us.
  [[nodiscard]] bool stands(const LeaseView& view) const;
  [[nodiscard]] const std::string& uid() const { return uid_; }
  [[nodiscard]] Version version() const { return version_; }
  [[nodiscard]] Instant sent_at() const { return sent_at_; }
  // Until when we may lead. It counts from when the write was sent, since the others' clocks may
  // have started at any moment after that.
  [[nodiscard]] Instant valid_until() const;
  // Nobody else can lead before then, whichever of our writes is the record.
  [[nodiscard]] Instant covered_until() const { return covered_until_; }

 private:
  Duration renew_deadline_;
  std::string uid_;
  Version version_ = 0;  // 0 until a write is confirmed
  Instant sent_at_ = kLongAgo;
  Instant covered_until_ = kLongAgo;
  std::vector<Sent>
      unconfirmed_;  // those that could land after a write that is yet to be confirmed
};

}  // namespace leasehold::election
