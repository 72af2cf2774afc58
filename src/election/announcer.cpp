#include "election/announcer.hpp"

#include <algorithm>
#include <utility>

#include "base/backoff.hpp"

namespace leasehold::election {

void Announcer::review(const Now& now, const LeaseView& view, Stance stance) {
  is_willing_ = stance == Stance::willing;
  if (view.ours()) error_.clear();
  if (!view.record()) return;
  const Record& record = *view.record();
  if (record.renewed != renewed_) note_renewal(now, record, view.short_duration());
  is_listed_ =
      std::ranges::count(record.priorities, turn_.priority()) > 0 && (is_willing_ || is_listed_);

  note_holder(now.boot, view, stance == Stance::leading);
}

void Announcer::note_holder(Instant now, const LeaseView& view, bool is_leading) {
  // Each holder keeps the lead for the whole period, so that it can't flap.
  if (std::exchange(holders_seen_, view.holders_seen()) != view.holders_seen()) {
    outranks_holder_since_ = content_since_ = kNever;
    if (std::exchange(asked_this_holder_, false)) ++vain_asks_;
  }
  const bool follows = view.held(now) && !view.ours() && is_leasehold(view.record()->holder);
  const bool outranks_holder = follows && view.record()->holder_priority < turn_.priority();
  const bool is_content = is_leading || (follows && !outranks_holder);
  outranks_holder_since_ =
      outranks_holder && is_willing_ ? std::min(outranks_holder_since_, now) : kNever;
  content_since_ = is_content ? std::min(content_since_, now) : kNever;
  // Up to its last renewal, since a holder that has gone quiet leads nobody.
  if (is_content && content_since_ + settings_.take_over_after <= renewal_seen_at_) vain_asks_ = 0;
}

// A write of ours makes a renewal that is on its way fail, which a slow holder can't afford. So we
// write only just after one, and only if the clocks agree that it is fresh or they come briskly.
void Announcer::note_renewal(const Now& now, const Record& record, Duration duration) {
  const Duration lull = settings_.retry_period / 2;
  const auto usual_gap =
      std::chrono::ceil<Duration>(settings_.retry_period * settings_.clock_spread());
  const bool is_brisk =
      now.boot <= renewal_seen_at_ + std::max(usual_gap + (lull / 2), duration / 4);
  // Clamped first, since nanoseconds can't count to every date that a Lease can state.
  const Duration age = std::clamp<std::chrono::microseconds>(now.wall - record.renewed, -24h, 24h);
  if (std::chrono::abs(age) < lull) {
    lull_until_ = now.boot + lull - std::max<Duration>(age, 0s);
  } else {
    lull_until_ = is_brisk ? now.boot + lull : kLongAgo;
  }
  renewed_ = record.renewed;
  renewal_seen_at_ = now.boot;
}

void Announcer::send_if_due(Instant now, const LeaseView& view, Effects& effects) {
  if (is_in_flight_ || !view.record() || view.ours() || view.version() == tried_version_) return;
  const Record& record = *view.record();
  const bool is_good_time =
      view.held(now) ? now < lull_until_ && is_leasehold(record.holder) : view.paused();
  if (!is_good_time) return;

  std::vector<Priority> priorities = wanted_priorities(record);
  const bool asks = wants_handover(now, view);
  if (priorities == record.priorities && !asks) {
    error_.clear();
    return;
  }
  tried_version_ = view.version();
  if (asks && !std::exchange(asked_this_holder_, true))
    effects.notices.push_back({.kind = Notice::Kind::taking_over});
  is_in_flight_ = true;
  // It asks for anyone, so that a higher follower goes first and the lead moves only once.
  effects.requests.push_back({.operation = Operation::announce,
                              .id = ++last_id_,
                              .deadline = now + settings_.request_timeout(),
                              .base = record,
                              .priorities = std::move(priorities),
                              .handover_to = std::string{asks ? kAnyone : ""}});
}

void Announcer::make_way(Effects& effects) {
  if (std::exchange(is_in_flight_, false)) effects.abandoned.push_back(last_id_);
}

bool Announcer::take_reply(const Replied& reply) {
  if (reply.id != last_id_) return false;
  is_in_flight_ = false;
  error_ = reply.error;
  return true;
}

// If we take ours off the list while another pod shares it, that pod puts it back.
std::vector<Priority> Announcer::wanted_priorities(const Record& record) const {
  std::vector<Priority> priorities = record.priorities;
  const Priority ours = turn_.priority();
  if (is_listed_ && !is_willing_) std::erase(priorities, ours);
  if (is_willing_ && !is_listed_ && ours > 0) {
    priorities.insert(std::ranges::lower_bound(priorities, ours, std::greater{}), ours);
    priorities.resize(std::min(priorities.size(), kMostPriorities));
  }
  return priorities;
}

bool Announcer::wants_handover(Instant now, const LeaseView& view) const {
  // A pod that gets the lead and can't keep it asks less and less often.
  const Duration wait = doubled(settings_.take_over_after, vain_asks_);
  return wait > 0s && outranks_holder_since_ <= now - wait && view.record()->handover_to.empty() &&
         !view.paused();
}

}  // namespace leasehold::election
