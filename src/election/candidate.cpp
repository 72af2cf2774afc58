#include "election/candidate.hpp"

#include <algorithm>

namespace leasehold::election {

Candidate::Candidate(Settings given, Instant start)
    : settings(std::move(given)),
      now(start),
      app(settings, start),
      deputies(settings),
      voucher(settings),
      lease(settings, deputies, start),
      tenure(settings.resumed),
      readiness(settings),
      turn(settings, readiness),
      announcer(settings, turn) {}

bool Candidate::has_settled_claim() const {
  return lease.claim_stands() && lease.claim().sent_at() >= view().settled_at();
}

bool Candidate::may_begin_term() const {
  return !tenure.leads() && !tenure.drains() && has_settled_claim() && now < valid_until() &&
         !app.against_beginning(now) && !asked_to_leave();
}

bool Candidate::is_asked_to_hand_over() const {
  const auto& record = view().record();
  return record && !record->handover_to.empty() && record->handover_to != settings.identity;
}

std::optional<Reason> Candidate::asked_to_leave() const {
  if (view().paused()) return Reason::paused;
  return is_asked_to_hand_over() ? std::optional{Reason::handover} : std::nullopt;
}

Announcer::Stance Candidate::stance() const {
  if (tenure.leads()) return Announcer::Stance::leading;
  const bool is_willing = !view().ours() && !tenure.drains() && !app.against_beginning(now) &&
                          readiness.is_fit() && !lease.is_too_slow();
  return is_willing ? Announcer::Stance::willing : Announcer::Stance::unwilling;
}

bool Candidate::must_retake() const { return view().wiped() && app.grants().any_open(); }

bool Candidate::needs_vouches() const {
  const bool app_is_stopping = tenure.drains() && app.grants().any_open() && !app.is_being_killed();
  return (tenure.leads() || app_is_stopping) && lease.claim_stands() && now < valid_until();
}

Duration Candidate::cover_needed() const {
  const Grants& grants = app.grants();
  const Duration usual = settings.renew_deadline + grants.extra_cover(now);
  if (grants.all_end_by() == kNever || now < view().settled_at()) return usual;
  return std::clamp<Duration>(grants.all_end_by() - now, 0s, usual);
}

}  // namespace leasehold::election
