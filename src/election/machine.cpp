#include "election/machine.hpp"

#include <algorithm>
#include <utility>

namespace leasehold::election {
namespace {

// How long an exit waits for a release that isn't getting through. The record expires anyway.
constexpr Duration kLastReleaseAttempt = 3s;

}  // namespace

Machine::Machine(const Settings& settings, Instant now)
    : settings_(settings),
      kept_(settings.memory),
      view_(settings),
      app_(settings, now),
      pacer_(settings),
      now_(now),
      admit_backoff_(500us, settings.retry_period),
      regaining_(settings.resumed ? "restarted" : ""),
      watch_heard_at_(now),
      in_contact_since_(now) {}

Effects Machine::step(const Now& now, const Event& event) {
  now_ = now.boot;
  const auto handle = [&] { std::visit([this](const auto& each) { on(each); }, event); };
  // Time acts first, so that no event can revive what ran out while we were frozen.
  apply_rules();
  handle();
  apply_rules();
  send_what_is_due(now.wall);
  replace_silent_watch();

  keep_memory();

  wake_at(valid_until());
  wake_at(app_.heartbeat_due());
  wake_at(view_.free_at());
  if (drain_) wake_at(std::min(app_.grants().next_overdue_at(), drain_->abandon_at));
  return std::exchange(effects_, {});
}

Status Machine::status() const {
  const std::array errors{&pacer_.error(), &admit_error_, &pod_error_, &watch_error_};
  const auto* error = std::ranges::find_if_not(errors, &std::string::empty);
  Status status{.role = {.name = holder_name(),
                         .manual = app_.manual(),
                         .error = error == errors.end() ? "" : **error},
                .last_ending = last_ending_,
                .attachment = app_.attachment(),
                .stops_asked = stops_asked_,
                .stops_done = stops_done_,
                .fence_is_failing = !admit_error_.empty()};
  Role& role = status.role;
  if (term_) {
    role.state = State::leader;
    role.token = *term_;
    status.valid_until = valid_until();
  } else if (drain_) {
    role.state = State::draining;
    role.reason = drain_->reason;
    status.draining_since = drain_->since;
    status.awaiting = drain_awaits();
    if (app_.will_confirm(now_) && claim_stands() && claim_->sent_at >= view_.settled_at()) {
      status.held_until = valid_until();
    }
  } else if (const auto objection = app_.against_beginning(now_)) {
    role.state = State::stopped;
    role.reason = objection->reason;
    status.awaiting = objection->awaiting;
  } else {
    role.state = State::candidate;
    role.reason = last_ending_;
    const auto next = plan();
    status.awaiting = next ? next->awaiting : Awaiting::api_server;
  }
  if (status.awaiting == Awaiting::settling) {
    status.doubt = view_.doubt();
    status.settled_at = view_.settled_at();
  }
  return status;
}

Elector::LeaseSummary Machine::lease() const {
  const auto& record = view_.record();
  if (!record) return {.version = view_.version()};
  return {.uid = record->uid, .holder = record->holder, .version = view_.version()};
}

void Machine::on(const Tick& /*tick*/) {}

void Machine::on(const Heard& heard) { app_.hear(now_, heard); }

void Machine::on(const Telling& telling) {
  effects_.refused = term_ != telling.token ||
                     (telling.via == Via::name_poll &&
                      app_.grants().believed_until(now_, telling.owner) > covered_until_);
  if (!effects_.refused) app_.tell(now_, telling, valid_until());
}

void Machine::on(const Start& start) {
  const bool comes_back = app_.withdrawn();
  effects_.refused = !app_.start(now_, start);
  // It left the Lease to the others when it withdrew, and they have had their chance.
  if (comes_back && !effects_.refused) stepped_down_ = false;
}

void Machine::on(const Detached& detached) { app_.detach(detached); }

void Machine::on(const Stop& stop) {
  effects_.refused = !app_.stop(now_, stop, term_.has_value());
  if (effects_.refused) return;
  ++stops_asked_;
  begin_drain(Reason::stop_requested);
}

void Machine::on(const Stopping& stopping) {
  if (term_ && stopping.token.value_or(*term_) == *term_) begin_drain(Reason::stop_requested);
}

void Machine::on(const PodSeen& seen) {
  if (app_.see_pod(seen.pod) && term_) begin_drain(Reason::app_down);
}

void Machine::on(const PodWatchChanged& changed) { pod_error_ = changed.error; }

void Machine::on(const FenceChecked& checked) {
  if (term_) admit_error_ = checked.error;
}

void Machine::on(const Shutdown& shutdown) {
  app_.shut_down(now_, shutdown);
  begin_drain(Reason::shutdown);
  if (drain_awaits() != Awaiting::app_to_die) return;
  // The kubelet may kill us along with the app, before we can release.
  record_is_too_long_ = true;
  effects_.notices.push_back({.kind = Notice::Kind::app_is_ending});
}

void Machine::apply_rules() {
  const auto next = plan();
  pacer_.review(now_, view_, next && (view_.ours() || !view_.held(now_)));
  if (term_) review_term();
  if (!term_ && !drain_ && view_.ours()) {
    if (const auto objection = app_.against_beginning(now_)) {
      begin_drain(objection->reason);
      drain_->resumable = settings_.resumed && !has_led_;
    } else if (asked_to_hand_over()) {
      begin_drain(Reason::handover);
    }
  }
  if (app_.review(now_) && drain_) effects_.notices.push_back({.kind = Notice::Kind::overdue});
  if (drain_) review_drain();
  if (admit_at_ && !may_begin_term()) admit_at_.reset();
  if (!admit_at_ && !term_) admit_error_.clear();
  if (app_.shutting_down() && !drain_) effects_.exit = true;
}

void Machine::review_term() {
  if (now_ >= valid_until()) {
    end_term(Reason::renew_failed);
    regaining_ = name_of(Reason::renew_failed);
  } else if (!claim_stands()) {
    end_term(Reason::lease_lost);
  } else if (const auto objection = app_.against_leading(now_)) {
    begin_drain(objection->reason);
  } else if (asked_to_hand_over()) {
    begin_drain(Reason::handover);
  }
}

void Machine::review_drain() {
  // An earlier process may have left a record that we have yet to see.
  const bool may_be_ours =
      view_.ours() || pacer_.write_unsettled() || (settings_.resumed && !view_.known());
  if (!may_be_ours && !must_retake()) {
    drain_.reset();
    stops_done_ = stops_asked_;
    return;
  }
  if (drain_->resumable && !app_.against_beginning(now_) && !asked_to_hand_over()) {
    drain_.reset();
    return;
  }

  if (app_.shutting_down() && !app_.grants().any_open() && !effects_.exit) {
    // While settling we may not release, and our record outlasts the wait without us.
    const Instant patience = now_ < view_.settled_at() ? now_ : now_ + kLastReleaseAttempt;
    drain_->abandon_at = std::min(drain_->abandon_at, patience);
    effects_.exit = now_ >= drain_->abandon_at;
    if (effects_.exit) effects_.notices.push_back({.kind = Notice::Kind::abandoned});
  }
}

void Machine::begin_term() {
  term_ = claim_->version;
  has_led_ = true;
  admit_error_.clear();
  effects_.notices.push_back({.kind = Notice::Kind::term_began, .token = *term_});
}

void Machine::end_term(Reason reason) {
  effects_.notices.push_back({.kind = Notice::Kind::term_ended, .reason = reason, .token = *term_});
  term_.reset();
  last_ending_ = reason;
}

void Machine::begin_drain(Reason reason) {
  if (term_) end_term(reason);
  if (!drain_) {
    drain_ = {.reason = reason, .since = now_};
    app_.begin_drain(now_);
  } else if (drain_->resumable) {
    drain_->reason = reason;
    drain_->resumable = false;
  }
}

void Machine::keep_memory() {
  // A manual campaign starts withdrawn anyway.
  Memory memory{.withdrawn = app_.withdrawn() && !settings_.manual,
                .settled_at = view_.settled_at()};
  app_.grants().remember(memory);
  if (memory != kept_) effects_.keep = kept_ = std::move(memory);
}

Awaiting Machine::drain_awaits() const {
  if (!app_.grants().any_open()) {
    return now_ < view_.settled_at() ? Awaiting::settling : Awaiting::release;
  }
  if (app_.grants().all_end_by() != kNever) return Awaiting::app_to_die;
  return app_.will_confirm(now_) ? Awaiting::attached_app_to_stop : Awaiting::app_to_stop;
}

// Only the record can tell a pod that starts later that our app has yet to stop.
bool Machine::must_retake() const { return view_.wiped() && app_.grants().any_open(); }

// From when the write was sent: the others' clocks may have started at any moment since.
Instant Machine::valid_until() const {
  return claim_ ? claim_->sent_at + settings_.renew_deadline : kLongAgo;
}

bool Machine::claim_stands() const {
  return claim_ && view_.ours() && view_.record()->uid == claim_->uid;
}

bool Machine::may_begin_term() const {
  return !term_ && !drain_ && claim_stands() && now_ < valid_until() &&
         claim_->sent_at >= view_.settled_at() && !app_.against_beginning(now_) &&
         !asked_to_hand_over();
}

bool Machine::asked_to_hand_over() const {
  const auto& record = view_.record();
  return record && !record->handover_to.empty() && record->handover_to != settings_.identity;
}

std::string Machine::holder_name() const {
  if (term_) return settings_.identity;
  if (!view_.held(now_)) return "";
  // Old apps take their own name for a grant.
  const std::string_view name = plain_name(view_.record()->holder);
  return name == settings_.identity ? "" : std::string{name};
}

void Machine::wake_at(Instant at) {
  if (at > now_) effects_.wake_at = std::min(effects_.wake_at, at);
}

}  // namespace leasehold::election
