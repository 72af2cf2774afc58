#include "election/lease_client.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace leasehold::election {
namespace {

// The API server closes a connection after 90 idle seconds, and many load balancers after 60.
// A takeover should not start with a handshake.
constexpr Duration kKeepWarm = 55s;

bool is_a_read(const Sent& sent) { return sent.operation == Operation::read; }
bool is_a_write(const Sent& sent) { return is_write(sent.operation); }
bool is_an_admit(const Sent& sent) { return sent.operation == Operation::admit; }

}  // namespace

LeaseClient::LeaseClient(const Settings& settings, const Deputies& deputies, Instant now)
    : settings_(settings),
      view_(settings),
      claim_(settings, deputies),
      in_flight_(settings.renew_deadline),
      pacer_(settings),
      quiet_(settings),
      watch_(settings.retry_period, now) {}

// What goes out.

void LeaseClient::review(Instant now, const std::optional<Plan>& plan, Effects& effects) {
  const bool wants_to_write = plan && plan->at <= now;
  if (!wants_to_write && now >= lane_free_at(false)) abandon(effects, is_a_write);
  pacer_.review(view_, plan && (view_.ours() || !view_.held(now)));
}

void LeaseClient::stop_asking_for_admission(Effects& effects) { abandon(effects, is_an_admit); }

std::optional<Operation> LeaseClient::due(Instant now, const std::optional<Plan>& plan,
                                          Effects& effects) const {
  const Instant free_at = std::max(lane_free_at(false), pacer_.ready_at());
  const Instant wanted_at = std::min(read_at(now), plan ? plan->at : kNever);
  const bool is_busy = !std::ranges::all_of(in_flight_.all(), is_an_admit);
  const Instant at = is_busy ? free_at : std::max(free_at, wanted_at);
  effects.wake_by(now, at);
  if (at > now) return std::nullopt;
  return plan && may_send(now, *plan) ? plan->operation : Operation::read;
}

bool LeaseClient::is_admit_due(Instant now, Instant wanted_at, Effects& effects) const {
  const Instant at = std::max({wanted_at, lane_free_at(true), pacer_.ready_at()});
  effects.wake_by(now, at);
  return at <= now;
}

void LeaseClient::send(const Now& now, Request request, Duration cover, Effects& effects) {
  make_way_for(now.boot, request.operation, effects);
  Sent sent{.operation = request.operation,
            .at = now.boot,
            .based_on = view_.version(),
            .duration = request.duration,
            .cover = cover};
  if (request.ride) sent.deputies = request.ride->deputies;
  request.id = sent.id = in_flight_.add(sent);
  // For so long, a term could use its answer.
  request.deadline = now.boot + settings_.renew_deadline;
  if (is_an_admit(sent)) request.deadline += settings_.renew_deadline;
  if (is_a_write(sent)) {
    request.time = clock_.next(now, view_);
    view_.expect(request.time);
    claim_.note_write(sent);
    record_is_too_long_ = false;
  }
  last_sent_at_ = now.boot;
  effects.wake_by(now.boot, lane_free_at(is_an_admit(sent)));
  effects.requests.push_back(std::move(request));
}

bool LeaseClient::may_send(Instant now, const Plan& plan) const {
  if (plan.at > now || (plan.is_bid && is_too_slow())) return false;
  // A read first would use up time that the term needs, and a stale write only fails.
  const bool is_urgent = plan.operation == Operation::renew && now < claim_.valid_until();
  return is_urgent ? !pacer_.has_conflict() : !pacer_.must_read();
}

Instant LeaseClient::read_at(Instant now) const {
  // Only another answer can show that a slow spell is over.
  if (pacer_.must_read() || is_too_slow()) return kLongAgo;
  return std::min(last_sent_at_ + kKeepWarm, watch_.read_at(now, view_));
}

Instant LeaseClient::lane_free_at(bool is_admit) const {
  for (const Sent& sent : in_flight_.all() | std::views::reverse) {
    if (is_an_admit(sent) == is_admit) return in_flight_.overdue_at(sent, claim_.valid_until());
  }
  return kLongAgo;
}

void LeaseClient::make_way_for(Instant now, Operation operation, Effects& effects) {
  if (const auto dropped = in_flight_.next_to_drop()) {
    abandon(effects, [&](const Sent& sent) { return sent.id == dropped; });
  }
  const auto oldest = std::ranges::find_if_not(in_flight_.all(), is_an_admit);
  if (operation != Operation::admit && oldest != in_flight_.all().end() &&
      now >= oldest->at + settings_.request_timeout()) {
    pacer_.note_trouble("the API server does not answer; check it, and the network to it");
    if (is_a_read(*oldest)) watch_.note_lost_contact(now);
  }
}

void LeaseClient::abandon(Effects& effects, const std::function<bool(const Sent&)>& is_unwanted) {
  const auto& all = in_flight_.all();
  for (auto sent = all.begin(); (sent = std::ranges::find_if(all, is_unwanted)) != all.end();) {
    if (is_a_write(*sent) && sent->based_on == view_.version()) pacer_.gave_up_on(*sent);
    const auto is_this_one = [&](const Request& request) { return request.id == sent->id; };
    if (std::erase_if(effects.requests, is_this_one) == 0) effects.abandoned.push_back(sent->id);
    in_flight_.remove(sent->id);
  }
}

Instant LeaseClient::next_renewal() const {
  if (!claim_stands() || record_is_too_long_) return kLongAgo;
  return claim_.sent_at() + settings_.retry_period;
}

bool LeaseClient::may_be_ours() const {
  return view_.ours() || pacer_.write_unsettled() ||
         std::ranges::any_of(in_flight_.all(), is_a_write) || (settings_.resumed && !view_.known());
}

// What comes in.

void LeaseClient::see(Instant now, const Seen& seen, Effects& effects) {
  watch_.hear(now, seen.version);
  observe(now, seen, effects, LeaseView::Source::watch);
}

LeaseClient::News LeaseClient::take_reply(Instant now, const Replied& reply, Effects& effects) {
  const auto sent = in_flight_.take(now, reply);
  if (!sent) return News::none;
  if (is_an_admit(*sent)) return take_admit(now, *sent, reply);
  if (is_a_write(*sent)) return take_write(now, *sent, reply, effects);
  take_read(now, *sent, reply, effects);
  return News::none;
}

void LeaseClient::take_read(Instant now, const Sent& sent, const Replied& reply, Effects& effects) {
  const bool is_overtaken = view_.version() != sent.based_on;
  if (reply.outcome == Outcome::absent) {
    // A 404 has no version, so it counts only if we have learnt nothing since we asked.
    if (!is_overtaken) observe(now, {.version = view_.version()}, effects);
  } else if (reply.outcome != Outcome::done) {
    watch_.note_lost_contact(now);
    fail(now, sent, reply);
    return;
  } else if (!observe(now, {reply.record, reply.record->version}, effects) && !is_overtaken) {
    stale_reads_since_ = std::min(stale_reads_since_, now);
    if (now - stale_reads_since_ < settings_.lease_duration) {
      fail(now, sent, {.error = "the API server returns an older Lease than before"});
      return;
    }
    abandon(effects, is_a_write);
    view_.start_over();
    observe(now, {reply.record, reply.record->version}, effects);
    effects.replace_watch = true;
  }
  abandon(effects, is_a_read);
  pacer_.read_succeeded();
  if (watch_.check(now, sent.at, view_)) effects.replace_watch = true;
}

LeaseClient::News LeaseClient::take_write(Instant now, const Sent& sent, const Replied& reply,
                                          Effects& effects) {
  if (reply.outcome != Outcome::done) {
    fail(now, sent, reply);
    return News::none;
  }
  const Record& written = *reply.record;
  const bool is_release = sent.operation == Operation::release;
  // An admission webhook may change what we write.
  if (written.version <= sent.based_on || written.duration < sent.duration ||
      written.holder != (is_release ? "" : settings_.holder())) {
    fail(now, sent,
         {.outcome = Outcome::conflict,
          .error = "the API server's reply is not the Lease that we wrote"});
    return News::none;
  }
  observe(now, {written, written.version, true}, effects);
  abandon(effects, [&](const Sent& other) {
    return !is_an_admit(other) && other.based_on < written.version;
  });
  pacer_.write_confirmed();
  if (!is_too_slow()) quiet_.note_confirmation();
  if (watch_.check(now, sent.at, view_)) effects.replace_watch = true;
  if (is_release) return News::released;
  // After a freeze. The claim no longer knows all the writes that we have sent since.
  if (now >= sent.at + settings_.renew_deadline) return News::none;
  claim_.confirm(sent, written);
  return News::confirmed;
}

LeaseClient::News LeaseClient::take_admit(Instant now, const Sent& sent, const Replied& reply) {
  if (reply.outcome == Outcome::done) return News::admitted;
  if (reply.outcome == Outcome::refused && reply.retry_after == 0s) return News::not_admitted;
  fail(now, sent, reply);
  return News::none;
}

void LeaseClient::fail(Instant now, const Sent& sent, const Replied& reply) {
  pacer_.failed(now, sent, reply, in_flight_.spacing(std::max(claim_.valid_until(), now) - now));
}

bool LeaseClient::observe(Instant now, const Seen& seen, Effects& effects,
                          LeaseView::Source source) {
  const bool was_held = view_.held(now);
  const std::uint64_t holders = view_.holders_seen();
  const bool is_new_spec =
      seen.record && (!view_.record() || view_.record()->spec_digest != seen.record->spec_digest);
  view_.rule_out_others(std::min(claim_.valid_until(), claim_.covered_until()));
  if (!view_.observe(now, seen, source)) return false;
  stale_reads_since_ = kNever;
  if (!was_held) watch_.excuse(now);
  if (view_.ours()) {
    if (is_new_spec) quiet_.note_landing(now, view_.short_duration());
  } else if (view_.holders_seen() != holders &&
             plain_name(seen.record->holder) == settings_.identity) {
    effects.notices.push_back({.kind = Notice::Kind::name_clash});
  }
  return true;
}

}  // namespace leasehold::election
