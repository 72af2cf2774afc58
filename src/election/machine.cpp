#include "election/machine.hpp"

#include <algorithm>
#include <utility>

#include "election/invariants.hpp"
#include "election/plan.hpp"
#include "election/status.hpp"

namespace leasehold::election {
namespace {

// How long an exit waits for a release that isn't getting through. The record expires anyway.
constexpr Duration kLastReleaseAttempt = 3s;

}  // namespace

Effects Machine::step(const Now& now, const Event& event) {
  self_.now = now.boot;
  // Time acts first, so that no event can revive what ran out while we were frozen.
  apply_rules();
  std::visit([this](const auto& each) { on(each); }, event);
  apply_rules();

  if (!effects_.exit) send_what_is_due(now);
  keep_memory();
  set_timer();
  check_invariants(self_, effects_);
  return std::exchange(effects_, {});
}

Status Machine::status() const { return status_of(self_); }

Elector::LeaseSummary Machine::lease() const {
  const LeaseView& view = self_.view();
  if (!view.record()) return {.version = view.version()};
  const Record& record = *view.record();
  return {.uid = record.uid,
          .holder = record.holder,
          .version = view.version(),
          .transitions = record.transitions,
          .roll_call = record.roll_call};
}

// Events from the API server.

void Machine::on(const Tick& /*tick*/) {}

void Machine::on(const Seen& seen) { self_.lease.see(self_.now, seen, effects_); }

void Machine::on(const WatchChanged& changed) {
  self_.lease.watch_changed(self_.now, changed.error);
}

void Machine::on(const Replied& reply) {
  if (self_.announcer.take_reply(reply)) return;
  using News = LeaseClient::News;
  const News news = self_.lease.take_reply(self_.now, reply, effects_);
  if (news == News::confirmed || news == News::released) self_.tenure.note_confirmed_write();
  if (news == News::confirmed) on_confirmed_claim();
  if (news == News::released) effects_.notices.push_back({.kind = Notice::Kind::released});
  if (auto* admission = self_.tenure.in<Admission>()) {
    if (news == News::not_admitted) admission->refused(self_.now, reply.error);
    if (news == News::admitted) begin_term(admission->term());
  }
}

void Machine::on_confirmed_claim() {
  review_term();
  review_admission();
  if (!self_.may_begin_term() || !self_.lease.can_keep_claim(self_.now)) return;
  Term term{.token = self_.lease.claim().version(), .lease_uid = self_.lease.claim().uid()};
  if (!self_.settings.admission_fence) {
    begin_term(std::move(term));
  } else if (self_.tenure.in<Admission>() == nullptr) {
    self_.tenure.await_admission({self_.now, self_.settings.retry_period, std::move(term)});
  }
}

void Machine::on(const PodSeen& seen) {
  const bool app_restarted = self_.app.see_pod(seen.pod);
  self_.readiness.see_pod(self_.now, seen.pod, app_restarted);
  if (app_restarted && self_.tenure.leads()) begin_drain(Reason::app_down);
}

void Machine::on(const PodWatchChanged& changed) { self_.pod_error = changed.error; }

void Machine::on(const Ranked& ranked) { self_.turn.set_priority(ranked.priority); }

void Machine::on(const FenceChecked& checked) {
  if (auto* term = self_.tenure.in<Term>()) term->fence_error = checked.error;
}

// Events from peers.

void Machine::on(const PeerAsked& /*asked*/) { effects_.refused = !self_.needs_vouches(); }

void Machine::on(const Vouched& vouch) {
  effects_.refused = !self_.needs_vouches() || !self_.deputies.take_vouch(self_.now, vouch);
}

void Machine::on(const PeerReplied& reply) {
  if (self_.voucher.take_reply(self_.now, reply, self_.view()))
    self_.lease.restart_clock(self_.now);
}

// Events from the pod.

void Machine::on(const Heard& heard) { self_.app.hear(self_.now, heard); }

void Machine::on(const Telling& telling) {
  const auto* term = self_.tenure.in<Term>();
  const bool outlasts_record =
      telling.via == Via::name_poll && self_.app.grants().believed_until(self_.now, telling.owner) >
                                           self_.lease.claim().covered_until();
  effects_.refused = term == nullptr || term->token != telling.token || outlasts_record;
  if (!effects_.refused) self_.app.tell(self_.now, telling, self_.valid_until());
}

void Machine::on(const Start& start) {
  const bool comes_back = self_.app.withdrawn();
  effects_.refused = !self_.app.start(self_.now, start);
  // It left the Lease to the others when it withdrew, and they have had their chance.
  if (comes_back && !effects_.refused) self_.turn.stop_yielding();
}

void Machine::on(const Detached& detached) { self_.app.detach(detached); }

void Machine::on(const Stop& stop) {
  effects_.refused = !self_.app.stop(self_.now, stop, self_.tenure.leads());
  if (effects_.refused) return;
  self_.tenure.count_stop();
  begin_drain(Reason::stop_requested);
}

void Machine::on(const Stopping& stopping) {
  const auto* term = self_.tenure.in<Term>();
  if (term != nullptr && stopping.token.value_or(term->token) == term->token) {
    begin_drain(Reason::stop_requested);
  }
}

void Machine::on(const Shutdown& shutdown) {
  self_.app.shut_down(self_.now, shutdown);
  begin_drain(Reason::shutdown);
  if (!self_.app.is_being_killed()) return;
  // The kubelet may kill us along with the app, before we can release.
  self_.lease.shorten_record();
  effects_.notices.push_back({.kind = Notice::Kind::app_is_ending});
}

// The rules, which hold whatever the event.

void Machine::apply_rules() {
  const Tenure& tenure = self_.tenure;
  self_.turn.review(self_.now, self_.view());
  review_term();
  review_unused_lease();
  const bool grant_is_overdue = self_.app.review(self_.now);
  if (grant_is_overdue && tenure.drains()) {
    effects_.notices.push_back({.kind = Notice::Kind::overdue});
  }
  self_.lease.review(self_.now, plan_of(self_), effects_);
  review_drain();
  review_admission();
  if (self_.app.shutting_down() && !tenure.drains()) effects_.exit = true;
}

void Machine::review_term() {
  const auto* term = self_.tenure.in<Term>();
  if (term == nullptr) return;
  if (self_.now >= self_.valid_until()) {
    self_.tenure.lose_term(Reason::renew_failed, effects_);
  } else if (!self_.lease.claim_stands() || term->lease_uid != self_.lease.claim().uid()) {
    self_.tenure.lose_term(Reason::lease_lost, effects_);
  } else if (const auto objection = self_.app.against_leading(self_.now)) {
    begin_drain(objection->reason);
  } else if (const auto reason = self_.asked_to_leave()) {
    begin_drain(*reason);
  } else if (self_.now >= self_.readiness.give_way_at()) {
    self_.readiness.give_way();
    begin_drain(Reason::unready);
  }
}

// A Lease in our name that we can't lead with must be given back.
void Machine::review_unused_lease() {
  if (self_.tenure.leads() || self_.tenure.drains() || !self_.view().ours()) return;
  if (const auto objection = self_.app.against_beginning(self_.now)) {
    begin_drain(objection->reason);
    self_.tenure.in<Drain>()->resumable = self_.tenure.is_fresh_restart();
  } else if (const auto reason = self_.asked_to_leave()) {
    begin_drain(*reason);
  } else if (self_.now < self_.view().settled_at() && self_.view().doubt() == Doubt::missing &&
             self_.turn.outranked_by(self_.view()) > 0) {
    // Nobody could announce a priority before the Lease existed, and nobody leads yet.
    begin_drain(Reason::handover);
  }
}

void Machine::review_drain() {
  auto* drain = self_.tenure.in<Drain>();
  if (drain == nullptr) return;
  const Instant now = self_.now;
  if (!self_.lease.may_be_ours() && !self_.must_retake()) {
    self_.tenure.finish_drain();
  } else if (drain->resumable && !self_.app.against_beginning(now) && !self_.asked_to_leave()) {
    self_.tenure.become_idle();
  } else if (self_.app.shutting_down() && !self_.app.grants().any_open() && !effects_.exit) {
    // While settling we may not release, and our record outlasts the wait without us.
    const Duration wait = now < self_.view().settled_at() ? 0s : kLastReleaseAttempt;
    drain->abandon_at = std::min(drain->abandon_at, now + wait);
    effects_.exit = now >= drain->abandon_at;
    if (effects_.exit) effects_.notices.push_back({.kind = Notice::Kind::abandoned});
  }
}

void Machine::review_admission() {
  if (const auto* admission = self_.tenure.in<Admission>()) {
    if (self_.may_begin_term() && admission->term().lease_uid == self_.lease.claim().uid()) return;
    self_.tenure.become_idle();
  }
  self_.lease.stop_asking_for_admission(effects_);
}

void Machine::begin_term(Term term) {
  self_.readiness.begin_term(self_.now);
  self_.tenure.begin_term(std::move(term), effects_);
}

void Machine::begin_drain(Reason reason) {
  if (self_.tenure.begin_drain(self_.now, reason, effects_)) self_.app.begin_drain(self_.now);
}

// The effects of a step.

void Machine::send_what_is_due(const Now& now) {
  const auto plan = plan_of(self_);
  if (const auto operation = self_.lease.due(self_.now, plan, effects_)) {
    if (operation == Operation::acquire && plan->is_for_others) begin_drain(Reason::handover);
    if (operation == Operation::release && !self_.view().paused())
      self_.turn.step_down(self_.view());
    send(now, *operation);
  }
  const auto* admission = self_.tenure.in<Admission>();
  if (admission != nullptr && self_.lease.is_admit_due(self_.now, admission->ask_at(), effects_)) {
    send(now, Operation::admit);
  }
  self_.voucher.call_if_due(self_.now, self_.view(), effects_);
  self_.announcer.review(now, self_.view(), self_.stance());
  if (self_.lease.is_idle()) self_.announcer.send_if_due(self_.now, self_.view(), effects_);
}

void Machine::send(const Now& now, Operation operation) {
  if (!self_.needs_vouches()) {
    self_.deputies.dismiss();
  } else if (is_write(operation) && !self_.lease.claim().has_unconfirmed_write()) {
    // A second try keeps the deputies of the first: in an outage, both writes bind us.
    self_.deputies.choose(self_.now);
  }
  self_.announcer.make_way(effects_);
  self_.lease.send(now, draft_request(self_, operation), self_.cover_needed(), effects_);
}

void Machine::keep_memory() {
  self_.app.grants().remember(scratch_);
  // A manual campaign starts withdrawn anyway.
  scratch_.withdrawn = self_.app.withdrawn() && !self_.settings.manual;
  scratch_.settled_at = self_.view().settled_at();
  if (scratch_ != kept_) effects_.keep = kept_ = scratch_;
}

void Machine::set_timer() {
  for (const Instant at :
       {self_.valid_until(), self_.app.heartbeat_due(), self_.view().free_at()}) {
    effects_.wake_by(self_.now, at);
  }
  effects_.wake_by(self_.now, self_.lease.claim().sent_at() + self_.settings.renew_deadline);
  if (self_.tenure.leads()) effects_.wake_by(self_.now, self_.readiness.give_way_at());
  if (const auto* drain = self_.tenure.in<Drain>()) {
    effects_.wake_by(self_.now, std::min(self_.app.grants().next_overdue_at(), drain->abandon_at));
  }
}

}  // namespace leasehold::election
