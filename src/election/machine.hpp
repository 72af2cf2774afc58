#pragma once

#include "election/candidate.hpp"
#include "election/elector.hpp"

namespace leasehold::election {

// One candidate for a Lease: what each event does, and when terms and drains begin and end.
class Machine final : public Elector {
 public:
  Machine(const Settings& settings, Instant now) : self_(settings, now), kept_(settings.memory) {}

  Effects step(const Now& now, const Event& event) override;
  [[nodiscard]] Status status() const override;
  [[nodiscard]] LeaseSummary lease() const override;

 private:
  void on(const Tick& tick);
  void on(const Seen& seen);
  void on(const WatchChanged& changed);
  void on(const Replied& reply);
  void on(const Heard& heard);
  void on(const Telling& telling);
  void on(const Start& start);
  void on(const Detached& detached);
  void on(const Stop& stop);
  void on(const Stopping& stopping);
  void on(const PeerAsked& asked);
  void on(const Vouched& vouch);
  void on(const PeerReplied& reply);
  void on(const PodSeen& seen);
  void on(const PodWatchChanged& changed);
  void on(const Ranked& ranked);
  void on(const FenceChecked& checked);
  void on(const Shutdown& shutdown);
  void on_confirmed_claim();

  void apply_rules();
  void review_term();
  void review_unused_lease();
  void review_drain();
  void review_admission();
  void begin_term(Term term);
  void begin_drain(Reason reason);

  void send_what_is_due(const Now& now);
  void send(const Now& now, Operation operation);
  void keep_memory();
  void set_timer();

  Candidate self_;
  Effects effects_;  // of the step under way
  Memory kept_;
  Memory scratch_;  // reused, so that an ordinary step allocates nothing
};

}  // namespace leasehold::election
