#include "operator/problems.hpp"

#include <fmt/ranges.h>

#include <map>

#include "base/duration.hpp"
#include "base/text.hpp"
#include "operator/terminal.hpp"

namespace leasehold::operating {
namespace {

using election::State;
using Problems = std::vector<Problem>;

// Why nobody leads, if that is so.
void check_leader(const Election& election, Problems& found) {
  const election::Record& lease = election.lease;
  const std::string holder = election.holder();
  const kube::Entry* entry = election.holder_entry();
  const bool has_answered = entry != nullptr && election.is_present(*entry);
  if (lease.paused) {
    found.push_back({"paused", fmt::format("The election is paused ({}). Nobody is to lead until "
                                           "you resume it.",
                                           election.pause_note())});
  }
  if (holder.empty()) {
    if (lease.paused) return;
    found.push_back({"no_leader", "Nobody leads: the Lease is free, and no pod has taken it."});
  } else if (election.has_expired()) {
    found.push_back({"no_leader", fmt::format("Nobody leads: {} last renewed the Lease {} ago, and "
                                              "no other pod has taken it.",
                                              holder, roughly(election.time_since_renewal()))});
  } else if (lease.settling > 0s) {
    found.push_back(
        {"settling", fmt::format("Nobody leads yet: the Lease is new or was rewritten, so {} waits "
                                 "another {} for any earlier term to run out.",
                                 holder, format_duration(lease.settling))});
  } else if (has_answered && entry->is(State::draining)) {
    const WallTime now = election.called_at != 0 ? entry->written : wall_now();
    found.push_back(
        {"draining",
         fmt::format("Nobody leads: {} has been draining for {} ({}). It says: {}", holder,
                     time_between(entry->since, now), entry->reason, entry->summary)});
  } else if (has_answered && election.called_at != 0 && !entry->is(State::leader)) {
    found.push_back(
        {"no_leader", fmt::format("Nobody leads, though {} holds the Lease. It says: {}", holder,
                                  entry->summary)});
  }
}

void check_holder(const Election& election, Problems& found) {
  const std::string holder = election.holder();
  if (holder.empty()) return;
  const kube::Entry* entry = election.entry_of(holder);
  if (election.has_foreign_holder()) {
    found.push_back(
        {"foreign_holder", fmt::format("The holder, {}, is not a leasehold sidecar. It ignores a "
                                       "handover and a pause.",
                                       holder)});
  } else if (election.has_older_holder()) {
    found.push_back({"older_holder", fmt::format("The holder, {}, runs an older sidecar. It obeys "
                                                 "a handover, but ignores a pause and priorities.",
                                                 holder)});
  } else if (entry == nullptr) {
    found.push_back({"unlisted", fmt::format("The holder, {}, is not on the list of candidates. {}",
                                             holder, advice_on_listing(election))});
  } else if (entry != election.holder_entry() || !election.is_present(*entry)) {
    found.push_back(
        {"silent_holder",
         fmt::format("The process that holds the Lease as {} did not answer the roll call. It last "
                     "renewed {} ago, for {}. If it is dead, \"release --force\" ends the wait.",
                     holder, roughly(election.time_since_renewal()),
                     format_duration(election.lease.duration))});
  }
  if (const std::string& target = election.lease.handover_to; !target.empty()) {
    found.push_back({"handover_pending",
                     fmt::format("A handover to {} has been asked for, and has not finished.",
                                 excerpt(target))});
  }
}

void check_candidates(const Election& election, Problems& found) {
  if (!election.entries.empty() && election.successors().empty()) {
    found.push_back({"no_successor", "No listed pod could take over."});
  }
  std::vector<std::string> silent;
  for (const kube::Entry& entry : election.entries) {
    if (!election.is_present(entry)) {
      if (entry.identity != election.holder()) silent.push_back(entry.identity);
    } else if (!entry.error.empty()) {
      found.push_back({"error", fmt::format("{} has an error: {}", entry.identity, entry.error)});
    }
  }
  if (silent.empty()) return;
  found.push_back({"no_answer", fmt::format("{} did not answer the roll call, and may be dead or "
                                            "cut off from the API server.",
                                            in_words(silent))});
}

void check_agreement(const Election& election, const char* code, const char* what,
                     std::string (*value_of)(const kube::Entry&), Problems& found) {
  std::map<std::string, std::vector<std::string>> pods_by_value;
  for (const kube::Entry& entry : election.entries) {
    if (election.is_present(entry)) pods_by_value[value_of(entry)].push_back(entry.identity);
  }
  if (pods_by_value.size() < 2) return;
  std::vector<std::string> groups;
  groups.reserve(pods_by_value.size());
  for (const auto& [value, pods] : pods_by_value) {
    groups.push_back(fmt::format("{} on {}", value, in_words(pods)));
  }
  found.push_back({code, fmt::format("The pods have different {}, as is normal only during a "
                                     "rollout: {}.",
                                     what, fmt::join(groups, "; "))});
}

}  // namespace

std::string timings_of(const kube::Entry& entry) {
  std::string text =
      fmt::format("lease duration {}, renew deadline {}, retry period {}",
                  format_duration(entry.lease_duration), format_duration(entry.renew_deadline),
                  format_duration(entry.retry_period));
  if (entry.ride_out > 0s) text += ", ride-out " + format_duration(entry.ride_out);
  return text;
}

Problems problems_of(const Election& election, const std::vector<std::string>& unlisted) {
  Problems found;
  check_leader(election, found);
  check_holder(election, found);
  check_candidates(election, found);
  check_agreement(election, "mixed_timings", "timings", timings_of, found);
  check_agreement(
      election, "mixed_versions", "versions", [](const kube::Entry& each) { return each.version; },
      found);
  if (!unlisted.empty()) {
    found.push_back({"unlisted", fmt::format("{} may take part without being on the list of "
                                             "candidates. {}",
                                             in_words(unlisted), advice_on_listing(election))});
  }
  return found;
}

}  // namespace leasehold::operating
