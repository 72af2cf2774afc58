#pragma once

#include <string>

#include "election/lease_view.hpp"

namespace leasehold::election {

// Whether the watch still works. A held Lease keeps changing, so after a long silence we read it,
// and replace the watch if it has missed something. A watch that is only slow is left alone.
class WatchHealth {
 public:
  WatchHealth(Duration retry_period, Instant now)
      : retry_period_(retry_period), heard_at_(now), checked_at_(now), in_contact_since_(now) {}

  void hear(Instant now, Version version);
  void change(Instant now, const std::string& error);
  // Its silence until now was no fault.
  void excuse(Instant now) { heard_at_ = now; }
  void note_lost_contact(Instant now) { in_contact_since_ = now; }
  // A request has brought the view up to date. True if the watch must be replaced.
  bool check(Instant now, Instant asked_at, const LeaseView& view);

  // When to read another's Lease, if nothing is heard of it first.
  [[nodiscard]] Instant read_at(Instant now, const LeaseView& view) const;
  [[nodiscard]] Instant in_contact_since() const { return in_contact_since_; }
  [[nodiscard]] const std::string& error() const { return error_; }

 private:
  [[nodiscard]] Duration longest_silence(const LeaseView& view) const;

  Duration retry_period_;
  Version version_ = 0;
  Instant heard_at_;
  Instant checked_at_;
  Instant in_contact_since_;
  std::string error_;
};

}  // namespace leasehold::election
