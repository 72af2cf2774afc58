#pragma once

#include "base/backoff.hpp"
#include "election/app.hpp"
#include "election/elector.hpp"
#include "election/lease_view.hpp"
#include "election/pacer.hpp"
#include "election/settings.hpp"

namespace leasehold::election {

// One candidate. It has no I/O, clock or thread: the caller feeds it events, carries out its
// effects, and sends a Tick at `wake_at`. machine.cpp says when terms and drains begin and end;
// requests.cpp says what is sent, and when.
class Machine final : public Elector {
 public:
  Machine(const Settings& settings, Instant now);

  Effects step(const Now& now, const Event& event) override;
  [[nodiscard]] Status status() const override;
  [[nodiscard]] LeaseSummary lease() const override;

 private:
  // Our last confirmed write.
  struct Claim {
    std::string uid;
    Version version;
    Instant sent_at;
  };
  struct Drain {
    Reason reason;
    Instant since;
    bool resumable;  // found at a restart; the app's work may simply go on
    Instant abandon_at = kNever;
  };
  struct Plan {
    Operation operation;
    Instant at;
    Awaiting awaiting;
  };

  // machine.cpp
  void on(const Tick& tick);
  void on(const Heard& heard);
  void on(const Telling& telling);
  void on(const Start& start);
  void on(const Detached& detached);
  void on(const Stop& stop);
  void on(const Stopping& stopping);
  void on(const PodSeen& seen);
  void on(const PodWatchChanged& changed);
  void on(const FenceChecked& checked);
  void on(const Shutdown& shutdown);
  void apply_rules();
  void review_term();
  void review_drain();
  void begin_term();
  void end_term(Reason reason);
  void begin_drain(Reason reason);
  void keep_memory();
  [[nodiscard]] Awaiting drain_awaits() const;
  [[nodiscard]] bool must_retake() const;
  [[nodiscard]] Instant valid_until() const;
  [[nodiscard]] bool claim_stands() const;
  [[nodiscard]] bool may_begin_term() const;
  [[nodiscard]] bool asked_to_hand_over() const;
  [[nodiscard]] std::string holder_name() const;
  void wake_at(Instant at);

  // requests.cpp
  void on(const Seen& seen);
  void on(const WatchChanged& changed);
  void on(const Replied& reply);
  void on_read(const Pacer::Sent& sent, const Replied& reply);
  void on_write(const Pacer::Sent& sent, const Replied& reply);
  void on_admit(const Pacer::Sent& sent, const Replied& reply);
  bool observe(const Seen& seen);
  void send_what_is_due(WallTime wall);
  void replace_silent_watch();
  [[nodiscard]] std::optional<Plan> plan() const;
  [[nodiscard]] Plan plan_as_holder() const;
  [[nodiscard]] Instant next_renewal() const;
  [[nodiscard]] Duration cover_needed() const;
  [[nodiscard]] Instant our_turn() const;
  Request compose(Operation operation, WallTime wall);
  WallTime next_stamp(WallTime wall);

  const Settings settings_;
  Memory kept_;
  LeaseView view_;
  App app_;
  Pacer pacer_;
  Instant now_;
  Effects effects_;

  std::optional<Claim> claim_;
  // Nobody else can lead before then, whichever of our writes is the record.
  Instant covered_until_ = kLongAgo;
  bool record_is_too_long_ = false;
  std::optional<Token> term_;
  std::optional<Drain> drain_;
  bool has_led_ = false;
  Reason last_ending_ = Reason::not_started;
  std::uint64_t stops_asked_ = 0;
  std::uint64_t stops_done_ = 0;

  std::optional<Instant> admit_at_;  // while a term waits for the admission fence
  Backoff admit_backoff_;
  std::string admit_error_;
  bool stepped_down_ = false;
  std::string regaining_;  // why our own record needs a new term, for the Lease's history
  std::optional<Now> last_stamp_;
  Instant stale_reads_since_ = kNever;

  Instant watch_heard_at_;
  Instant in_contact_since_;
  bool watch_replaced_ = false;
  bool connection_suspect_ = false;
  std::string watch_error_;
  std::string pod_error_;
};

}  // namespace leasehold::election
