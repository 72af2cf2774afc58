#include "election/tenure.hpp"

namespace leasehold::election {

void Tenure::begin_term(Term term, Effects& effects) {
  effects.notices.push_back({.kind = Notice::Kind::term_began, .token = term.token});
  phase_ = std::move(term);
  is_restart_ = false;
}

void Tenure::lose_term(Reason reason, Effects& effects) {
  end_term(reason, effects);
  if (reason == Reason::renew_failed) regaining_ = name_of(reason);
  become_idle();
}

bool Tenure::begin_drain(Instant now, Reason reason, Effects& effects) {
  if (auto* drain = in<Drain>()) {
    if (drain->resumable) drain->reason = reason;
    drain->resumable = false;
    return false;
  }
  if (leads()) end_term(reason, effects);
  phase_ = Drain{.reason = reason, .since = now};
  return true;
}

void Tenure::finish_drain() {
  stops_done_ = stops_asked_;
  become_idle();
}

std::string_view Tenure::fence_error() const {
  if (const auto* term = in<Term>()) return term->fence_error;
  if (const auto* admission = in<Admission>()) return admission->error();
  return {};
}

void Tenure::end_term(Reason reason, Effects& effects) {
  const Token token = std::get<Term>(phase_).token;
  effects.notices.push_back({.kind = Notice::Kind::term_ended, .reason = reason, .token = token});
  last_ending_ = reason;
}

}  // namespace leasehold::election
