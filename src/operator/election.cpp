#include "operator/election.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/backoff.hpp"
#include "base/text.hpp"
#include "election/settings.hpp"
#include "kube/annotation.hpp"
#include "kube/lease.hpp"

namespace leasehold::operating {
namespace {

using election::State;

// A sidecar that has only just started is not listed yet, but it answers too.
constexpr Duration kShortestRollCall = 100ms;
// How long a live sidecar may take to answer, before those who only read count it out.
constexpr Duration kAnswerTime = 3s;

std::vector<kube::Entry> read_entries(Cluster& cluster, const kube::ObjectName& lease) {
  const auto roster = kube::roster_of(lease);
  return roster ? kube::entries_in(cluster.get(*roster)) : std::vector<kube::Entry>{};
}

}  // namespace

const Json& Election::document() const { return *static_cast<const Json*>(lease.document.get()); }

std::string Election::holder() const { return excerpt(election::plain_name(lease.holder)); }

bool Election::has_foreign_holder() const {
  return !lease.holder.empty() && !election::is_leasehold(lease.holder);
}

bool Election::has_older_holder() const {
  if (!election::is_leasehold(lease.holder) || holder_entry() != nullptr) return false;
  const std::vector<kube::Change> changes = history();
  return changes.empty() || changes.back().transition.to != holder() ||
         changes.back().time < lease.acquired;
}

Duration Election::time_since_renewal() const {
  return std::clamp<std::chrono::microseconds>(wall_now() - lease.renewed, 0s, 100 * 365 * 24h);
}

bool Election::has_expired() const {
  const kube::Entry* entry = holder_entry();
  const bool says_it_leads =
      called_at != 0 && entry != nullptr && is_present(*entry) && entry->is(State::leader);
  return !lease.holder.empty() && !says_it_leads && time_since_renewal() > lease.duration;
}

std::string Election::pause_note() const {
  return excerpt(kube::annotation(document(), kube::kPaused));
}

std::vector<kube::Change> Election::history() const { return kube::history_of(document()); }

kube::Change Election::last_change() const {
  kube::Change change{.time = lease.holder.empty() ? lease.renewed : lease.acquired};
  const auto transition = kube::last_transition_of(document());
  // Another election library leaves the annotation as it was.
  if (!transition || transition->to != holder()) return change;
  change.transition = *transition;
  // A holder that has lost its term can begin the next without taking the Lease anew.
  if (transition->from == transition->to) {
    if (const auto changes = history(); !changes.empty()) {
      change.time = std::max(change.time, changes.back().time);
    }
  }
  return change;
}

const char* Election::state() const {
  if (lease.holder.empty()) return lease.paused ? "paused" : "free";
  if (has_expired()) return lease.paused ? "paused" : "expired";
  if (lease.settling > 0s) return "settling";
  const kube::Entry* entry = holder_entry();
  if (entry != nullptr && entry->is(State::draining) &&
      entry->round.transitions == lease.transitions) {
    return "draining";
  }
  const bool is_asked_to_go = !lease.handover_to.empty() && lease.handover_to != holder();
  if (has_foreign_holder()) return "leading";
  return is_asked_to_go || (lease.paused && !has_older_holder()) ? "draining" : "leading";
}

const kube::Entry* Election::entry_of(std::string_view identity) const {
  const auto found = std::ranges::find(entries, identity, &kube::Entry::identity);
  return found == entries.end() ? nullptr : &*found;
}

const kube::Entry* Election::holder_entry() const {
  const kube::Entry* entry = entry_of(election::plain_name(lease.holder));
  return entry != nullptr && entry->holder == lease.holder ? entry : nullptr;
}

bool Election::is_present(const kube::Entry& entry) const {
  if (called_at != 0) return entry.seen >= called_at && entry.seen <= lease.version;
  const Duration answer_time = kube::time_for_turns(entries.size()) + kAnswerTime;
  const kube::Round round = kube::round_of(lease.roll_call, lease.transitions);
  if (entry.round.roll_call != round.roll_call) {
    const WallTime called = parse_time(lease.roll_call).value_or(WallTime{});
    if (std::chrono::abs(wall_now() - called) >
        std::chrono::ceil<std::chrono::milliseconds>(answer_time))
      return false;
  }
  // Both times are by the holder's clock.
  const auto held_for = std::chrono::floor<std::chrono::seconds>(lease.renewed - lease.acquired);
  return entry.round.transitions == round.transitions ||
         held_for < std::chrono::ceil<std::chrono::seconds>(kube::quiet_time(entry.retry_period) +
                                                            answer_time);
}

std::string Election::obstacle(const kube::Entry& entry) const {
  if (!is_present(entry)) return "It did not answer the roll call.";
  if (!entry.error.empty()) return fmt::format("It has an error: {}", entry.error);
  // A pod that led when it wrote has stayed a candidate, or will soon say otherwise.
  if (entry.is(State::candidate) || entry.is(State::leader)) return "";
  return entry.summary.empty() ? "It is not a candidate." : entry.summary;
}

std::vector<const kube::Entry*> Election::successors() const {
  std::vector<const kube::Entry*> able;
  for (const kube::Entry& entry : entries) {
    if (entry.holder == lease.holder || !obstacle(entry).empty()) continue;
    const auto goes_later = [&](const kube::Entry* other) {
      return std::pair{other->fit, other->priority} < std::pair{entry.fit, entry.priority};
    };
    able.insert(std::ranges::find_if(able, goes_later), &entry);
  }
  return able;
}

bool is_election(const Json& lease) {
  return !field(lease, {"metadata", "labels", kube::kElectionLabel}).is_null() ||
         !kube::annotation(lease, kube::kLastTransition).empty() ||
         election::is_leasehold(text_field(lease, {"spec", "holderIdentity"}));
}

Election read_lease(Cluster& cluster, const std::string& name) {
  Election election{.name = cluster.lease(name)};
  Json lease = cluster.get(election.name);
  if (lease.is_null()) {
    throw Error(
        "there is no Lease {}: check the name and the namespace with \"list -A\". A Lease appears "
        "when a pod first campaigns",
        election.name.text());
  }
  election.lease = kube::decode_lease(std::move(lease), election.name);
  return election;
}

Election read_election(Cluster& cluster, const std::string& name) {
  Election election = read_lease(cluster, name);
  election.entries = read_entries(cluster, election.name);
  if (election.entries.empty() && !is_election(election.document())) {
    throw Refusal("no leasehold sidecar has used the Lease {}", election.name.text());
  }
  return election;
}

Json annotation_patch(const char* key, const Json& value) {
  Json patch;
  patch["metadata"]["annotations"][key] = value;
  return patch;
}

void call_and_await(Cluster& cluster, Election& election, Duration wait,
                    const std::vector<std::string>& awaited) {
  const election::Version called_at = kube::version_of(
      cluster.patch(election.name, annotation_patch(kube::kRollCall, format_time(wall_now()))));
  const Instant deadline = BootClock::now() + kube::time_for_turns(election.entries.size()) + wait;
  const auto has_answered = [&](const std::string& identity) {
    const kube::Entry* entry = election.entry_of(identity);
    return entry != nullptr && entry->seen >= called_at;
  };
  std::this_thread::sleep_for(kShortestRollCall);
  for (Backoff backoff{20ms, 200ms};; std::this_thread::sleep_for(backoff.next())) {
    election.entries = read_entries(cluster, election.name);
    if (std::ranges::all_of(awaited, has_answered) || BootClock::now() >= deadline) break;
  }
  election.lease = read_lease(cluster, election.name.name).lease;
  election.called_at = called_at;
}

void call_roll(Cluster& cluster, Election& election, Duration wait, std::string_view wanted) {
  election.called_at = 0;
  std::vector<std::string> awaited;
  for (const kube::Entry& entry : election.entries) {
    if (election.is_present(entry)) awaited.push_back(entry.identity);
  }
  if (!wanted.empty()) awaited.emplace_back(wanted);
  if (election::is_leasehold(election.lease.holder) && !election.has_older_holder() &&
      election.holder_entry() == nullptr) {
    awaited.push_back(election.holder());
  }
  call_and_await(cluster, election, wait, awaited);
}

std::string advice_on_listing(const Election& election) {
  const auto roster = kube::roster_of(election.name);
  if (!roster) return "The Lease's name is too long for it to have a list of candidates.";
  return fmt::format(
      "An older sidecar never lists itself, and one of this version needs the verb "
      "\"patch\" on the Lease {}.",
      roster->text());
}

}  // namespace leasehold::operating
