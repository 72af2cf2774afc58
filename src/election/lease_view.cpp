#include "election/lease_view.hpp"

#include <algorithm>

namespace leasehold::election {
namespace {

// People park a Lease by hand with a duration of years. That must not outlive the record.
constexpr Duration kLongestHearsay = 10min;

bool is_renewal_of(const Record& record, const std::optional<Record>& before) {
  return before && record.holder == before->holder && record.acquired == before->acquired &&
         record.renewed > before->renewed;
}

}  // namespace

LeaseView::LeaseView(const Settings& settings)
    : self_(settings.holder()),
      own_duration_(settings.lease_duration),
      own_long_duration_(
          settings.ride_out.is_on()
              ? settings.duration_to_cover(settings.renew_deadline + settings.ride_out.span)
              : 0s),
      never_used_(settings.assume_new && !settings.resumed),
      earlier_process_may_write_(settings.resumed),
      doubt_ends_(settings.memory.settled_at) {}

bool LeaseView::observe(Instant now, const Seen& seen, Source source) {
  if (source == Source::watch) long_wait_.follow_watch(seen);
  if (seen.version < version_) return false;
  const bool has_changed = is_change(seen);
  const bool raises_doubt = has_changed && judge(now, seen);
  // Missing before and missing now, it may have had a whole life in between.
  const bool is_still_missing = !seen.record && !never_used_ && seen.version > version_;
  if (own_long_duration_ > 0s && (has_changed || is_still_missing)) {
    const bool is_in_doubt = raises_doubt || is_still_missing;
    judge_long_wait(now, seen, source, is_in_doubt);
    adopt_ride_terms(now, seen, is_in_doubt);
  }
  // A write that was based on an older version can't land any more.
  if (seen.record && seen.version > version_) expected_.reset();
  if (seen.record && !seen.record->holder.empty() &&
      (!record_ || record_->holder != seen.record->holder)) {
    ++holders_seen_;
  }
  known_ = true;
  record_ = seen.record;
  version_ = seen.version;
  return true;
}

void LeaseView::restart_clock(Instant now) {
  if (!names_us_deputy()) return;
  last_term_ends_ = now + ride_->short_duration;
  free_at_ = std::min(last_term_ends_, free_for_all_at_);
}

void LeaseView::expect(WallTime stamp) {
  expected_ = {.first = expected_ ? expected_->first : stamp, .last = stamp};
}

void LeaseView::start_over() {
  version_ = 0;
  uid_.clear();
}

bool LeaseView::wiped() const {
  return known_ && (record_ ? record_->holder.empty() && !released_ : !never_used_);
}

Instant LeaseView::settled_at() const {
  return std::max({doubt_ends_, announced_doubt_ends_, long_wait_.until()});
}

bool LeaseView::names_us_deputy() const {
  return ride_ && std::ranges::count(ride_->deputies, self_) > 0;
}

bool LeaseView::must_act_for_others() const { return was_insider_ && !owes_long_wait(); }

Duration LeaseView::short_duration() const {
  if (ride_) return ride_->short_duration;
  return record_ ? record_->duration : 0s;
}

Doubt LeaseView::doubt() const {
  return doubt_ends_ >= announced_doubt_ends_ ? doubt_ : Doubt::announced;
}

std::chrono::seconds LeaseView::settling(Instant now) const {
  const Duration left = std::max(settled_at(), now) - now;
  const bool recreates = !record_ && !never_used_;
  return std::chrono::ceil<std::chrono::seconds>(recreates ? std::max(left, wait_in_doubt())
                                                           : left);
}

Transition LeaseView::takeover(const std::string& identity) const {
  Transition taken{.from = std::string{plain_name(last_holder_)}, .to = identity};
  if (!record_) {
    taken.reason = uid_.empty() ? "created" : "recreated";
  } else if (!record_->holder.empty()) {
    taken.reason = "expired";
  } else if (!released_) {
    taken.reason = "blank";
  } else if (record_->transition && record_->transition->to.empty()) {
    taken.from = record_->transition->from;
    taken.reason = record_->transition->reason;
  } else {
    taken.reason = "released";
  }
  return taken;
}

bool LeaseView::is_change(const Seen& seen) const {
  if (!known_ || seen.record.has_value() != record_.has_value()) return true;
  if (!seen.record) return false;
  if (seen.record->uid != uid_ || seen.record->spec_digest != record_->spec_digest) return true;
  // While we weren't looking, others may have led and the same spec come back.
  const bool is_same_write =
      seen.record->author == Author::leasehold && seen.record->written == record_->written;
  return seen.version > version_ && !seen.is_next && !is_same_write;
}

bool LeaseView::judge(Instant now, const Seen& seen) {
  const std::uint64_t doubts = doubts_raised_;
  if (!seen.record) {
    if (!never_used_) raise_doubt(now, Doubt::missing);
    free_at_ = now;
    return doubts_raised_ != doubts;
  }
  const Record& record = *seen.record;
  const bool is_new_object = record.uid != uid_;
  // From now, not from the deletion: a create has no precondition, so it may have landed after a
  // whole other life of the Lease.
  if (is_new_object && known_ && !never_used_) raise_doubt(now, Doubt::missing);
  uid_ = record.uid;
  never_used_ = false;

  const bool is_next = seen.is_next && (!is_new_object || !record_);
  const bool is_ours = record.holder == self_ && is_our_write(record, is_next);
  const bool is_inherited =
      record.holder == self_ && earlier_process_may_write_ && record.author == Author::leasehold;
  released_ = record.holder.empty() && is_release(record, is_next);
  if (record.holder.empty()) {
    if (!released_) raise_doubt(now, Doubt::blank);
  } else if (record.holder == self_ ? !is_ours && !is_inherited : record.author == Author::tool) {
    raise_doubt(now, Doubt::rewritten);
  }

  if (is_ours) {
    earlier_process_may_write_ = false;
  } else {
    // A tool that drops the annotation has not ended the wait.
    if (record.author == Author::leasehold) announced_doubt_ends_ = kLongAgo;
    if (record.settling > 0s)
      announced_doubt_ends_ = std::max(announced_doubt_ends_, now + record.settling);
  }
  if (record.holder.empty()) {
    free_at_ = last_term_ends_ = now;
  } else {
    judge_holder(now, record, is_next);
  }
  return doubts_raised_ != doubts;
}

// While `record_` and `ride_` are still those from before the change.
void LeaseView::judge_long_wait(Instant now, const Seen& seen, Source source, bool is_in_doubt) {
  const auto& record = seen.record;
  const bool is_genuine = record && record->author == Author::leasehold;
  const Instant until =
      now + std::max<Duration>(own_long_duration_, ride_ ? record_->duration : 0s);
  // The holder knows its own term, and a deputy knows that it has stopped vouching.
  const bool may_ride_on =
      ride_ && !ride_->deputies.empty() && !ours() && !names_us_deputy() && now < free_for_all_at_;
  if (may_ride_on && (is_in_doubt || !is_genuine)) long_wait_.impose(until);

  // Since the version before, a holder that we never saw may have come and been wiped out.
  const bool may_hide_term =
      now >= others_ruled_out_until_ && (source == Source::reply || !seen.is_next);
  if (is_in_doubt) {
    const auto landed_on = record ? std::optional{seen.version} : std::nullopt;
    if (may_hide_term && source == Source::watch) long_wait_.impose(until);
    if (may_hide_term && source == Source::reply)
      long_wait_.impose_for_gap(until, version_, landed_on);
  } else if (record && record->holder != self_) {
    judge_writer(seen, may_hide_term ? std::optional{until} : std::nullopt);
  }
}

// Of a record that raises no doubt by itself.
void LeaseView::judge_writer(const Seen& seen, std::optional<Instant> hidden_term_ends) {
  const Record& record = *seen.record;
  if (record.author == Author::leasehold && states_whole_wait(record, seen.is_next)) {
    long_wait_.lift();
  } else if (released_ || (seen.is_next && is_renewal_of(record, record_))) {
    long_wait_.trust_writer();
  } else if (hidden_term_ends) {
    long_wait_.suspect_writer(*hidden_term_ends);
  }
}

// A pod that rides out states its own wait in each write, and releases only after it. But when it
// takes a Lease that is in doubt, it may not know all of that wait yet.
bool LeaseView::states_whole_wait(const Record& record, bool is_next) const {
  if (released_) return ride_ && is_next;
  return record.ride && (record.renewed > record.acquired || record.settling == 0s);
}

void LeaseView::adopt_ride_terms(Instant now, const Seen& seen, bool is_in_doubt) {
  const bool is_genuine = seen.record && seen.record->author == Author::leasehold;
  ride_ = is_genuine ? seen.record->ride : std::nullopt;
  if (is_genuine || !is_in_doubt)
    was_insider_ = ride_ && (seen.record->holder == self_ || names_us_deputy());
  if (!ride_ || ride_->deputies.empty()) return;
  // After a wipe, the long duration is left to `long_wait_`, which can be lifted.
  last_lifetime_ = ride_->short_duration;
  last_term_ends_ = now + last_lifetime_;
  free_for_all_at_ = free_at_;
  restart_clock(now);
}

void LeaseView::judge_holder(Instant now, const Record& record, bool is_next) {
  last_holder_ = record.holder;
  if (record.author == Author::leasehold && record.duration > 0s && is_leasehold(record.holder)) {
    last_lifetime_ = record.duration;
    free_at_ = last_term_ends_ = now + last_lifetime_;
    return;
  }
  // A cut-off client-go leader was measured to run for 31 s on a 20 s Lease.
  const Duration stated = is_leasehold(record.holder) ? record.duration : 2 * record.duration;
  // A tool may have written it over the true holder's, so it never shortens the wait.
  if (record.author != Author::tool) {
    last_lifetime_ = std::max(std::min(stated, kLongestHearsay), is_next ? 0s : last_lifetime_);
  }
  last_term_ends_ = std::max(last_term_ends_, now + wait_in_doubt());
  free_at_ = std::max(last_term_ends_, now + stated);
}

bool LeaseView::is_our_write(const Record& record, bool is_next) const {
  return expected_ && record.renewed >= expected_->first && record.renewed <= expected_->last &&
         (is_next || record.author == Author::leasehold);
}

bool LeaseView::is_release(const Record& record, bool is_next) const {
  if (record.duration != kReleasedDuration || record.author == Author::tool) return false;
  if (!is_next) return record.author != Author::unknown;
  // An old copy of a release doesn't follow from the record before it.
  return record_ && !record_->holder.empty() && record.transitions == record_->transitions &&
         record.renewed > record_->renewed &&
         (record.acquired == record_->acquired || !is_leasehold(record_->holder));
}

void LeaseView::raise_doubt(Instant now, Doubt doubt) {
  doubt_ = doubt;
  ++doubts_raised_;
  doubt_ends_ =
      std::max({doubt_ends_, announced_doubt_ends_, last_term_ends_, now + wait_in_doubt()});
}

Duration LeaseView::wait_in_doubt() const { return std::max(own_duration_, last_lifetime_); }

}  // namespace leasehold::election
