#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/duration.hpp"
#include "base/text.hpp"
#include "kube/lease.hpp"
#include "operator/lease_feed.hpp"
#include "operator/overview.hpp"
#include "operator/pods.hpp"
#include "operator/progress.hpp"
#include "operator/terminal.hpp"

namespace leasehold::operating {
namespace {

// An older sidecar takes a released Lease at once.
constexpr Duration kTimeToShowItself = 500ms;
// A candidate takes a free Lease at once, unless it is yielding to one of a higher priority.
constexpr Duration kTimeToResume = 10s;

void annotate_pause(Cluster& cluster, Election& election, const Json& value) {
  election.lease = kube::decode_lease(
      cluster.patch(election.name, annotation_patch(kube::kPaused, value)), election.name);
}

bool is_released(const election::Record& lease) {
  return lease.holder.empty() && lease.duration == election::kReleasedDuration &&
         lease.settling == 0s;
}

// For how long a pod may still lead if the Lease stays as it is. A tool may have emptied it.
Duration longest_term(const Election& election) {
  Duration longest = std::max(election.lease.duration, election.lease.settling);
  if (!election.lease.holder.empty()) return longest;
  for (const kube::Entry& entry : election.entries)
    longest = std::max(longest, entry.lease_duration);
  return longest;
}

void check_pause_is_obeyed(const Election& election) {
  const std::string holder = election.holder();
  if (!election.lease.paused) throw Refusal("somebody has resumed the election");
  if (election.has_foreign_holder() || election.has_older_holder()) {
    throw Refusal(
        "{} holds the Lease and ignores the pause, because it {}. The pause stands for the "
        "others; stop that pod, or resume",
        holder, election.has_foreign_holder() ? "is not leasehold" : "runs an older sidecar");
  }
}

// Until the holder has released the Lease or let it expire, and nobody else has taken it.
void await_drain(Cluster& cluster, const Options& options, LeaseFeed& feed, Election& election) {
  const Instant deadline = BootClock::now() + options.timeout;
  Progress progress{cluster, options};
  Instant changed_at = BootClock::now();
  while (true) {
    check_pause_is_obeyed(election);
    const bool is_over = is_released(election.lease);
    const Instant quiet_at = changed_at + (is_over ? kTimeToShowItself : longest_term(election));
    const Instant wake_at = is_over ? quiet_at : std::min({quiet_at, deadline, progress.due_at()});
    if (auto next = feed.next(election.lease.version, wake_at)) {
      if (next->lease.spec_digest != election.lease.spec_digest) changed_at = next->seen_at;
      election.lease = std::move(next->lease);
    } else if (BootClock::now() >= quiet_at) {
      // A watch that is silent may be dead.
      const election::Record latest = read_lease(cluster, options.lease).lease;
      const bool is_quiet = latest.spec_digest == election.lease.spec_digest;
      election.lease = latest;
      if (is_quiet) return;
      changed_at = BootClock::now();
    }
    if (is_released(election.lease)) continue;
    if (BootClock::now() >= deadline) {
      throw Refusal("timed out after {}: {} may still be at work. The pause stands",
                    format_duration(options.timeout),
                    election.lease.holder.empty() ? "an earlier leader" : election.holder());
    }
    progress.report_if_due();
  }
}

void print_outcome(const Election& election, const Options& options, const std::string& sentence) {
  if (options.json) {
    print_json(Overview{election}.to_json());
  } else {
    print_line(sentence);
  }
}

}  // namespace

void pause(Cluster& cluster, const Options& options) {
  Election election = read_election(cluster, options.lease);
  call_roll(cluster, election, options.wait);
  if (const auto unlisted = Pods{cluster, election.name}.unlisted(election); !unlisted.empty()) {
    tell(
        fmt::format("Warning: {} may take part without being on the list of candidates. An older "
                    "sidecar or client-go would ignore the pause, and lead.",
                    in_words(unlisted)));
  }
  LeaseFeed& feed = LeaseFeed::open(cluster, election.name);
  std::string note{trim(options.reason)};
  if (note.empty()) note = election.pause_note();
  if (note.empty()) note = "since " + format_time(wall_now());
  annotate_pause(cluster, election, note);
  if (!election.lease.holder.empty()) tell(fmt::format("Asked {} to stop.", election.holder()));
  await_drain(cluster, options, feed, election);
  print_outcome(election, options,
                fmt::format("{} is paused. Nobody leads until you resume it.", options.lease));
}

void resume(Cluster& cluster, const Options& options) {
  Election election = read_election(cluster, options.lease);
  if (!election.lease.paused) {
    print_outcome(election, options, options.lease + " is not paused.");
    return;
  }
  LeaseFeed& feed = LeaseFeed::open(cluster, election.name);
  annotate_pause(cluster, election, nullptr);
  const Instant deadline = BootClock::now() + kTimeToResume;
  while (election.lease.holder.empty()) {
    auto next = feed.next(election.lease.version, deadline);
    if (!next) break;
    election.lease = std::move(next->lease);
  }
  print_outcome(election, options,
                fmt::format("{} is resumed. {} the Lease.", options.lease,
                            election.lease.holder.empty() ? "No pod has yet taken"
                                                          : election.holder() + " holds"));
}

}  // namespace leasehold::operating
