#pragma once

#include <optional>
#include <string>

#include "election/lease_view.hpp"

namespace leasehold::election {

// A follower's side of riding out an outage. In each round it fetches a challenge from the holder,
// restarts its own clock, and sends the challenge back, which is the vouch.
class Voucher {
 public:
  explicit Voucher(const Settings& settings) : settings_(settings) {}

  void call_if_due(Instant now, const LeaseView& view, Effects& effects);
  // True if it brings a challenge, and so the clock must be restarted before the next call.
  bool take_reply(Instant now, const PeerReplied& reply, const LeaseView& view);

  // Why the holder can't be reached. Empty if it can, or if there is nobody to call.
  [[nodiscard]] const std::string& error() const { return error_; }

 private:
  [[nodiscard]] Duration period(const RideTerms& terms) const;

  const Settings& settings_;
  std::string key_;  // of the holder that we call
  bool is_calling_ = false;
  std::optional<Instant> challenge_;  // by the holder's clock
  Instant next_round_at_ = kNever;
  std::string error_;
};

}  // namespace leasehold::election
