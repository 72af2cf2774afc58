#pragma once

#include <variant>

#include "election/admission.hpp"
#include "election/events.hpp"

namespace leasehold::election {

// We keep the Lease, without leading, until the app has stopped.
struct Drain {
  Reason reason = Reason::none;
  Instant since;
  bool resumable = false;  // found at a restart; the app's work may simply go on
  Instant abandon_at = kNever;
};

// What this pod is doing with the Lease: nothing, awaiting admission, leading or draining.
class Tenure {
 public:
  explicit Tenure(bool is_restart)
      : is_restart_(is_restart), regaining_(is_restart ? "restarted" : "") {}

  void await_admission(Admission admission) { phase_ = std::move(admission); }
  void begin_term(Term term, Effects& effects);
  // Ends a term with no drain, since the Lease is no longer ours to keep.
  void lose_term(Reason reason, Effects& effects);
  // Ends the term, if there is one. False if we were draining already.
  bool begin_drain(Instant now, Reason reason, Effects& effects);
  // Ends an admission, or a drain whose Lease may still be ours.
  void become_idle() { phase_ = std::monostate{}; }
  // The Lease is known not to be ours, which answers every POST /stop so far.
  void finish_drain();

  void count_stop() { ++stops_asked_; }
  void note_confirmed_write() { regaining_ = ""; }

  // Null unless that is the present phase.
  template <typename Phase>
  [[nodiscard]] const Phase* in() const {
    return std::get_if<Phase>(&phase_);
  }
  template <typename Phase>
  [[nodiscard]] Phase* in() {
    return std::get_if<Phase>(&phase_);
  }
  [[nodiscard]] bool leads() const { return in<Term>() != nullptr; }
  [[nodiscard]] bool drains() const { return in<Drain>() != nullptr; }
  // A record in our name can only be that of our earlier process's term.
  [[nodiscard]] bool is_fresh_restart() const { return is_restart_; }
  // Why our own record needs a new term, for the Lease's history. Empty if it doesn't.
  [[nodiscard]] std::string_view regaining() const { return regaining_; }
  [[nodiscard]] std::string_view fence_error() const;
  [[nodiscard]] Reason last_ending() const { return last_ending_; }
  [[nodiscard]] std::uint64_t stops_asked() const { return stops_asked_; }
  [[nodiscard]] std::uint64_t stops_done() const { return stops_done_; }

 private:
  void end_term(Reason reason, Effects& effects);

  std::variant<std::monostate, Admission, Term, Drain> phase_;
  bool is_restart_;
  std::string_view regaining_;
  Reason last_ending_ = Reason::not_started;
  std::uint64_t stops_asked_ = 0;
  std::uint64_t stops_done_ = 0;
};

}  // namespace leasehold::election
