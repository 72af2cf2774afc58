#include "succession.hpp"

#include <ranges>

namespace leasehold::simulation {
namespace {

using election::Priority;

constexpr int kPatientDurations = 200;

// The highest priority among the followers that are fit to lead.
Priority best_follower(const Cluster& cluster, bool must_take_over = false) {
  Priority best = election::kStandbyPriority;
  for (const Pod& pod : cluster.pods) {
    const election::Status& status = pod.sidecar.status();
    if (status.role.state == election::State::candidate && status.fit &&
        (!must_take_over || pod.sidecar.settings.take_over_after > 0s)) {
      best = std::max(best, status.priority);
    }
  }
  return best;
}

Pod& await_leader(Cluster& cluster, const char* otherwise,
                  const std::function<bool(const Sidecar&)>& is_wanted) {
  const Time deadline = cluster.world.now() + (kPatientDurations * cluster.longest_duration);
  for (; cluster.world.now() < deadline; cluster.world.run_for(cluster.timings.retry_period)) {
    if (Pod* leader = cluster.leader(); leader != nullptr && is_wanted(leader->sidecar))
      return *leader;
  }
  throw Violation("{}", otherwise);
}

Pod& await_next_term(Cluster& cluster, const char* otherwise, election::Token after) {
  return await_leader(cluster, otherwise,
                      [=](const Sidecar& leader) { return leader.status().role.token > after; });
}

const Sidecar& hand_over(Cluster& cluster, const Pod& leader) {
  cluster.world.trace("", "HANDOVER");
  cluster.store.annotate("any");
  return await_next_term(cluster, "nobody leads after a handover",
                         leader.sidecar.status().role.token)
      .sidecar;
}

Pod& await_failback(Cluster& cluster) {
  // An app's late confirmation of its last term can end one that it has yet to hear of.
  for (bool may_be_stopped = true;; may_be_stopped = false) {
    Pod& leader = await_leader(cluster, "a higher pod never takes over", [&](const Sidecar& each) {
      return each.status().fit && each.status().priority >= best_follower(cluster, true);
    });
    const election::Status& status = leader.sidecar.status();
    const election::Token token = status.role.token;
    cluster.world.run_for(kCalmingDurations * cluster.longest_duration);
    if (status.role.token == token) return leader;
    if (!may_be_stopped || status.last_ending != election::Reason::stop_requested) {
      throw Violation("the lead moves for no reason");
    }
  }
}

void check_priorities(Cluster& cluster) {
  const Pod& leader = await_failback(cluster);
  const Priority best = best_follower(cluster);
  const std::vector<Priority> listed = cluster.store.current().record->priorities;
  if (best <= 0) return;
  if (listed.empty() || listed.front() < best)
    throw Violation("priority {} is not announced", best);
  // Behind a pod that has gone, the order rests on clocks that here run at very different rates.
  if (listed.front() > best) return;
  const std::size_t asked_at = cluster.store.history().size();
  hand_over(cluster, leader);
  // It may yet give way to the old leader, if it has to let the Lease settle.
  for (const election::Seen& seen : cluster.store.history() | std::views::drop(asked_at)) {
    if (seen.record->holder.empty() || seen.record->holder == leader.sidecar.settings.holder())
      continue;
    if (seen.record->holder_priority == best) return;
    break;
  }
  throw Violation("the Lease does not go to a pod with priority {}", best);
}

void check_readiness(Cluster& cluster) {
  Pod& sick = await_failback(cluster);
  cluster.world.trace(sick.sidecar.name, "STAYS UNREADY");
  sick.set_healthy(false);
  const bool has_fit_follower = best_follower(cluster) >= 0;
  const Pod& next =
      await_next_term(cluster, "an unready leader keeps the Lease, or nobody takes it",
                      sick.sidecar.status().role.token);
  if (!has_fit_follower || next.sidecar.settings.mode == election::Mode::standby) return;
  if (&next == &sick || &hand_over(cluster, next) == &sick.sidecar) {
    throw Violation("{} wins again while it is unready", sick.sidecar.name);
  }
}

}  // namespace

void check_succession(Cluster& cluster) {
  // The waits that give the order are in each pod's own retry periods. And where nobody can see who
  // writes, a release may be doubted, so that whoever takes the Lease isn't the next to lead.
  if (cluster.mixed_durations || !cluster.store.shows_authors ||
      (!cluster.has_priorities && !cluster.minds_readiness))
    return;
  cluster.world.run_for(kCalmingDurations * cluster.longest_duration);
  if (cluster.has_priorities) check_priorities(cluster);
  if (cluster.minds_readiness) check_readiness(cluster);
}

}  // namespace leasehold::simulation
