#include <algorithm>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/duration.hpp"
#include "base/json_search.hpp"
#include "election/settings.hpp"
#include "kube/lease.hpp"
#include "operator/overview.hpp"
#include "operator/terminal.hpp"

namespace leasehold::operating {
namespace {

constexpr Duration kShortestSilence = 3s;
constexpr Duration kSlowestRenewal = 10s;
constexpr Duration kLookPeriod = 250ms;
constexpr int kWriteAttempts = 5;

// Long enough for a live holder to have renewed three times, or once on a slow API server. Half of
// the duration is as good for every usual choice of timings.
Duration silence_needed(const Election& election) {
  const kube::Entry* entry = election.holder_entry();
  const election::Record& lease = election.lease;
  const Duration stated = lease.ride ? lease.ride->short_duration : lease.duration;
  if (entry == nullptr || entry->retry_period == 0s) return stated / 2;
  const Duration slow_renewal = std::min(entry->renew_deadline / 2, kSlowestRenewal);
  return std::max(3 * entry->retry_period, entry->retry_period + slow_renewal);
}

// From the last renewal to our roll call, by the API server's clock, which shows whole seconds.
Duration silence_so_far(const Election& election) {
  const Json& ours =
      find_in(election.document(), {"metadata", "managedFields"},
              [](const Json& it) { return field(it, {"manager"}) == kOperatorManager; });
  if (election.lease.written == WallTime{}) return 0s;
  return std::clamp<std::chrono::microseconds>(
      time_field(ours, {"time"}) - election.lease.written - 1s, 0s, 24h * 365);
}

void check_unchanged(const Election& now, const election::Record& before) {
  if (now.lease.uid == before.uid && now.lease.spec_digest == before.spec_digest) return;
  if (now.lease.holder == before.holder) {
    throw Refusal(R"({} is still renewing the Lease; use "handover" or "pause" to make it stop)",
                  now.holder());
  }
  throw Refusal("the Lease has changed hands meanwhile, so it was left alone");
}

void check_holder_is_silent(const Election& election) {
  const kube::Entry* entry = election.holder_entry();
  if (entry == nullptr || !election.is_present(*entry)) return;
  throw Refusal(R"({} is alive: it answered the roll call. Use "handover" or "pause" instead)",
                election.holder());
}

// A holder that can't reach the API server leads on for as long as its deputies vouch for it.
void check_deputies(const Election& election) {
  if (!election.lease.ride) return;
  std::vector<std::string> silent;
  for (const std::string& deputy : election.lease.ride->deputies) {
    const std::string name{election::plain_name(deputy)};
    const kube::Entry* entry = election.entry_of(name);
    if (entry == nullptr || !election.is_present(*entry)) {
      silent.push_back(name);
    } else if (entry->hears_holder) {
      throw Refusal("{} is alive: its deputy {} still hears from it, so it is riding out an outage",
                    election.holder(), name);
    }
  }
  if (silent.empty()) return;
  tell(
      fmt::format("Warning: there is no answer from the deputies {} either. If they are only cut "
                  "off from the API server, as {} may be, then it still leads.",
                  in_words(silent), election.holder()));
}

void check_holder_is_dead(Cluster& cluster, const Options& options, Election& election) {
  const election::Record before = election.lease;
  const Instant began = BootClock::now();
  const auto call = [&] {
    call_roll(cluster, election, options.wait);
    check_holder_is_silent(election);
    check_unchanged(election, before);
  };
  call();
  const Instant silent_since = std::min(began, BootClock::now() - silence_so_far(election));
  const Instant until = std::max(began + kShortestSilence, silent_since + silence_needed(election));
  if (const Duration left = until - BootClock::now(); left > 1s) {
    tell(fmt::format("Watching for {} to see whether {} still renews the Lease.", roughly(left),
                     election.holder()));
  }
  while (BootClock::now() < until) {
    std::this_thread::sleep_for(kLookPeriod);
    check_unchanged(read_lease(cluster, options.lease), before);
  }
  // By now they have had time to miss it.
  if (before.ride && !before.ride->deputies.empty()) call();
  check_deputies(election);
}

// What the holder would have written, as the sidecars' own field manager. They believe no other.
void write_release(Cluster& cluster, Election& election) {
  for (int attempt = 0; attempt < kWriteAttempts; ++attempt) {
    const Election latest = read_lease(cluster, election.name.name);
    check_unchanged(latest, election.lease);
    election::Request request{.operation = election::Operation::release};
    request.base = latest.lease;
    request.duration = election::kReleasedDuration;
    request.settling = latest.lease.settling;
    request.priorities = latest.lease.priorities;
    request.transition = {.from = latest.holder(), .reason = "forced"};
    request.time = std::max(wall_now(), latest.lease.renewed + 1us);
    request.deadline = cluster.deadline();
    election::Replied reply = kube::perform(request, election.name, cluster.connection());
    if (reply.outcome == election::Outcome::conflict) continue;
    if (!reply.record) throw Error("{}", reply.error);
    election.lease = std::move(*reply.record);
    return;
  }
  throw Refusal("something keeps changing the Lease, so it was left alone");
}

}  // namespace

void release(Cluster& cluster, const Options& options) {
  Election election = read_election(cluster, options.lease);
  const std::string holder = election.holder();
  if (!holder.empty()) {
    check_holder_is_dead(cluster, options, election);
    const std::string question = fmt::format(
        "{} is silent, but may only be cut off. If its app still runs, two pods will act at once. "
        "Do you know that it is dead, and want to release {}?",
        holder, election.name.text());
    if (!options.yes && !confirm(question)) throw Refusal("the Lease was left alone");
    write_release(cluster, election);
  }
  if (options.json) {
    print_json(Overview{election}.to_json());
  } else if (holder.empty()) {
    print_line(options.lease + " is free already.");
  } else {
    print_line(fmt::format("Released {}, which {} held.", options.lease, holder));
  }
}

}  // namespace leasehold::operating
