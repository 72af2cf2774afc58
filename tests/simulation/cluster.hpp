#pragma once

#include <deque>

#include "pod.hpp"
#include "tools.hpp"

namespace leasehold::simulation {

// By then, the faults that outlast the healing are over.
inline constexpr int kCalmingDurations = 8;

// The pods, the Lease and the clocks of one run, all chosen by its seed, and what can be done to
// them.
struct Cluster {
  Cluster(std::uint64_t seed, std::vector<std::string>* trace);

  void spoil_link(Pod& pod, Duration span, const Link& link);
  void spoil_peer_link(Pod& pod, Duration span, const PeerLink& link);
  // False if that would go beyond the stated limits.
  bool tamper(decltype(tools::Tool::apply) apply);
  void delete_around_restart(Duration span);
  void let_client_go_lead(int renewals);
  Pod& pick_victim();
  Pod* leader();
  // Where nobody can see who writes, only its times tell a release from an earlier process's.
  bool wall_clock_sticks(int chance) { return store.shows_authors && random.percent(chance); }

  World world;
  Random& random = world.random;
  Store store;
  Ledger ledger{world};
  std::deque<Pod> pods;
  election::Settings timings;
  Duration longest_duration{};
  bool mixed_durations;
  bool has_client_go;
  bool has_name_pollers;
  bool has_priorities;
  bool minds_readiness;
  Duration policy_lag = 1s;
  Duration ride_out{};
  bool some_do_not_ride = false;
  Duration longest_record{};
  bool healed = false;
  Time tampered_at = Time::min();
  election::Token client_go_token = 0;

 private:
  void add_pod(std::size_t index);
  void strike_at_new_deputy();
  Pod& pod_named(const std::string& name);
  [[nodiscard]] bool durations_differ() const {
    return mixed_durations || has_name_pollers || some_do_not_ride;
  }
  [[nodiscard]] bool may_start() const;
};

}  // namespace leasehold::simulation
