#include "wipes.hpp"

namespace leasehold::simulation {
namespace {

const tools::Tool& pick_tool(Random& random) {
  return tools::kAll.at(random.below(tools::kAll.size()));
}

void strike(Cluster& cluster, const tools::Tool& tool) {
  if (cluster.tamper(tool.apply)) cluster.world.trace("", "FAULT: {}", tool.name);
}

// Within `span`, unless the cluster has healed by then.
void soon(Cluster& cluster, Duration span, const std::function<void()>& action) {
  Random& random = cluster.random;
  cluster.world.after(random.percent(50) ? random.any_scale(span) : random.up_to(span),
                      [&cluster, action] {
                        if (!cluster.healed) action();
                      });
}

void trouble_outsiders(Cluster& cluster, Duration span, Duration ride) {
  Random& random = cluster.random;
  for (std::size_t left = random.below(3); left > 0; --left)
    soon(cluster, span, [&cluster] { strike(cluster, pick_tool(cluster.random)); });
  for (Pod& pod : cluster.pods) {
    if (pod.sidecar.link.lost_requests == 100) continue;
    if (random.percent(30)) soon(cluster, span, [&pod] { pod.kill_sidecar(); });
    if (random.percent(30)) cluster.spoil_link(pod, ride, {.lost_events = 100});
  }
}

// Sometimes only until it has taken the Lease, which is then all that new pods find.
void wake(Cluster& cluster, Sidecar& sleeper) {
  sleeper.link = {};
  if (cluster.random.percent(50)) sleeper.open_watch();
  if (cluster.random.percent(60)) return;
  const std::size_t changes = cluster.store.history().size();
  const Time deadline = cluster.world.now() + cluster.longest_duration;
  while (cluster.store.history().size() == changes && cluster.world.now() < deadline)
    cluster.world.run_for(cluster.timings.retry_period / 4);
  sleeper.link = kCutOff;
  if (cluster.random.percent(30)) strike(cluster, {"annotations erased", tools::erase_annotations});
  for (Pod& pod : cluster.pods) {
    if (pod.sidecar.link.lost_requests == 0) pod.delete_pod(true);
  }
}

}  // namespace

bool await_deputies(Cluster& cluster) {
  const Time deadline =
      cluster.world.now() + cluster.longest_record + (4 * cluster.longest_duration);
  for (; cluster.world.now() < deadline; cluster.world.run_for(cluster.timings.retry_period)) {
    const Pod* leader = cluster.leader();
    if (leader != nullptr && !leader->sidecar.status().ride.deputies.empty()) return true;
  }
  return false;
}

bool cut_off_insiders(Cluster& cluster, Duration span, int chance) {
  const auto record = cluster.store.current().record;
  if (!record || !record->ride || record->ride->deputies.empty()) return false;
  for (Pod& pod : cluster.pods) {
    if (pod.holds(*record) || (pod.is_deputy_in(*record) && cluster.random.percent(chance))) {
      cluster.spoil_link(pod, span, kCutOff);
    }
  }
  return true;
}

void tamper_during_ride(Cluster& cluster, Duration span) {
  const Duration ride = 2 * (span + cluster.longest_duration);
  if (!cut_off_insiders(cluster, ride, 80)) return;
  soon(cluster, span, [&cluster] { strike(cluster, pick_tool(cluster.random)); });
  trouble_outsiders(cluster, span, ride);
}

void strike_twice(Cluster& cluster) {
  Random& random = cluster.random;
  const tools::Tool& tool = random.percent(30) ? tools::kAll.front() : pick_tool(random);
  Pod& sleeper = cluster.pick_victim();
  if (random.percent(70)) {
    sleeper.sidecar.peer_link = {.lost = 100};
    sleeper.disturb(Time::max());
    strike(cluster, tool);
    sleeper.sidecar.link = kCutOff;
    cluster.world.run_for(cluster.longest_duration);
    await_deputies(cluster);
  }
  if (!cut_off_insiders(cluster, cluster.longest_record, 100)) return;
  strike(cluster, tool);
  if (sleeper.sidecar.peer_link.lost == 100) wake(cluster, sleeper.sidecar);
  if (random.percent(50))
    trouble_outsiders(cluster, 3 * cluster.longest_duration, cluster.longest_record);
  cluster.world.run_for(cluster.longest_record);
}

}  // namespace leasehold::simulation
