#include "election/plan.hpp"

#include <algorithm>

namespace leasehold::election {
namespace {

Plan plan_as_holder(const Candidate& self) {
  const Grants& grants = self.app.grants();
  const bool is_too_short =
      self.tenure.leads() && grants.next_polls_by() > self.lease.claim().covered_until();
  const Instant renewal = is_too_short ? kLongAgo : self.lease.next_renewal();
  const Instant settled = self.view().settled_at();
  if (self.tenure.drains() && !grants.any_open() && settled <= std::max(self.now, renewal)) {
    return {Operation::release, settled, Awaiting::release, false};
  }
  if (self.tenure.leads() || self.tenure.drains()) {
    return {Operation::renew, renewal, Awaiting::nothing, false};
  }
  if (self.tenure.in<Admission>() != nullptr)
    return {Operation::renew, renewal, Awaiting::admission};
  if (const Instant quiet_until = self.lease.quiet_until(); self.now < quiet_until) {
    return {Operation::renew, quiet_until, Awaiting::quiet};
  }
  return {Operation::renew, std::min(renewal, settled),
          self.now < settled ? Awaiting::settling : Awaiting::api_server};
}

// With deputies, only they wait the usual duration, and the record states the long one.
void add_ride_terms(const Candidate& self, Request& request) {
  const RideOut& ride_out = self.settings.ride_out;
  request.ride = {.address = ride_out.address,
                  .key = ride_out.key,
                  .deputies = self.deputies.names(),
                  .short_duration = request.duration,
                  .wants_deputies = self.deputies.wants_more()};
  if (!request.ride->deputies.empty()) {
    request.duration = self.settings.duration_to_cover(self.cover_needed() + ride_out.span);
  }
}

}  // namespace

std::optional<Plan> plan_of(const Candidate& self) {
  const LeaseView& view = self.view();
  if (view.ours()) return plan_as_holder(self);
  if (self.tenure.drains()) {
    if (!self.must_retake()) return std::nullopt;
    return {{Operation::acquire, kLongAgo, Awaiting::api_server, false}};
  }
  if (!view.known()) return std::nullopt;
  const Instant turn = self.app.against_beginning(self.now)
                           ? kNever
                           : self.turn.comes_at(view, self.lease.watch().in_contact_since());
  Plan plan{Operation::acquire, turn, self.now < turn ? Awaiting::turn : Awaiting::api_server};
  if (self.now < turn && self.readiness.is_last_resort()) plan.awaiting = Awaiting::readiness;
  if (view.held(self.now)) plan.awaiting = Awaiting::holder;
  if (view.must_act_for_others() && turn > view.free_at()) {
    // A little later, in case it is the other deputy's turn.
    plan.at = view.free_at() + (self.settings.retry_period / 2);
    plan.is_for_others = true;
  }
  return plan.at == kNever ? std::nullopt : std::optional{plan};
}

Request draft_request(const Candidate& self, Operation operation) {
  Request request{.operation = operation};
  if (operation == Operation::admit) {
    request.holder = self.settings.holder();
    request.token = self.tenure.in<Admission>()->term().token;
    request.held_until = self.valid_until();
  }
  if (!is_write(operation)) return request;

  request.base = self.view().record();
  const std::string& identity = self.settings.identity;
  if (request.base) request.priorities = request.base->priorities;
  if (operation == Operation::release) {
    request.duration = kReleasedDuration;
    request.transition = {.from = identity, .reason = name_of(self.tenure.in<Drain>()->reason)};
    return request;
  }
  request.holder = self.settings.holder();
  request.duration = self.settings.duration_to_cover(self.cover_needed());
  request.settling = self.view().settling(self.now);
  const bool takes_to_lead = operation == Operation::acquire && !self.tenure.drains();
  request.clear_handover = takes_to_lead || !self.is_asked_to_hand_over();
  request.priority = self.turn.priority();
  // Those pods had their chance, and may be gone. Any that is still there announces itself again.
  if (takes_to_lead)
    std::erase_if(request.priorities, [&](Priority other) { return other >= request.priority; });
  if (self.settings.ride_out.is_on()) add_ride_terms(self, request);
  if (operation == Operation::acquire) {
    request.transition = self.view().takeover(identity);
  } else if (const auto reason = self.tenure.regaining();
             !reason.empty() && !self.tenure.drains()) {
    request.transition = {.from = identity, .to = identity, .reason = std::string{reason}};
  }
  return request;
}

}  // namespace leasehold::election
