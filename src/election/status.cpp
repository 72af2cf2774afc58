#include "election/status.hpp"

#include "election/plan.hpp"

namespace leasehold::election {
namespace {

std::string_view holder_name(const Candidate& self) {
  if (self.tenure.leads()) return self.settings.identity;
  if (!self.view().held(self.now)) return {};
  // An app that polls GET / takes its own name for "I lead".
  const std::string_view name = plain_name(self.view().record()->holder);
  return name == self.settings.identity ? std::string_view{} : name;
}

std::string_view gravest_error(const Candidate& self) {
  for (const std::string_view error :
       {std::string_view{self.lease.error()}, self.tenure.fence_error(),
        std::string_view{self.pod_error}, std::string_view{self.announcer.error()}}) {
    if (!error.empty()) return error;
  }
  if (self.lease.is_too_slow() && !self.tenure.leads()) {
    return "the API server takes over half of --renew-deadline to answer, too long to keep a term";
  }
  return self.lease.watch().error();
}

Awaiting drain_awaits(const Candidate& self) {
  const Grants& grants = self.app.grants();
  if (!grants.any_open()) {
    return self.now < self.view().settled_at() ? Awaiting::settling : Awaiting::release;
  }
  if (self.app.is_being_killed()) return Awaiting::app_to_die;
  return self.app.will_confirm(self.now) ? Awaiting::attached_app_to_stop : Awaiting::app_to_stop;
}

RideStatus ride_status(const Candidate& self) {
  RideStatus ride{.error = self.voucher.error()};
  const Claim& claim = self.lease.claim();
  if (self.needs_vouches()) {
    ride.deputies = claim.deputies();
    ride.is_riding = self.now >= claim.sent_at() + self.settings.renew_deadline;
  } else if (const auto& terms = self.view().ride_terms(); terms && self.view().held(self.now)) {
    ride.deputies = terms->deputies;
  }
  for (std::string& deputy : ride.deputies) deputy.resize(plain_name(deputy).size());
  ride.renewed_at = claim.sent_at();
  if (ride.is_riding) ride.ends_by = claim.longest_until();
  return ride;
}

}  // namespace

Status status_of(const Candidate& self) {
  const Tenure& tenure = self.tenure;
  Status status{.role = {.name = std::string{holder_name(self)},
                         .manual = self.app.manual(),
                         .error = std::string{gravest_error(self)}},
                .last_ending = tenure.last_ending(),
                .attachment = self.app.attachment(),
                .stops_asked = tenure.stops_asked(),
                .stops_done = tenure.stops_done(),
                .fence_is_failing = !tenure.fence_error().empty(),
                .priority = self.turn.priority(),
                .fit = self.readiness.is_fit(),
                .paused = self.view().paused()};
  Role& role = status.role;
  if (const auto* term = tenure.in<Term>()) {
    role.state = State::leader;
    role.token = term->token;
    status.valid_until = self.valid_until();
  } else if (const auto* drain = tenure.in<Drain>()) {
    role.state = State::draining;
    role.reason = drain->reason;
    status.draining_since = drain->since;
    status.awaiting = drain_awaits(self);
    if (self.app.will_confirm(self.now) && self.has_settled_claim()) {
      status.held_until = self.valid_until();
    }
  } else if (const auto objection = self.app.against_beginning(self.now)) {
    role.state = State::stopped;
    role.reason = objection->reason;
    status.awaiting = objection->awaiting;
  } else if (status.paused) {
    role.state = State::candidate;
    role.reason = Reason::paused;
    status.awaiting = Awaiting::resume;
  } else {
    role.state = State::candidate;
    role.reason = tenure.last_ending();
    const auto plan = plan_of(self);
    status.awaiting = plan ? plan->awaiting : Awaiting::api_server;
  }
  if (status.awaiting == Awaiting::settling) {
    status.doubt = self.view().doubt();
    status.settled_at = self.view().settled_at();
  }
  if (self.settings.ride_out.is_on()) status.ride = ride_status(self);
  return status;
}

}  // namespace leasehold::election
