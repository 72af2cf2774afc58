#include "run.hpp"

#include "faults.hpp"
#include "riding.hpp"
#include "succession.hpp"
#include "wipes.hpp"

namespace leasehold::simulation {
namespace {

constexpr int kFaultyDurations = 8;
// The longest chain: faults that outlast the healing, a slow stop, a quiet spell, a standby's
// delay.
constexpr int kRecoveryDurations = 16;

void inject_faults(Cluster& cluster, Result& result) {
  // Each run has its own few kinds of fault, so that rare pairs meet often.
  std::vector<Fault> kinds = faults(cluster);
  const int dropped = 30 + static_cast<int>(cluster.random.below(60));
  std::erase_if(kinds, [&](const Fault&) { return cluster.random.percent(dropped); });
  if (kinds.empty()) kinds = faults(cluster);

  const Duration pause = cluster.longest_duration / (1U << cluster.random.below(3));
  const Time end = cluster.world.now() + (kFaultyDurations * cluster.longest_duration);
  while (cluster.world.now() < end) {
    cluster.world.run_for(cluster.random.percent(30) ? cluster.random.any_scale(pause)
                                                     : cluster.random.up_to(2 * pause));
    const Fault& fault = kinds.at(cluster.random.below(kinds.size()));
    Pod& victim = cluster.pick_victim();
    const Duration span =
        cluster.random.up_to(cluster.longest_duration * (cluster.random.percent(50) ? 3 : 1));
    cluster.world.trace(victim.sidecar.name, "FAULT: {} ({:.3f}s)", fault.name,
                        World::seconds(span));
    fault.apply(victim, span);
    ++result.faults;
    if (cluster.has_client_go)
      cluster.let_client_go_lead(static_cast<int>(cluster.random.below(5)));
  }
}

// Guarantee 5. In some runs one pod stays broken, and must not keep the others from leading.
void await_recovery(Cluster& cluster, Result& result) {
  cluster.healed = true;
  cluster.store.set_paused(false);
  for (Pod& pod : cluster.pods) {
    pod.sidecar.link = {};
    pod.sidecar.peer_link = {};
    pod.calm_down();
  }
  const bool one_stays_broken = cluster.random.percent(25);
  if (one_stays_broken) {
    Pod& victim = cluster.pick_victim();
    const Duration deadline =
        victim.sidecar.clocks.in_true_time(victim.sidecar.settings.renew_deadline);
    const Duration late = (deadline * 6 / 10) + cluster.random.up_to(deadline / 2);
    const std::array<Link, 3> links{
        {{.lost_write_replies = 100}, {.reply_delay = late}, {.write_reply_delay = late}}};
    victim.sidecar.link = links.at(cluster.random.below(links.size()));
    victim.disturb(Time::max());
    cluster.world.trace(victim.sidecar.name, "stays broken: its replies are lost or late");
  }
  const Time healed_at = cluster.world.now();
  cluster.world.trace("", "HEALED");
  while (cluster.ledger.steady_since(healed_at) < cluster.longest_duration) {
    if (cluster.world.now() >
        healed_at + (kRecoveryDurations * cluster.longest_record) + cluster.longest_duration) {
      throw Violation("no lasting leader within {} lease durations of healing", kRecoveryDurations);
    }
    cluster.world.run_for(cluster.timings.retry_period);
  }
  result.recovery = World::seconds(std::max(cluster.ledger.term_began() - healed_at, Duration{})) /
                    World::seconds(cluster.longest_record);
  if (one_stays_broken) return;
  check_succession(cluster);
  check_riding(cluster);
}

}  // namespace

Result run(std::uint64_t seed, std::vector<std::string>* trace) {
  Result result;
  try {
    Cluster cluster{seed, trace};
    // Or else most faults would fall within the long wait for the first term.
    const bool has_deputies =
        cluster.ride_out > 0s && cluster.random.percent(80) && await_deputies(cluster);
    if (has_deputies && cluster.random.percent(30)) {
      strike_twice(cluster);
    } else {
      inject_faults(cluster, result);
    }
    result.terms = cluster.ledger.terms();
    await_recovery(cluster, result);
  } catch (const Violation& violation) {
    result.violation = violation.what();
  } catch (const election::BrokenInvariant& broken) {
    result.violation = broken.what();
  }
  return result;
}

}  // namespace leasehold::simulation
