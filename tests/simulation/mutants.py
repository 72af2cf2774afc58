"""Each rule of the election, and the edit that removes it."""

import re
import sys
from pathlib import Path
from typing import NamedTuple

RULES = Path(__file__).resolve().parents[2] / "src/election"


class Mutant(NamedTuple):
    rule: str
    file: str
    original: str
    broken: str

    def source(self) -> str:
        pattern = r"\s+".join(map(re.escape, self.original.split()))
        text, count = re.subn(pattern, self.broken, (RULES / self.file).read_text())
        if count != 1:
            sys.exit(f"{self.rule}: {self.file} has {count} matches for: {self.original}")
        return text


MUTANTS = [
    Mutant(
        "validity from the send time",
        "lease_client.cpp",
        "claim_.confirm(sent, written);",
        "Sent late = sent; late.at = now; claim_.confirm(late, written);",
    ),
    Mutant(
        "validity for the deadline, not the duration",
        "claim.cpp",
        "write.at + settings_.renew_deadline + extra",
        "write.at + settings_.lease_duration + extra",
    ),
    Mutant(
        "a lapse ends the term",
        "machine.cpp",
        "if (self_.now >= self_.valid_until())",
        "if (false)",
    ),
    Mutant(
        "a read never extends a term",
        "lease_client.cpp",
        "pacer_.read_succeeded();",
        "pacer_.read_succeeded(); if (claim_stands()) claim_.confirm(sent, *view_.record());",
    ),
    Mutant(
        "the token is the write's version",
        "machine.cpp",
        ".token = self_.lease.claim().version(),",
        ".token = self_.lease.claim().version() - std::stoull(self_.lease.claim().uid()),",
    ),
    Mutant(
        "twins are two candidates",
        "settings.cpp",
        "std::string{kMarker} + suffix;",
        'std::string{kMarker} + "same";',
    ),
    Mutant(
        "a missing Lease is waited out",
        "lease_view.cpp",
        "never_used_(settings.assume_new && !settings.resumed)",
        "never_used_(true)",
    ),
    Mutant(
        "a new object is waited out",
        "lease_view.cpp",
        "if (is_new_object && known_ && !never_used_)",
        "if (false)",
    ),
    Mutant("assume-new ends with the first sight", "lease_view.cpp", "never_used_ = false;", ""),
    Mutant(
        "assume-new ends with a restart",
        "lease_view.cpp",
        "settings.assume_new && !settings.resumed",
        "settings.assume_new",
    ),
    Mutant(
        "a blank Lease is waited out",
        "lease_view.cpp",
        "if (!released_) raise_doubt(now, Doubt::blank);",
        "",
    ),
    Mutant(
        "a release needs a known author or a record before it",
        "lease_view.cpp",
        "return record.author != Author::unknown;",
        "return true;",
    ),
    Mutant(
        "a tool's release is none",
        "lease_view.cpp",
        "|| record.author == Author::tool) return false;",
        ") return false;",
    ),
    Mutant(
        "a release follows from the record before it",
        "lease_view.cpp",
        "return record_ && !record_->holder.empty() &&",
        "return true || record_ && !record_->holder.empty() &&",
    ),
    Mutant("our name is not our write", "lease_view.cpp", "!is_ours && !is_inherited", "false"),
    Mutant(
        "a restart trusts only what leasehold wrote",
        "lease_view.cpp",
        "earlier_process_may_write_ && record.author == Author::leasehold",
        "earlier_process_may_write_",
    ),
    Mutant(
        "a spec that comes back is a change",
        "lease_view.cpp",
        "return seen.version > version_ && !seen.is_next && !is_same_write;",
        "return false;",
    ),
    Mutant(
        "a tool's record never shortens the wait",
        "lease_view.cpp",
        "free_at_ = std::max(last_term_ends_, now + stated);",
        "free_at_ = now + stated;",
    ),
    Mutant(
        "the wait covers the last holder's duration",
        "lease_view.cpp",
        "std::max(own_duration_, last_lifetime_)",
        "own_duration_",
    ),
    Mutant(
        "the wait is at least our own duration",
        "lease_view.cpp",
        "std::max(own_duration_, last_lifetime_)",
        "last_lifetime_",
    ),
    Mutant(
        "newcomers honour the wait", "lease_view.cpp", "if (record.settling > 0s)", "if (false)"
    ),
    Mutant(
        "a restart keeps the wait",
        "lease_view.cpp",
        "doubt_ends_(settings.memory.settled_at)",
        "doubt_ends_(kLongAgo)",
    ),
    Mutant(
        "no release during the wait",
        "plan.cpp",
        "settled <= std::max(self.now, renewal)) { return {Operation::release, settled,",
        "true) { return {Operation::release, kLongAgo,",
    ),
    Mutant(
        "expiry by the record's duration",
        "lease_view.cpp",
        "last_lifetime_ = record.duration;",
        "last_lifetime_ = own_duration_;",
    ),
    Mutant(
        "twice the duration for client-go",
        "lease_view.cpp",
        "2 * record.duration",
        "record.duration",
    ),
    Mutant(
        "each renewal restarts the others' clocks",
        "lease_view.cpp",
        "seen.record->spec_digest != record_->spec_digest",
        "seen.record->holder != record_->holder",
    ),
    Mutant(
        "renewTime advances on a stuck clock",
        "renew_clock.cpp",
        "WallTime time = now.wall;",
        "WallTime time = now.wall; return time;",
    ),
    Mutant(
        "the holder check before a renewal",
        "plan.cpp",
        "if (view.ours()) return",
        "if (view.ours() ||"
        " (self.lease.claim().version() && !self.tenure.drains() && view.record())) return",
    ),
    Mutant(
        "the holder check before a release",
        "machine.cpp",
        "self_.tenure.finish_drain();",
        "if (self_.lease.claim().version() && self_.view().held(now)"
        ")"
        " self_.lease.send({now}, draft_request(self_, Operation::release), {}, effects_);"
        " self_.tenure.finish_drain();",
    ),
    Mutant("stop, then release", "plan.cpp", "&& !grants.any_open() &&", "&&"),
    Mutant(
        "renewal while draining",
        "plan.cpp",
        "renewal, Awaiting::nothing,",
        "self.tenure.drains() ? kNever : renewal, Awaiting::nothing,",
    ),
    Mutant(
        "no drain timeout under an attached app",
        "grants.cpp",
        "if (grant.is_relied_on && grant.owner == attached)",
        "if (false)",
    ),
    Mutant(
        "a grant is open for the whole drain timeout",
        "grants.cpp",
        "std::max(grant.since + drain_timeout_, grant.end())",
        "grant.since + drain_timeout_ / 2",
    ),
    Mutant(
        "a grant that ran out holds nothing up",
        "grants.cpp",
        "std::max(grant.since + drain_timeout_, grant.end())",
        "std::max(grant.since + 2 * drain_timeout_, grant.end())",
    ),
    Mutant(
        "a yes opens a grant",
        "grants.cpp",
        "grant.is_open = grant.is_relied_on = true;",
        "grant.is_relied_on = true;",
    ),
    Mutant(
        "a restart keeps the open grants",
        "grants.cpp",
        "if (span == 0s) confirm_all();",
        "confirm_all();",
    ),
    Mutant(
        "a restart keeps their length",
        "grants.cpp",
        "told_, now + span);",
        "told_, now + renew_deadline_);",
    ),
    Mutant(
        "a restart keeps the told token",
        "grants.cpp",
        "told_(settings.memory.told_token)",
        "told_()",
    ),
    Mutant("a late stop confirms no later term", "grants.cpp", "&& grant.token <= token", ""),
    Mutant(
        "a stop speaks only for its owner",
        "grants.cpp",
        "grant.owner == owner && grant.token <= token",
        "grant.token <= token",
    ),
    Mutant(
        "a hook stands in only for a sole owner",
        "grants.cpp",
        "has_had_several_ ? std::nullopt : latest_owner_",
        "latest_owner_",
    ),
    Mutant(
        "a stop from outside doesn't confirm for an attached app",
        "app.cpp",
        "sole && !attached_ &&",
        "sole &&",
    ),
    Mutant(
        "only a lifeline's close confirms",
        "grants.cpp",
        "owner_is_dead && is_its_own",
        "is_its_own",
    ),
    Mutant(
        "a lifeline speaks only for its owner",
        "app.cpp",
        "end_attachment(detached.app_is_dead);",
        "end_attachment(false); if (detached.app_is_dead) grants_.confirm_all();",
    ),
    Mutant(
        "a heartbeat speaks only for its owner",
        "heartbeat.cpp",
        "if (!attached_) return true;",
        "return true;",
    ),
    Mutant(
        "the drain covers a poller's habit",
        "grants.cpp",
        "grant.believed_until = now + grant.habit.reach();",
        "",
    ),
    Mutant(
        "the record covers a poller's habit",
        "plan.cpp",
        "duration_to_cover(self.cover_needed())",
        "duration_to_cover(std::min(self.cover_needed(), self.settings.renew_deadline))",
    ),
    Mutant(
        "no yes on GET / beyond the record",
        "machine.cpp",
        "telling.via == Via::name_poll &&",
        "false &&",
    ),
    Mutant(
        "an unknown habit is a minute", "polling_habit.cpp", "if (!is_known()) return kLongest;", ""
    ),
    Mutant(
        "only a final exit confirms",
        "app.cpp",
        "pod.ended == PodView::Ended::everything",
        "!pod.app_runs",
    ),
    Mutant(
        "one container's exit speaks only for a sole owner",
        "app.cpp",
        "pod.ended == PodView::Ended::everything",
        "pod.ended != PodView::Ended::nothing",
    ),
    Mutant(
        "a signal before the deletion proves nothing",
        "app.cpp",
        "pod_->deleting && pod_->sidecar_stops_last",
        "pod_->sidecar_stops_last",
    ),
    Mutant(
        "a signal to an ordinary sidecar proves nothing",
        "app.cpp",
        "&& pod_->sidecar_stops_last",
        "",
    ),
    Mutant("the app outlives the signal", "app.cpp", "now + kAppOutlivesSignal", "now"),
    Mutant(
        "a short record outlasts the app",
        "candidate.cpp",
        "std::clamp<Duration>(grants.all_end_by() - now, 0s, usual)",
        "0s",
    ),
    Mutant(
        "the wait for the admission fence",
        "machine.cpp",
        "if (!self_.settings.admission_fence)",
        "if (true)",
    ),
    Mutant(
        "silence after unconfirmed writes", "quiet_spell.cpp", "until_ = now + next_ +", "(void)"
    ),
    Mutant(
        "a drain that nobody can confirm times out",
        "app.cpp",
        "if (is_attached) grants_.stop_relying_on_earlier",
        "(void)",
    ),
    Mutant(
        "a late answer is no confirmation",
        "lease_client.cpp",
        "if (!is_too_slow()) quiet_",
        "quiet_",
    ),
    Mutant(
        "requests in flight are bounded",
        "in_flight.cpp",
        "requests_.size() < kMostRequests",
        "true",
    ),
    Mutant(
        "an admission ends with its requests",
        "machine.cpp",
        "self_.lease.stop_asking_for_admission(effects_);",
        "",
    ),
    Mutant(
        "riding out: deputies raise the stated duration",
        "plan.cpp",
        "self.cover_needed() + ride_out.span",
        "self.cover_needed()",
    ),
    Mutant(
        "riding out: no deputy, no ride",
        "claim.cpp",
        "write.deputies.empty() ? 0s : settings_.ride_out.span",
        "settings_.ride_out.span",
    ),
    Mutant(
        "riding out: an outsider waits the stated duration",
        "lease_view.cpp",
        "if (!names_us_deputy()) return;",
        "if (!ride_) return;",
    ),
    Mutant(
        "riding out: a vouch restarts the deputy's clock",
        "machine.cpp",
        "self_.lease.restart_clock(self_.now);",
        ";",
    ),
    Mutant(
        "riding out: a deputy waits only the short duration",
        "lease_view.cpp",
        "std::min(last_term_ends_, free_for_all_at_)",
        "free_for_all_at_",
    ),
    Mutant(
        "riding out: a deputy goes by the holder's timings",
        "lease_view.cpp",
        "now + ride_->short_duration;",
        "now + own_duration_;",
    ),
    Mutant(
        "riding out: a deputy frees the Lease for others",
        "plan.cpp",
        "view.must_act_for_others() &&",
        "false &&",
    ),
    Mutant(
        "riding out: the long deadline",
        "claim.cpp",
        "write.at + settings_.renew_deadline + extra",
        "write.at + settings_.renew_deadline + 100 * extra",
    ),
    Mutant(
        "riding out: every deputy must vouch",
        "claim.cpp",
        "until = std::min(until, clock_started_at(deputy) + settings_.renew_deadline);",
        "until = std::min(longest_until_, clock_started_at(deputy) + settings_.renew_deadline);",
    ),
    Mutant(
        "riding out: a vouch counts from its challenge",
        "deputies.cpp",
        "const Instant at = vouch.challenge;",
        "const Instant at = now;",
    ),
    Mutant(
        "riding out: unconfirmed writes bind us",
        "claim.cpp",
        "note_write(const Sent& write) { bind_to(write);",
        "note_write(const Sent& write) {",
    ),
    Mutant(
        "riding out: an outsider waits out a wipe",
        "lease_view.cpp",
        "if (may_ride_on &&",
        "if (false &&",
    ),
    Mutant(
        "riding out: a newcomer waits out a wipe",
        "lease_view.cpp",
        "may_hide_term && source == Source::watch",
        "false",
    ),
    Mutant(
        "riding out: a lapsed holder gives no challenge",
        "candidate.cpp",
        "(tenure.leads() || app_is_stopping) && lease.claim_stands() && now < valid_until()",
        "lease.claim_stands()",
    ),
    Mutant(
        "riding out: a wipe seen in a reply is waited out",
        "lease_view.cpp",
        "long_wait_.impose_for_gap(",
        "(void)(",
    ),
    Mutant(
        "riding out: a Lease that is missing again is waited out again",
        "lease_view.cpp",
        "!seen.record && !never_used_ && seen.version > version_;",
        "false;",
    ),
    Mutant(
        "riding out: a record that may be a tool's is waited out",
        "lease_view.cpp",
        "long_wait_.suspect_writer(*hidden_term_ends);",
        "",
    ),
    Mutant(
        "riding out: an outsider waits out an edit",
        "lease_view.cpp",
        "(is_in_doubt || !is_genuine))",
        "is_in_doubt)",
    ),
    Mutant(
        "riding out: the wait covers the holder's long duration",
        "lease_view.cpp",
        "ride_ ? record_->duration : 0s",
        "0s",
    ),
    Mutant(
        "riding out: a renewal across a gap may be an edit",
        "lease_view.cpp",
        "seen.is_next && is_renewal_of",
        "is_renewal_of",
    ),
    Mutant(
        "riding out: a second takeover is no renewal",
        "lease_view.cpp",
        "&& record.acquired == before->acquired",
        "",
    ),
    Mutant(
        "riding out: a stranger's renewal answers only for itself",
        "lease_view.cpp",
        "long_wait_.trust_writer();",
        "long_wait_.lift();",
    ),
    Mutant(
        "riding out: a takeover in doubt may understate the wait",
        "lease_view.cpp",
        "record.renewed > record.acquired",
        "true",
    ),
    Mutant(
        "riding out: a record without terms may have lost its wait",
        "lease_view.cpp",
        "} else if (hidden_term_ends) {",
        "} else if (hidden_term_ends && record.author != Author::leasehold) {",
    ),
    Mutant(
        "riding out: our own write never ends the wait",
        "lease_view.cpp",
        "record && record->holder != self_",
        "record",
    ),
    Mutant(
        "riding out: a tool's terms name no deputy",
        "lease_view.cpp",
        "ride_ = is_genuine ?",
        "ride_ = seen.record ?",
    ),
    Mutant(
        "riding out: a gap stays unless the watch fills it",
        "long_wait.cpp",
        "} else { impose(gap_->until);",
        "} else {",
    ),
    Mutant(
        "riding out: only a live claim rules out other leaders",
        "lease_view.cpp",
        "now >= others_ruled_out_until_",
        "others_ruled_out_until_ == kLongAgo",
    ),
    Mutant(
        "riding out: the holder needs no watch after a wipe",
        "lease_view.cpp",
        "now >= others_ruled_out_until_ &&",
        "",
    ),
    Mutant(
        "riding out: a holder spares itself the long wait", "lease_view.cpp", "&& !ours() &&", "&&"
    ),
    Mutant(
        "riding out: a deputy spares itself the long wait",
        "lease_view.cpp",
        "&& !names_us_deputy() &&",
        "&&",
    ),
    Mutant(
        "riding out: a watch that fills the gap drops its wait",
        "long_wait.cpp",
        "seen.is_next && is_where_we_landed",
        "false",
    ),
    Mutant(
        "riding out: a rider's renewal lifts the long wait",
        "lease_view.cpp",
        "long_wait_.lift();",
        ";",
    ),
    Mutant(
        "riding out: a tool can't lift an announced wait",
        "lease_view.cpp",
        "if (record.author == Author::leasehold) announced",
        "announced",
    ),
    Mutant(
        "riding out: an outsider lets insiders go first",
        "turn.cpp",
        "wait += 4 * settings_.retry_period;",
        ";",
    ),
    Mutant(
        "riding out: a holder frees a wiped Lease for others",
        "lease_view.cpp",
        "seen.record->holder == self_ || names_us_deputy()",
        "names_us_deputy()",
    ),
    Mutant(
        "riding out: a deputy in doubt lets the holder go first",
        "lease_view.cpp",
        "was_insider_ && !owes_long_wait()",
        "was_insider_",
    ),
    Mutant(
        "riding out: a vouch extends the term",
        "claim.cpp",
        "std::max(deputy.named_at, deputies_.vouched_at(deputy.name))",
        "deputy.named_at",
    ),
    Mutant(
        "riding out: a second try keeps the deputies",
        "machine.cpp",
        "&& !self_.lease.claim().has_unconfirmed_write()",
        "",
    ),
    Mutant(
        "riding out: a deputy's wait bounds what pollers are told",
        "claim.cpp",
        "until = std::min(until, clock_started_at(deputy) + deputy.cover);",
        "(void)deputy;",
    ),
    Mutant(
        "riding out: a stopped app takes no vouches",
        "candidate.cpp",
        "tenure.drains() && app.grants().any_open() && !app.is_being_killed()",
        "tenure.drains()",
    ),
    Mutant(
        "riding out: a drain rides on",
        "candidate.cpp",
        "(tenure.leads() || app_is_stopping)",
        "tenure.leads()",
    ),
    Mutant(
        "a pause ends the term",
        "candidate.cpp",
        "if (view().paused()) return Reason::paused;",
        "",
    ),
    Mutant(
        "nobody takes a paused Lease",
        "turn.cpp",
        "if (view.paused()) return kNever;",
        "",
    ),
    Mutant(
        "a lower priority waits",
        "turn.cpp",
        "place * count_above(stepped_down || !is_fit ? 0 : priority_, view)",
        "0s",
    ),
    Mutant(
        "a follower announces its priority",
        "announcer.cpp",
        "is_willing_ && !is_listed_ && ours > 0",
        "false",
    ),
    Mutant(
        "a higher follower takes over",
        "announcer.cpp",
        "const bool asks = wants_handover(now, view);",
        "const bool asks = false;",
    ),
    Mutant(
        "an equal follower does not take over",
        "announcer.cpp",
        "holder_priority < turn_.priority()",
        "holder_priority <= turn_.priority()",
    ),
    Mutant(
        "an unready leader gives way",
        "machine.cpp",
        "self_.now >= self_.readiness.give_way_at()",
        "false",
    ),
    Mutant(
        "a pod that gave way goes last",
        "readiness.cpp",
        "gave_way_ = true;",
        "",
    ),
    Mutant(
        "a pod that gave way is the last resort",
        "turn.cpp",
        "wait += settings_.unready_timeout;",
        "return kNever;",
    ),
    Mutant(
        "an unready follower can win",
        "turn.cpp",
        "if (!is_fit) wait += place / 2;",
        "if (!is_fit) return kNever;",
    ),
]
