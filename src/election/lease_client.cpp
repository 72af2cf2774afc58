#include "election/lease_client.hpp"

#include <algorithm>
#include <utility>

namespace leasehold::election {
namespace {

// The API server closes a connection after 90 idle seconds, and many load balancers after 60.
// A takeover should not start with a handshake.
constexpr Duration kKeepWarm = 55s;

}  // namespace

LeaseClient::LeaseClient(const Settings& settings, Instant now)
    : settings_(settings),
      view_(settings),
      claim_(settings.renew_deadline),
      pacer_(settings),
      watch_(settings.retry_period, now) {}

void LeaseClient::see(Instant now, const Seen& seen, Effects& effects) {
  // Whatever killed the watch's connection has probably killed the other one too.
  if (watch_.hear(now, seen, view_)) connection_is_suspect_ = true;
  observe(now, seen, effects);
}

LeaseClient::News LeaseClient::take_reply(Instant now, const Replied& reply, bool awaits_admission,
                                          Effects& effects) {
  const Pacer::Sent sent = pacer_.take_reply();
  if (sent.operation == Operation::admit)
    return awaits_admission ? take_admit(now, sent, reply) : News::none;
  if (is_write(sent.operation)) return take_write(now, sent, reply, effects);
  take_read(now, sent, reply, effects);
  return News::none;
}

void LeaseClient::review(Instant now, const std::optional<Plan>& plan) {
  pacer_.review(now, view_, plan && (view_.ours() || !view_.held(now)));
}

std::optional<Operation> LeaseClient::due(Instant now, const std::optional<Plan>& plan,
                                          Effects& effects) const {
  if (pacer_.busy()) return std::nullopt;
  Operation operation = Operation::read;
  Instant at = kLongAgo;
  if (!pacer_.must_read()) {
    if (!connection_is_suspect_) at = pacer_.last_sent_at() + kKeepWarm;
    if (plan && plan->at <= std::max(at, now)) {
      operation = plan->operation;
      at = plan->at;
    }
  }
  at = std::max(at, pacer_.ready_at());
  effects.wake_by(now, at);
  return at <= now ? std::optional{operation} : std::nullopt;
}

void LeaseClient::send(const Now& now, Request request, Duration cover, Effects& effects) {
  request.deadline = now.boot + settings_.request_timeout();
  request.reconnect = std::exchange(connection_is_suspect_, false);
  if (request.operation == Operation::admit) {
    // Any later, it could overwrite what the next holder has told the fence.
    request.deadline = std::min(request.deadline, claim_.valid_until());
  }
  if (is_write(request.operation)) {
    request.time = clock_.next(now, view_);
    view_.expect(request.time);
    claim_.note_write(now.boot, cover);
    record_is_too_long_ = false;
  }
  pacer_.send({.operation = request.operation,
               .at = now.boot,
               .based_on = view_.version(),
               .duration = request.duration,
               .cover = cover});
  effects.request = std::move(request);
}

void LeaseClient::replace_silent_watch(Instant now, Effects& effects) {
  const auto due = [&] { return std::max(watch_.suspect_at(now, view_), pacer_.retry_after()); };
  if (now >= due()) {
    effects.replace_watch = true;
    watch_.note_replaced(now);
  }
  effects.wake_by(now, due());
}

Instant LeaseClient::next_renewal() const {
  if (!claim_stands() || record_is_too_long_) return kLongAgo;
  return claim_.sent_at() + settings_.retry_period;
}

bool LeaseClient::may_be_ours() const {
  return view_.ours() || pacer_.write_unsettled() || (settings_.resumed && !view_.known());
}

void LeaseClient::take_read(Instant now, const Pacer::Sent& sent, const Replied& reply,
                            Effects& effects) {
  const bool is_overtaken = view_.version() != sent.based_on;
  if (reply.outcome == Outcome::absent) {
    // A 404 has no version, so it counts only if we have learnt nothing since we asked.
    if (!is_overtaken) observe(now, {.version = view_.version()}, effects);
  } else if (reply.outcome != Outcome::done) {
    watch_.note_lost_contact(now);
    pacer_.failed(now, sent, reply);
    return;
  } else if (!observe(now, {reply.record, reply.record->version}, effects) && !is_overtaken) {
    stale_reads_since_ = std::min(stale_reads_since_, now);
    if (now - stale_reads_since_ < settings_.lease_duration) {
      pacer_.failed(now, sent, {.error = "the API server returns an older Lease than before"});
      return;
    }
    view_.start_over();
    observe(now, {reply.record, reply.record->version}, effects);
    effects.replace_watch = true;
  }
  pacer_.read_succeeded();
}

LeaseClient::News LeaseClient::take_write(Instant now, const Pacer::Sent& sent,
                                          const Replied& reply, Effects& effects) {
  if (reply.outcome != Outcome::done) {
    pacer_.failed(now, sent, reply);
    return News::none;
  }
  const Record& written = *reply.record;
  const bool is_release = sent.operation == Operation::release;
  // An admission webhook may change what we write.
  if (written.version <= sent.based_on || written.duration < sent.duration ||
      written.holder != (is_release ? "" : settings_.holder())) {
    pacer_.failed(now, sent, {.error = "the API server's reply is not the Lease that we wrote"});
    return News::none;
  }
  pacer_.write_confirmed();
  observe(now, {written, written.version, true}, effects);
  if (is_release) return News::released;
  claim_.confirm(written, sent.at, sent.cover);
  return News::confirmed;
}

LeaseClient::News LeaseClient::take_admit(Instant now, const Pacer::Sent& sent,
                                          const Replied& reply) {
  if (reply.outcome == Outcome::done) return News::admitted;
  if (reply.outcome == Outcome::refused && reply.retry_after == 0s) return News::not_admitted;
  pacer_.failed(now, sent, reply);
  return News::none;
}

bool LeaseClient::observe(Instant now, const Seen& seen, Effects& effects) {
  const bool was_held = view_.held(now);
  const std::uint64_t holders = view_.holders_seen();
  if (!view_.observe(now, seen)) return false;
  stale_reads_since_ = kNever;
  if (!was_held) watch_.excuse(now);
  if (view_.holders_seen() != holders && !view_.ours() &&
      plain_name(seen.record->holder) == settings_.identity) {
    effects.notices.push_back({.kind = Notice::Kind::name_clash});
  }
  return true;
}

}  // namespace leasehold::election
