#pragma once

#include "election/claim.hpp"
#include "election/lease_view.hpp"
#include "election/pacer.hpp"
#include "election/renew_clock.hpp"
#include "election/watch_health.hpp"

namespace leasehold::election {

// The request that the election wants next, if the Lease stays as it is.
struct Plan {
  Operation operation;
  Instant at;
  Awaiting awaiting;
};

// Our dealings with the API server: it sends what is planned, adds the reads that keep the view
// true, and judges what comes back. It knows nothing of the app or of terms.
class LeaseClient {
 public:
  LeaseClient(const Settings& settings, Instant now);

  void see(Instant now, const Seen& seen, Effects& effects);
  void watch_changed(Instant now, const std::string& error) { watch_.change(now, error); }
  enum class News : std::uint8_t { none, confirmed, released, admitted, not_admitted };
  News take_reply(Instant now, const Replied& reply, bool awaits_admission, Effects& effects);
  // Drops the doubts and delays that the view has overtaken.
  void review(Instant now, const std::optional<Plan>& plan);

  // What to send now, if anything.
  std::optional<Operation> due(Instant now, const std::optional<Plan>& plan,
                               Effects& effects) const;
  // Adds the deadline and the time. `cover` is for how long a write must keep others away.
  void send(const Now& now, Request request, Duration cover, Effects& effects);
  void replace_silent_watch(Instant now, Effects& effects);
  // The record says more than it needs to, so the next renewal is due at once.
  void shorten_record() { record_is_too_long_ = true; }

  [[nodiscard]] const LeaseView& view() const { return view_; }
  [[nodiscard]] const Claim& claim() const { return claim_; }
  [[nodiscard]] const Pacer& pacer() const { return pacer_; }
  [[nodiscard]] const WatchHealth& watch() const { return watch_; }
  [[nodiscard]] bool claim_stands() const { return claim_.stands(view_); }
  [[nodiscard]] Instant next_renewal() const;
  // Also while a write of ours is unaccounted for, or an earlier process's record may be unseen.
  [[nodiscard]] bool may_be_ours() const;

 private:
  void take_read(Instant now, const Pacer::Sent& sent, const Replied& reply, Effects& effects);
  News take_write(Instant now, const Pacer::Sent& sent, const Replied& reply, Effects& effects);
  News take_admit(Instant now, const Pacer::Sent& sent, const Replied& reply);
  bool observe(Instant now, const Seen& seen, Effects& effects);

  const Settings& settings_;
  LeaseView view_;
  Claim claim_;
  Pacer pacer_;
  WatchHealth watch_;
  RenewClock clock_;
  bool record_is_too_long_ = false;
  bool connection_is_suspect_ = false;
  Instant stale_reads_since_ = kNever;
};

}  // namespace leasehold::election
