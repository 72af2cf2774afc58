#include <algorithm>
#include <utility>

#include "election/machine.hpp"

namespace leasehold::election {
namespace {

// The API server closes a connection after 90 idle seconds, and many load balancers after 60.
// A takeover should not start with a handshake.
constexpr Duration kKeepWarm = 55s;
// The admission policy's cache is expected to lag, but not by this much.
constexpr Duration kAdmissionIsLate = 250ms;
constexpr Duration kLongestCrowdDelay = 25ms;

}  // namespace

void Machine::on(const Seen& seen) {
  watch_heard_at_ = now_;
  const bool was_missed = std::exchange(watch_replaced_, false) && seen.version > view_.version();
  // Whatever killed the watch's connection has probably killed the other one too.
  if (was_missed && seen.record) connection_suspect_ = true;
  observe(seen);
}

void Machine::on(const WatchChanged& changed) {
  if (!watch_error_.empty() && changed.error.empty()) in_contact_since_ = now_;
  watch_error_ = changed.error;
  watch_heard_at_ = now_;
}

void Machine::on(const Replied& reply) {
  const Pacer::Sent sent = pacer_.take_reply(now_, reply.outcome);
  if (sent.operation == Operation::read) {
    on_read(sent, reply);
  } else if (sent.operation == Operation::admit) {
    on_admit(sent, reply);
  } else {
    on_write(sent, reply);
  }
}

void Machine::on_read(const Pacer::Sent& sent, const Replied& reply) {
  const bool overtaken = view_.version() != sent.based_on;
  if (reply.outcome == Outcome::absent) {
    // A 404 has no version, so it counts only if we have learnt nothing since we asked.
    if (!overtaken) observe({.version = view_.version()});
  } else if (reply.outcome != Outcome::done) {
    in_contact_since_ = now_;
    pacer_.failed(now_, sent, reply);
    return;
  } else if (!observe({reply.record, reply.record->version}) && !overtaken) {
    stale_reads_since_ = std::min(stale_reads_since_, now_);
    if (now_ - stale_reads_since_ < settings_.lease_duration) {
      pacer_.failed(now_, sent, {.error = "the API server returns an older Lease than before"});
      return;
    }
    view_.start_over();
    observe({reply.record, reply.record->version});
    effects_.replace_watch = true;
  }
  pacer_.read_succeeded();
}

void Machine::on_write(const Pacer::Sent& sent, const Replied& reply) {
  if (reply.outcome != Outcome::done) {
    pacer_.failed(now_, sent, reply);
    return;
  }
  const Record& written = *reply.record;
  const bool is_release = sent.operation == Operation::release;
  // An admission webhook may change what we write.
  if (written.version <= sent.based_on || written.duration < sent.duration ||
      written.holder != (is_release ? "" : settings_.holder())) {
    pacer_.failed(now_, sent, {.error = "the API server's reply is not the Lease that we wrote"});
    return;
  }
  pacer_.write_confirmed();
  observe({written, written.version, true});
  regaining_.clear();
  if (is_release) {
    effects_.notices.push_back({.kind = Notice::Kind::released});
    return;
  }

  // The Lease may have been deleted and created again since our term's last write.
  if (term_) review_term();
  claim_ = {.uid = written.uid, .version = written.version, .sent_at = sent.at};
  covered_until_ = sent.at + sent.cover;
  if (!may_begin_term()) return;
  if (!settings_.admission_fence) {
    begin_term();
  } else if (!admit_at_) {
    admit_at_ = now_;
    admit_backoff_.reset();
  }
}

void Machine::on_admit(const Pacer::Sent& sent, const Replied& reply) {
  if (!admit_at_) return;
  if (reply.outcome == Outcome::done) {
    begin_term();
  } else if (reply.outcome == Outcome::refused && reply.retry_after == 0s) {
    const Duration delay = admit_backoff_.next();
    admit_at_ = now_ + delay;
    if (delay >= std::min(kAdmissionIsLate, settings_.retry_period)) admit_error_ = reply.error;
  } else {
    pacer_.failed(now_, sent, reply);
  }
}

bool Machine::observe(const Seen& seen) {
  const auto& record = seen.record;
  const bool was_held = view_.held(now_);
  const bool is_new_holder = record && !record->holder.empty() &&
                             (!view_.record() || view_.record()->holder != record->holder);
  if (!view_.observe(now_, seen)) return false;
  stale_reads_since_ = kNever;
  if (!was_held) watch_heard_at_ = now_;  // its silence was no fault until now
  if (is_new_holder) {
    stepped_down_ = false;
    if (!view_.ours() && plain_name(record->holder) == settings_.identity) {
      effects_.notices.push_back({.kind = Notice::Kind::name_clash});
    }
  }
  return true;
}

void Machine::send_what_is_due(WallTime wall) {
  if (pacer_.busy() || effects_.exit) return;
  Operation operation = Operation::read;
  Instant due = kLongAgo;
  if (!pacer_.must_read()) {
    if (!connection_suspect_) due = pacer_.last_sent_at() + kKeepWarm;
    if (const auto next = plan(); next && next->at <= std::max(due, now_)) {
      operation = next->operation;
      due = next->at;
    }
  }
  due = std::max(due, pacer_.ready_at());
  wake_at(due);
  if (due > now_) return;

  effects_.request = compose(operation, wall);
  const Pacer::Sent sent{.operation = operation,
                         .at = now_,
                         .based_on = view_.version(),
                         .duration = effects_.request->duration,
                         .cover = cover_needed()};
  pacer_.send(sent);
  if (!sent.is_write()) return;
  view_.expect(effects_.request->time);
  // It may land, and say less than the last one did.
  covered_until_ = std::min(covered_until_, now_ + sent.cover);
  record_is_too_long_ = false;
  if (operation == Operation::release) stepped_down_ = true;
}

void Machine::replace_silent_watch() {
  if (!view_.held(now_) || !watch_error_.empty()) return;
  // The holder's retry period is unknown, so its duration has a say as well.
  const Duration patience =
      std::max<Duration>(settings_.retry_period * 5 / 2, Duration{view_.record()->duration} / 4);
  const auto due = [&] { return std::max(watch_heard_at_ + patience, pacer_.retry_after()); };
  if (now_ >= due()) {
    effects_.replace_watch = watch_replaced_ = true;
    watch_heard_at_ = now_;
  }
  wake_at(due());
}

// The next write, if the view stays as it is.
std::optional<Machine::Plan> Machine::plan() const {
  if (view_.ours()) return plan_as_holder();
  if (drain_ && must_retake()) return {{Operation::acquire, kLongAgo, Awaiting::api_server}};
  if (!view_.known() || drain_ || app_.against_beginning(now_)) return std::nullopt;
  const Instant turn = our_turn();
  const Awaiting awaiting = now_ < turn ? Awaiting::turn : Awaiting::api_server;
  return {{Operation::acquire, turn, view_.held(now_) ? Awaiting::holder : awaiting}};
}

Machine::Plan Machine::plan_as_holder() const {
  const Instant renewal = next_renewal();
  const Instant settled = view_.settled_at();
  if (drain_ && !app_.grants().any_open() && settled <= std::max(now_, renewal)) {
    return {Operation::release, settled, Awaiting::release};
  }
  if (term_ || drain_) return {Operation::renew, renewal, Awaiting::nothing};
  if (admit_at_) {
    const bool renewal_first = renewal <= std::max(now_, *admit_at_);
    return {renewal_first ? Operation::renew : Operation::admit, std::min(renewal, *admit_at_),
            Awaiting::admission};
  }
  if (now_ < pacer_.quiet_until()) return {Operation::renew, pacer_.quiet_until(), Awaiting::quiet};
  return {Operation::renew, std::min(renewal, settled),
          now_ < settled ? Awaiting::settling : Awaiting::api_server};
}

Instant Machine::next_renewal() const {
  const bool is_too_short = term_ && app_.grants().next_polls_by() > covered_until_;
  if (!claim_stands() || is_too_short || record_is_too_long_) return kLongAgo;
  return claim_->sent_at + settings_.retry_period;
}

// For how long from now a grant may last, if it rests on a write sent now.
Duration Machine::cover_needed() const {
  const Grants& grants = app_.grants();
  const Duration usual = settings_.renew_deadline + grants.extra_cover(now_);
  if (grants.all_end_by() == kNever || now_ < view_.settled_at()) return usual;
  return std::clamp<Duration>(grants.all_end_by() - now_, 0s, usual);
}

// Yielding: the pod that a handover names, other actives, a pod that just stepped down, standbys.
Instant Machine::our_turn() const {
  const std::string_view target = view_.record() ? view_.record()->handover_to : std::string_view{};
  if (target == settings_.identity) return view_.free_at();
  const Duration place = settings_.retry_period / 2;
  const Duration yield = stepped_down_ ? place : 0s;
  if (settings_.mode == Mode::standby) {
    // After an outage the active site, which was as cut off as we were, gets the first chance.
    return std::max(view_.free_at(), in_contact_since_) +
           std::max(settings_.standby_delay, 3 * place) + yield;
  }
  // Everyone sees a release at once, and a crowd of writes slows the one that wins. Whoever was far
  // back in the last such crowd holds off for that long. Among a few candidates it is next to none.
  const bool is_released = view_.record() && view_.record()->holder.empty();
  const Duration crowd =
      is_released ? std::min({pacer_.time_in_crowd(), kLongestCrowdDelay, place / 2}) : 0s;
  return view_.free_at() + (target.empty() || target == kAnyone ? 0s : place) + yield + crowd;
}

Request Machine::compose(Operation operation, WallTime wall) {
  Request request{.operation = operation,
                  .deadline = now_ + settings_.request_timeout(),
                  .reconnect = std::exchange(connection_suspect_, false)};
  if (operation == Operation::read) return request;
  request.base = view_.record();
  if (operation == Operation::admit) {
    // Any later, it could overwrite what the next holder has told the fence.
    request.deadline = std::min(request.deadline, valid_until());
    return request;
  }

  const std::string& identity = settings_.identity;
  request.time = next_stamp(wall);
  if (operation == Operation::release) {
    request.duration = kReleasedDuration;
    request.transition = {.from = identity, .reason = name_of(drain_->reason)};
    return request;
  }
  request.holder = settings_.holder();
  request.duration = settings_.duration_to_cover(cover_needed());
  request.settling = view_.settling(now_);
  request.clear_handover = operation == Operation::acquire || !asked_to_hand_over();
  if (operation == Operation::acquire) {
    request.transition = view_.takeover(identity);
  } else if (!drain_ && !regaining_.empty()) {
    request.transition = {.from = identity, .to = identity, .reason = regaining_};
  }
  return request;
}

// Others restart their clocks only when the record changes, and tell a copy by its times, even if
// our wall clock is stuck.
WallTime Machine::next_stamp(WallTime wall) {
  if (last_stamp_) wall = std::max(wall, last_stamp_->wall + 1us);
  if (view_.ours()) {
    wall = std::max(wall, view_.record()->renewed + 1us);
    if (last_stamp_) {
      const auto elapsed = std::chrono::floor<std::chrono::microseconds>(now_ - last_stamp_->boot);
      wall = std::max(wall, last_stamp_->wall + elapsed);
    }
  }
  last_stamp_ = {.boot = now_, .wall = wall};
  return wall;
}

}  // namespace leasehold::election
