#pragma once

#include <string>

#include "election/lease_view.hpp"

namespace leasehold::election {

// Whether the watch still works. A held Lease keeps changing, so a long silence is a fault.
class WatchHealth {
 public:
  WatchHealth(Duration retry_period, Instant now)
      : retry_period_(retry_period), heard_at_(now), in_contact_since_(now) {}

  // True if this is the first news from a new watch, and the old one had missed it.
  bool hear(Instant now, const Seen& seen, const LeaseView& view);
  void change(Instant now, const std::string& error);
  // Its silence until now was no fault.
  void excuse(Instant now) { heard_at_ = now; }
  void note_lost_contact(Instant now) { in_contact_since_ = now; }
  void note_replaced(Instant now);

  [[nodiscard]] Instant suspect_at(Instant now, const LeaseView& view) const;
  [[nodiscard]] Instant in_contact_since() const { return in_contact_since_; }
  [[nodiscard]] const std::string& error() const { return error_; }

 private:
  Duration retry_period_;
  Instant heard_at_;
  Instant in_contact_since_;
  bool was_replaced_ = false;
  std::string error_;
};

}  // namespace leasehold::election
