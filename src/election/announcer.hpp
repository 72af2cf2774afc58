#pragma once

#include "election/lease_view.hpp"
#include "election/turn.hpp"

namespace leasehold::election {

// What a follower writes on the Lease: its priority, so that lower ones wait for it, and with
// --take-over-after a request that a lower holder hand over. Neither bears on safety.
class Announcer {
 public:
  Announcer(const Settings& settings, const Turn& turn) : settings_(settings), turn_(turn) {}

  // A willing pod follows, would take the Lease if it were free, and could lead with it.
  enum class Stance : std::uint8_t { unwilling, willing, leading };
  void review(const Now& now, const LeaseView& view, Stance stance);
  // Only while no other request is in flight. It makes way for the next.
  void send_if_due(Instant now, const LeaseView& view, Effects& effects);
  void make_way(Effects& effects);
  // False if the reply is not for us.
  bool take_reply(const Replied& reply);

  [[nodiscard]] const std::string& error() const { return error_; }

 private:
  void note_holder(Instant now, const LeaseView& view, bool is_leading);
  void note_renewal(const Now& now, const Record& record, Duration duration);
  [[nodiscard]] std::vector<Priority> wanted_priorities(const Record& record) const;
  [[nodiscard]] bool wants_handover(Instant now, const LeaseView& view) const;

  const Settings& settings_;
  const Turn& turn_;
  bool is_willing_ = false;
  bool is_listed_ = false;  // our priority may be on the Lease for our sake
  std::uint64_t holders_seen_ = 0;
  Instant outranks_holder_since_ = kNever;
  bool asked_this_holder_ = false;
  Instant content_since_ = kNever;  // we lead, or a pod that is no lower holds the Lease
  int vain_asks_ = 0;               // since we were last content for as long as --take-over-after

  WallTime renewed_;
  Instant renewal_seen_at_ = kLongAgo;
  Instant lull_until_ = kLongAgo;  // the holder is between two renewals

  Version tried_version_ = 0;
  RequestId last_id_ = RequestId{1} << 63U;  // clear of those of the other requests
  bool is_in_flight_ = false;
  std::string error_;
};

}  // namespace leasehold::election
