#pragma once

#include <functional>

#include "election/claim.hpp"
#include "election/in_flight.hpp"
#include "election/lease_view.hpp"
#include "election/pacer.hpp"
#include "election/quiet_spell.hpp"
#include "election/renew_clock.hpp"
#include "election/watch_health.hpp"

namespace leasehold::election {

// The write that the election wants next, if the Lease stays as it is.
struct Plan {
  Operation operation;
  Instant at;
  Awaiting awaiting;
  bool is_bid = true;          // for a new term, not for the sake of a running term or drain
  bool is_for_others = false;  // we take the Lease only to release it
};

// Our dealings with the API server: it sends what is planned, adds the reads that keep the view
// true, and judges what comes back. It knows nothing of the app or of terms.
class LeaseClient {
 public:
  LeaseClient(const Settings& settings, const Deputies& deputies, Instant now);

  void see(Instant now, const Seen& seen, Effects& effects);
  void watch_changed(Instant now, const std::string& error) { watch_.change(now, error); }
  void restart_clock(Instant now) { view_.restart_clock(now); }
  enum class News : std::uint8_t { none, confirmed, released, admitted, not_admitted };
  News take_reply(Instant now, const Replied& reply, Effects& effects);
  // Gives up what is no longer wanted, and drops the doubts and delays that the view has overtaken.
  void review(Instant now, const std::optional<Plan>& plan, Effects& effects);
  void stop_asking_for_admission(Effects& effects);

  // The read or write to send now, if any; and whether to ask the admission fence now.
  std::optional<Operation> due(Instant now, const std::optional<Plan>& plan,
                               Effects& effects) const;
  bool is_admit_due(Instant now, Instant wanted_at, Effects& effects) const;
  // Adds the id, the deadline and the time. `cover` is for how long a write must keep others away.
  void send(const Now& now, Request request, Duration cover, Effects& effects);
  // The record says more than it needs to, so the next renewal is due at once.
  void shorten_record() { record_is_too_long_ = true; }

  [[nodiscard]] const LeaseView& view() const { return view_; }
  [[nodiscard]] const Claim& claim() const { return claim_; }
  [[nodiscard]] const WatchHealth& watch() const { return watch_; }
  [[nodiscard]] const std::string& error() const { return pacer_.error(); }
  [[nodiscard]] bool claim_stands() const { return claim_.stands(view_); }
  [[nodiscard]] bool is_idle() const { return in_flight_.all().empty(); }
  [[nodiscard]] bool is_too_slow() const { return in_flight_.is_too_slow(); }
  // At the present pace, a renewal sent now would be confirmed before the claim lapses.
  [[nodiscard]] bool can_keep_claim(Instant now) const {
    return now + in_flight_.last_answer_time() < claim_.valid_until();
  }
  [[nodiscard]] Instant quiet_until() const { return quiet_.until(); }
  [[nodiscard]] Instant next_renewal() const;
  // Also while a write of ours is unaccounted for, or an earlier process's record may be unseen.
  [[nodiscard]] bool may_be_ours() const;

 private:
  void take_read(Instant now, const Sent& sent, const Replied& reply, Effects& effects);
  News take_write(Instant now, const Sent& sent, const Replied& reply, Effects& effects);
  News take_admit(Instant now, const Sent& sent, const Replied& reply);
  void fail(Instant now, const Sent& sent, const Replied& reply);
  bool observe(Instant now, const Seen& seen, Effects& effects,
               LeaseView::Source source = LeaseView::Source::reply);
  void make_way_for(Instant now, Operation operation, Effects& effects);
  void abandon(Effects& effects, const std::function<bool(const Sent&)>& is_unwanted);
  [[nodiscard]] bool may_send(Instant now, const Plan& plan) const;
  [[nodiscard]] Instant read_at(Instant now) const;
  // When the latest request in flight is overdue. The admission fence has a lane of its own.
  [[nodiscard]] Instant lane_free_at(bool is_admit) const;

  const Settings& settings_;
  LeaseView view_;
  Claim claim_;
  InFlight in_flight_;
  Pacer pacer_;
  QuietSpell quiet_;
  WatchHealth watch_;
  RenewClock clock_;
  bool record_is_too_long_ = false;
  Instant last_sent_at_ = kLongAgo;
  Instant stale_reads_since_ = kNever;
};

}  // namespace leasehold::election
