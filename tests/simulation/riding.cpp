#include "riding.hpp"

#include <ranges>

namespace leasehold::simulation {
namespace {

// The holder's wait and then a standby's, with room for a slow stop.
constexpr int kDurationsAfterWipe = 8;

bool is_release(const election::Seen& seen) { return seen.record->holder.empty(); }

void lose(Cluster& cluster, Pod& pod) {
  cluster.world.trace(pod.sidecar.name, "LOST");
  pod.sidecar.link = kCutOff;
  pod.sidecar.peer_link = {.lost = 100};
  pod.disturb(Time::max());
}

void ride_out_an_outage(Cluster& cluster, Pod& leader, const election::Record& /*record*/) {
  // To a clock that runs twice as fast as theirs, no peer calls steadily.
  if (leader.sidecar.clocks.rate > 1.9) return;
  const election::Status& status = leader.sidecar.status();
  const election::Token token = status.role.token;
  const Duration span = leader.sidecar.clocks.in_true_time(cluster.ride_out);
  cluster.world.trace("", "OUTAGE");
  for (Pod& pod : cluster.pods) {
    pod.sidecar.link = kCutOff;
    pod.disturb(cluster.world.now() + span);
  }
  cluster.world.run_for(cluster.random.percent(50) ? span : cluster.random.up_to(span));
  for (Pod& pod : cluster.pods) pod.sidecar.link = {};
  cluster.world.run_for(cluster.longest_duration);
  if (status.role.token != token && status.last_ending == election::Reason::renew_failed) {
    throw Violation("{} does not ride out an outage", leader.sidecar.name);
  }
}

// False if it is over only in that the Lease was released, and nobody can tell by whom.
bool await_short_wait(Cluster& cluster, Duration short_duration, bool are_watches_silent) {
  const int terms = cluster.ledger.terms();
  const Time deadline =
      cluster.world.now() + short_duration + (kDurationsAfterWipe * cluster.longest_duration);
  const auto& history = cluster.store.history();
  const std::size_t began_at = history.size();
  while (cluster.ledger.terms() == terms) {
    if (are_watches_silent && std::ranges::any_of(history | std::views::drop(began_at), is_release))
      return false;
    if (cluster.world.now() > deadline)
      throw Violation("a wipe that the holder or a deputy saw costs the long wait");
    cluster.world.run_for(cluster.timings.retry_period);
  }
  return true;
}

void wipe_the_lease(Cluster& cluster, Pod& leader, const election::Record& record) {
  // A pod without --ride-out may be the first to take it, and goes by the stated duration.
  if (cluster.some_do_not_ride) return;
  // A pod may still be waiting out what an earlier tool did.
  if (cluster.tampered_at > cluster.world.now() - (2 * cluster.longest_record)) return;
  Random& random = cluster.random;
  // The holder needs no watch to know that nobody else has led. A deputy does.
  const bool is_holder_lost = random.percent(40);
  const bool are_watches_silent = !is_holder_lost && random.percent(40);
  for (Pod& pod : cluster.pods)
    pod.sidecar.link = {.lost_events = are_watches_silent ? 100 : 0, .reorders_events = false};
  cluster.world.run_for(cluster.timings.retry_period);
  if (cluster.leader() != &leader) return;
  const election::Record last = *cluster.store.current().record;
  for (Pod& pod : cluster.pods) {
    if (is_holder_lost ? pod.holds(last) : pod.is_deputy_in(last) && random.percent(50))
      lose(cluster, pod);
  }

  cluster.world.trace("", "WIPE");
  if (!cluster.tamper(random.percent(50) ? tools::delete_lease : tools::blank)) return;
  if (!await_short_wait(cluster, record.ride->short_duration, are_watches_silent)) return;
  // The next leader must not pay for it either.
  cluster.store.annotate("any");
  await_short_wait(cluster, record.ride->short_duration, are_watches_silent);
}

void lose_the_leader(Cluster& cluster, Pod& leader, const election::Record& record) {
  lose(cluster, leader);
  cluster.world.run_for(record.ride->short_duration + cluster.longest_duration);
  if (cluster.store.current().record->holder == record.holder) {
    throw Violation("the deputies of a lost leader leave everyone to wait the long duration");
  }
}

}  // namespace

void check_riding(Cluster& cluster) {
  if (cluster.ride_out == 0s) return;
  cluster.world.run_for(kCalmingDurations * cluster.longest_duration);
  Pod* leader = cluster.leader();
  const auto record = cluster.store.current().record;
  if (leader == nullptr || !record->ride || record->ride->deputies.empty()) return;
  const std::array checks{ride_out_an_outage, wipe_the_lease, lose_the_leader};
  checks.at(cluster.random.below(checks.size()))(cluster, *leader, *record);
}

}  // namespace leasehold::simulation
