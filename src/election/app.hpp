#pragma once

#include "election/events.hpp"
#include "election/grants.hpp"
#include "election/heartbeat.hpp"
#include "election/settings.hpp"

namespace leasehold::election {

// What we know of the programs in the pod: whether they want to lead, and what each request or
// sign from the Pod proves about their grants.
class App {
 public:
  App(const Settings& settings, Instant now);

  void hear(Instant now, const Heard& heard);
  void tell(Instant now, const Telling& telling, Instant until);
  // Each returns false to refuse the event.
  bool start(Instant now, const Start& start);
  bool stop(Instant now, const Stop& stop, bool is_leading);
  void detach(const Detached& detached);
  // True if its container has been restarted.
  bool see_pod(const PodView& pod);
  void shut_down(Instant now, const Shutdown& shutdown);
  void begin_drain(Instant now) { grants_.begin_drain(now); }
  // True if a grant has just become overdue.
  bool review(Instant now) { return grants_.review(now, live_attachment(now)); }

  struct Objection {
    Reason reason;
    Awaiting awaiting;
  };
  // Why a term can't go on, and why one can't begin.
  [[nodiscard]] std::optional<Objection> against_leading(Instant now) const;
  [[nodiscard]] std::optional<Objection> against_beginning(Instant now) const;

  [[nodiscard]] const Grants& grants() const { return grants_; }
  // An app that holds a grant is attached and alive, so it will confirm its own stop.
  [[nodiscard]] bool will_confirm(Instant now) const;
  // The kubelet is about to kill a program that holds a grant.
  [[nodiscard]] bool is_being_killed() const {
    return grants_.any_open() && grants_.all_end_by() != kNever;
  }
  [[nodiscard]] Instant heartbeat_due() const { return heartbeat_.due(); }
  [[nodiscard]] bool withdrawn() const { return withdrawn_ != Reason::none; }
  [[nodiscard]] bool manual() const { return manual_; }
  [[nodiscard]] bool shutting_down() const { return shutting_down_; }
  [[nodiscard]] std::uint64_t attachment() const { return attached_ ? attachments_ : 0; }

 private:
  [[nodiscard]] std::optional<Owner> live_attachment(Instant now) const;
  [[nodiscard]] Owner spoken_for_by(const Owner& caller) const;
  void end_attachment(bool owner_is_dead);

  bool manual_;
  bool watches_pod_;
  Reason withdrawn_;  // none while it is a candidate
  bool shutting_down_ = false;
  std::optional<PodView> pod_;
  std::optional<Owner> attached_;
  std::uint64_t attachments_ = 0;
  Heartbeat heartbeat_;
  Grants grants_;
};

}  // namespace leasehold::election
