#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/duration.hpp"
#include "base/text.hpp"
#include "kube/lease.hpp"
#include "operator/overview.hpp"
#include "operator/pods.hpp"
#include "operator/problems.hpp"
#include "operator/terminal.hpp"

namespace leasehold::operating {
namespace {

constexpr Duration kSlowWrite = 2s;

// A user who may read less, or only read, still gets what there is. The note says what is missing.
Election read_what_we_may(Cluster& cluster, const Options& options, std::string& note) {
  Election election = read_lease(cluster, options.lease);
  const char* lack = "The candidates are unknown";
  try {
    election = read_election(cluster, options.lease);
    lack = "No roll call was held, so the candidates are as they last wrote, and may have died";
    // A roll call makes a renewal that is on its way fail. A slow holder has no time for another.
    const Duration took = cluster.time_patch(election.name, annotation_patch(kube::kRollCall, "?"));
    if (took <= std::max(options.wait, kSlowWrite)) {
      call_roll(cluster, election, options.wait);
    } else {
      note = fmt::format("{}: a write takes {}, so one more could cost the leader its term", lack,
                         roughly(took));
    }
  } catch (const kube::ApiError& refusal) {
    if (refusal.status != 403) throw;
    note = fmt::format("{}: {}", lack, refusal.what());
  }
  return election;
}

OrderedJson candidate_json(const Election& election, const kube::Entry& entry) {
  OrderedJson fields;
  fields["identity"] = entry.identity;
  fields["pod"] = entry.pod;
  fields["node"] = entry.node;
  fields["version"] = entry.version;
  fields["mode"] = entry.mode;
  fields["priority"] = entry.priority;
  fields["present"] = election.is_present(entry);
  fields["canLead"] = election.obstacle(entry).empty();
  fields["unready"] = !entry.fit;
  fields["state"] = entry.state;
  fields["reason"] = entry.reason;
  fields["since"] = format_time(entry.since);
  fields["summary"] = entry.summary;
  fields["error"] = entry.error;
  fields["leaseDurationMs"] = entry.lease_duration / 1ms;
  fields["renewDeadlineMs"] = entry.renew_deadline / 1ms;
  fields["retryPeriodMs"] = entry.retry_period / 1ms;
  fields["rideOutMs"] = entry.ride_out / 1ms;
  fields["takeOverAfterMs"] = entry.take_over_after / 1ms;
  return fields;
}

void print_as_json(const Election& election, const std::vector<Problem>& problems,
                   const std::string& note) {
  OrderedJson fields = Overview{election}.to_json();
  fields["paused"] = election.pause_note();
  fields["rollCall"] = election.called_at != 0;
  fields["note"] = note;
  for (const char* list : {"candidates", "history", "problems"})
    fields[list] = OrderedJson::array();
  for (const kube::Entry& entry : election.entries) {
    fields["candidates"].push_back(candidate_json(election, entry));
  }
  for (const auto& [change, time] : election.history()) {
    fields["history"].push_back({{"from", change.from},
                                 {"to", change.to},
                                 {"reason", change.reason},
                                 {"time", format_time(time)}});
  }
  for (const Problem& problem : problems) {
    fields["problems"].push_back({{"code", problem.code}, {"text", problem.text}});
  }
  print_json(fields);
}

std::string ago(WallTime time) {
  return time == WallTime{} ? "" : time_between(time, wall_now()) + " ago";
}

void print_head(const Election& election) {
  const Overview overview{election};
  const kube::Entry* typical = election.holder_entry();
  if (typical == nullptr && !election.entries.empty()) typical = &election.entries.front();
  Table head;
  head.add({"Lease:", election.name.text()});
  head.add({"State:", overview.state});
  head.add({"Holder:", overview.holder});
  head.add({"Changed:",
            ago(overview.since) + (overview.reason.empty() ? "" : " (" + overview.reason + ")")});
  if (!overview.holder.empty()) {
    head.add({"Renewed:", fmt::format("{}, for {}", ago(election.lease.renewed),
                                      format_duration(election.lease.duration))});
  }
  if (typical != nullptr) head.add({"Timings:", timings_of(*typical)});
  head.flush();
}

void print_candidates(const Election& election) {
  if (election.entries.empty()) return;
  print_line("");
  print_line("Candidates:");
  Table table{"  "};
  table.add({"NAME", "NODE", "VERSION", "PRIORITY", "STATE", "SUMMARY"});
  for (const kube::Entry& entry : election.entries) {
    const bool is_present = election.is_present(entry);
    table.add({entry.identity, entry.node, entry.version,
               entry.mode == "standby" ? entry.mode : std::to_string(entry.priority),
               is_present ? entry.state + (entry.fit ? "" : ", unready") : "no answer",
               is_present ? entry.summary : "It last wrote " + ago(entry.written) + "."});
  }
  table.flush();
}

void print_history(const Election& election) {
  const std::vector<kube::Change> history = election.history();
  if (history.empty()) return;
  print_line("");
  print_line("History:");
  Table table{"  "};
  table.add({"WHEN", "FROM", "TO", "REASON"});
  for (const auto& [change, time] : history) {
    table.add({ago(time), change.from, change.to, change.reason});
  }
  table.flush();
}

}  // namespace

void describe(Cluster& cluster, const Options& options) {
  std::string note;
  Election election = read_what_we_may(cluster, options, note);
  const Pods pods{cluster, election.name};
  pods.fill_in_nodes(election);
  const auto problems = problems_of(election, pods.unlisted(election));
  if (options.json) {
    print_as_json(election, problems, note);
    return;
  }
  print_head(election);
  print_candidates(election);
  print_history(election);
  print_line("");
  print_line(problems.empty() ? "Problems: none" : "Problems:");
  for (const Problem& problem : problems) print_line("  - " + problem.text);
  if (note.empty()) return;
  print_line("");
  print_line(note);
}

}  // namespace leasehold::operating
