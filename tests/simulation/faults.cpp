#include "faults.hpp"

#include "wipes.hpp"

namespace leasehold::simulation {
namespace {

std::vector<Fault> peer_faults(Cluster& cluster) {
  const auto peer_link = [&cluster](const PeerLink& spoilt) {
    return
        [&cluster, spoilt](Pod& pod, Duration span) { cluster.spoil_peer_link(pod, span, spoilt); };
  };
  const auto other = [&cluster] {
    return cluster.pods.at(cluster.random.below(cluster.pods.size())).sidecar.name;
  };
  return {
      {"cut off from peers", peer_link({.lost = 100})},
      {"peers' messages get lost", peer_link({.lost = 30})},
      {"peers' messages are slow", peer_link({.longest_delay = cluster.timings.lease_duration})},
      {"cut off from everything",
       [=, &cluster](Pod& pod, Duration span) {
         cluster.spoil_link(pod, span, kCutOff);
         cluster.spoil_peer_link(pod, span, {.lost = 100});
       }},
      {"cut off from the API server and one peer",
       [=, &cluster](Pod& pod, Duration span) {
         cluster.spoil_link(pod, span, kCutOff);
         cluster.spoil_peer_link(pod, span, {.cut_from = other()});
       }},
      {"only those outside the record reach the API server",
       [&cluster](Pod&, Duration span) { cut_off_insiders(cluster, 2 * span, 100); }},
      {"tools work behind a riding leader's back",
       [&cluster](Pod&, Duration span) { tamper_during_ride(cluster, span); }},
  };
}

}  // namespace

std::vector<Fault> faults(Cluster& cluster) {
  const auto link = [&cluster](Link spoilt) {
    return [&cluster, spoilt](Pod& pod, Duration span) { cluster.spoil_link(pod, span, spoilt); };
  };
  const Duration duration = cluster.timings.lease_duration;
  std::vector<Fault> all{
      {"cut off", link({.lost_requests = 100, .lost_replies = 100, .lost_events = 100})},
      {"requests vanish", link({.lost_requests = 100})},
      {"replies and events vanish", link({.lost_replies = 100, .lost_events = 100})},
      {"writes land unconfirmed", link({.lost_write_replies = 100})},
      {"watch goes silent", link({.lost_events = 100})},
      {"lossy link",
       link({.lost_requests = 30, .lost_replies = 30, .lost_events = 30, .longest_delay = 1s})},
      {"slow link", link({.longest_delay = 2 * duration})},
      {"steady delays",
       [&cluster](Pod& pod, Duration span) {
         const auto some = [&] {
           return cluster.random.up_to(cluster.random.percent(60) ? span / 2 : 0s);
         };
         cluster.spoil_link(
             pod, span, {.request_delay = some(), .reply_delay = some(), .event_delay = some()});
       }},
      {"late replies", link({.lost_write_replies = 30, .reply_delay = duration * 3 / 10})},
      {"stale reads", link({.lost_write_replies = 30, .lost_events = 50, .stale_reads = 80})},
      {"throttled", link({.throttled = 60})},
      {"connections refused", link({.refused = 90})},
      {"API server down",
       [&cluster](Pod&, Duration span) {
         for (Pod& pod : cluster.pods) cluster.spoil_link(pod, span, kCutOff);
       }},
      {"sidecar frozen", [](Pod& pod, Duration span) { pod.freeze_sidecar(span); }},
      {"sidecar killed", [](Pod& pod, Duration) { pod.kill_sidecar(); }},
      {"app frozen", [](Pod& pod, Duration span) { pod.freeze_app(span); }},
      {"app killed",
       [&cluster](Pod& pod, Duration span) { pod.kill_app(cluster.random.any_scale(span)); }},
      {"attachment dropped", [](Pod& pod, Duration) { pod.drop_attachment(); }},
      {"app steps down", [](Pod& pod, Duration) { pod.step_down(); }},
      {"gateway moves",
       [&cluster](Pod& pod, Duration span) {
         pod.set_willing(false);
         cluster.world.after(span, [&pod] { pod.set_willing(true); });
       }},
      {"pod deleted",
       [&cluster](Pod& pod, Duration) { pod.delete_pod(cluster.random.percent(50)); }},
      {"signal before a deletion", [](Pod& pod, Duration) { pod.signal_then_delete(); }},
      {"app exits for good", [](Pod& pod, Duration) { pod.finish_app(); }},
      {"stop from outside", [](Pod& pod, Duration) { pod.stop_from_outside(); }},
      {"Lease deleted around a restart",
       [&cluster](Pod&, Duration span) { cluster.delete_around_restart(span); }},
      {"wall clock jumps or sticks",
       [&cluster](Pod& pod, Duration) {
         pod.sidecar.clocks.wall_offset += cluster.random.up_to(2h) - 1h;
         pod.sidecar.clocks.wall_is_stuck = cluster.wall_clock_sticks(50);
       }},
      {"handover",
       [&cluster](Pod&, Duration) {
         const std::size_t target = cluster.random.below(cluster.pods.size() + 2);
         cluster.store.annotate(target == 0 ? "any" : fmt::format("pod{}", target - 1));
       }},
      {"paused",
       [&cluster](Pod&, Duration span) {
         cluster.store.set_paused(true);
         cluster.world.after(span, [&cluster] { cluster.store.set_paused(false); });
       }},
  };
  if (cluster.minds_readiness) {
    all.push_back({"app is unready", [&cluster](Pod& pod, Duration span) {
                     pod.set_healthy(false);
                     cluster.world.after(span, [&pod] { pod.set_healthy(true); });
                   }});
  }
  if (cluster.ride_out > 0s) std::ranges::copy(peer_faults(cluster), std::back_inserter(all));
  for (const tools::Tool& tool : tools::kAll) {
    all.push_back({tool.name, [&cluster, &tool](Pod&, Duration) { cluster.tamper(tool.apply); }});
  }
  return all;
}

}  // namespace leasehold::simulation
