#include "riding.hpp"

#include <ranges>

namespace leasehold::simulation {
namespace {

// The holder's wait and then a standby's, with room for a slow stop.
constexpr int kDurationsAfterWipe = 8;
// To a clock that runs twice as fast as theirs, no peer calls steadily.
constexpr double kSteadyRate = 1.9;

bool is_release(const election::Seen& seen) { return seen.record->holder.empty(); }

void lose(Cluster& cluster, Pod& pod) {
  cluster.world.trace(pod.sidecar.name, "LOST");
  pod.sidecar.link = kCutOff;
  pod.sidecar.peer_link = {.lost = 100};
  pod.disturb(Time::max());
}

// In a while, for so long that they no longer count as steady, but not so long as to end the term.
void stall_deputies(Cluster& cluster, const Pod& leader, const election::Record& record) {
  const election::Settings& timings = cluster.timings;
  const Duration deadline = leader.sidecar.clocks.in_true_time(timings.renew_deadline);
  for (Pod& pod : cluster.pods) {
    if (!pod.is_deputy_in(record)) continue;
    cluster.world.after(
        timings.lease_duration,
        [&pod, span = deadline - (2 * timings.retry_period) - 100ms] { pod.freeze_sidecar(span); });
  }
}

void ride_out_an_outage(Cluster& cluster, Pod& leader, const election::Record& record) {
  if (leader.sidecar.clocks.rate > kSteadyRate) return;
  const election::Status& status = leader.sidecar.status();
  const election::Token token = status.role.token;
  const Duration span = leader.sidecar.clocks.in_true_time(leader.sidecar.settings.ride_out.span);
  cluster.world.trace("", "OUTAGE");
  for (Pod& pod : cluster.pods) {
    pod.sidecar.link = kCutOff;
    pod.disturb(cluster.world.now() + span);
  }
  if (span > 2 * cluster.longest_duration && !cluster.mixed_durations)
    stall_deputies(cluster, leader, record);
  cluster.world.run_for(cluster.random.percent(50) ? span : cluster.random.up_to(span));
  for (Pod& pod : cluster.pods) pod.sidecar.link = {};
  cluster.world.run_for(cluster.longest_duration);
  if (status.role.token != token && status.last_ending == election::Reason::renew_failed) {
    throw Violation("{} does not ride out an outage", leader.sidecar.name);
  }
}

// Until the next term. False if the Lease is released instead, to pods that can't tell by whom.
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

// Its pod counts as undisturbed, so no other may lead while its attached app is stopping.
void drain_while_cut_off(Cluster& cluster, Pod& leader, const election::Record& record) {
  const Duration patience =
      (2 * record.ride->short_duration) + (4 * leader.sidecar.settings.lease_duration);
  if (leader.sidecar.clocks.rate > kSteadyRate ||
      leader.sidecar.settings.ride_out.span < 2 * patience)
    return;
  cluster.world.trace(leader.sidecar.name, "DRAINS while cut off");
  leader.sidecar.link = kCutOff;
  leader.sidecar.feed(election::Stopping{});
  cluster.world.run_for(patience);
  if (leader.holds(*cluster.store.current().record))
    throw Violation("{} holds its deputies back after its app has stopped", leader.sidecar.name);
}

void lose_the_leader(Cluster& cluster, Pod& leader, const election::Record& record) {
  lose(cluster, leader);
  cluster.world.run_for(record.ride->short_duration + cluster.longest_duration);
  if (leader.holds(*cluster.store.current().record)) {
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
  using Check = void (*)(Cluster&, Pod&, const election::Record&);
  const std::array<Check, 4> checks{ride_out_an_outage, wipe_the_lease, drain_while_cut_off,
                                    lose_the_leader};
  const Check check = checks.at(cluster.random.below(checks.size()));
  check(cluster, *leader, *record);
}

}  // namespace leasehold::simulation
