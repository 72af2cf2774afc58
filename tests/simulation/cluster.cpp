#include "cluster.hpp"

#include <ranges>

#include "election/polling_habit.hpp"

namespace leasehold::simulation {
namespace {

std::string describe(const std::optional<election::Record>& record) {
  if (!record) return "deleted";
  std::string text = fmt::format("holder={} for {}s", record->holder, record->duration.count());
  if (record->settling > 0s) text += fmt::format(" settling={}s", record->settling.count());
  if (record->paused) text += " paused";
  if (!record->handover_to.empty()) text += " handover-to=" + record->handover_to;
  for (const election::Priority priority : record->priorities)
    text += fmt::format(" +{}", priority);
  if (!record->ride) return text;
  for (const std::string& deputy : record->ride->deputies) text += " deputy=" + deputy;
  return text;
}

}  // namespace

Cluster::Cluster(std::uint64_t seed, std::vector<std::string>* trace)
    : world(seed, trace),
      mixed_durations(random.percent(20)),
      has_client_go(random.percent(10)),
      has_name_pollers(random.percent(12)),
      has_priorities(random.percent(20)),
      minds_readiness(random.percent(15)) {
  store.clock = [this] { return Clocks{}.wall(world.now()); };
  store.shows_authors = random.percent(85);
  constexpr std::array<std::array<Duration, 3>, 4> kTimings{
      {{20s, 15s, 2s}, {15s, 10s, 2s}, {10s, 9s, 3s}, {6s, 3s, 1s}}};
  const auto& [duration, deadline, retry] = kTimings.at(random.below(kTimings.size()));
  timings = {.admission_fence = random.percent(25),
             .lease_duration = duration,
             .renew_deadline = deadline,
             .retry_period = retry};

  if (random.percent(30)) policy_lag = 4 * duration;
  // It needs to see who wrote a record.
  if (store.shows_authors && random.percent(35)) {
    ride_out = duration * (random.percent(50) ? 1 : 12);
    some_do_not_ride = random.percent(20);
  }

  const std::size_t most = random.percent(2) && ride_out == 0s ? 50 : 4 + (ride_out > 0s ? 2 : 0);
  for (std::size_t index = 0, count = 2 + random.below(most - 1); index < count; ++index)
    add_pod(index);
  ledger.on_new_term = [this](const std::string& winner) {
    for (const Pod& pod : pods) pod.check_not_overtaken(winner);
  };
  store.on_change = [this](const election::Seen& seen) {
    if (world.is_tracing())
      world.trace("store", "version {}: {}", seen.version, describe(seen.record));
    if (!healed) strike_at_new_deputy();
    for (Pod& pod : pods) pod.sidecar.on_store_change(seen);
    if (!timings.admission_fence) return;
    world.after(random.any_scale(healed ? 10ms : policy_lag), [this, version = seen.version] {
      store.policy_version = std::max(store.policy_version, version);
    });
  };
}

void Cluster::add_pod(std::size_t index) {
  const std::string name = fmt::format("pod{}", index);
  election::Settings settings = timings;
  if (mixed_durations && random.percent(50)) {
    settings.lease_duration *= 3;
    settings.renew_deadline *= 3;
    settings.retry_period *= 3;
  }
  Habits habits{.attaches = random.percent(50), .keeps_state_dir = random.percent(70)};
  habits.lifeline = habits.attaches && random.percent(60);
  habits.confirms = habits.attaches || random.percent(60);
  habits.is_named = random.percent(50);
  habits.confirms_by_hook = !habits.attaches && !habits.is_named && random.percent(30);
  habits.is_native = random.percent(60);
  if (random.percent(25)) habits.neighbour = Neighbour::Kind::script;
  if (has_name_pollers && random.percent(60)) habits.neighbour = Neighbour::Kind::name_poller;
  habits.poll_period = settings.renew_deadline / 3;
  habits.longest_stop = 3 * settings.lease_duration;

  settings.identity = random.percent(10) ? "twin" : name;
  settings.mode = random.percent(15) ? election::Mode::standby : election::Mode::active;
  settings.manual = habits.attaches || random.percent(30);
  // Only for the first of the pods that come and go under this name, on a Lease that is new.
  settings.assume_new = index == 0 && random.percent(30);
  settings.watches_pod = random.percent(40);
  settings.drain_timeout = settings.renew_deadline;
  settings.standby_delay = timings.lease_duration * 3 / 2;
  settings.heartbeat = random.percent(30) ? settings.renew_deadline : 0s;
  if (has_priorities && settings.mode == election::Mode::active) {
    settings.priority = static_cast<election::Priority>(random.below(7));
    if (random.percent(40)) settings.take_over_after = 2 * settings.lease_duration;
  }
  if (minds_readiness) {
    settings.watches_pod = true;
    settings.unready_timeout = settings.lease_duration;
    habits.ready_only_as_leader = random.percent(30);
  }
  if (!some_do_not_ride || random.percent(70)) {
    settings.ride_out.span = ride_out * (settings.lease_duration / timings.lease_duration);
    settings.node = fmt::format("node{}", random.below(3));
  }
  settings.validate();
  longest_duration = std::max(longest_duration, settings.lease_duration);
  const Duration reach = has_name_pollers ? election::PollingHabit::kLongest : 0s;
  longest_record = std::max<Duration>(
      longest_record,
      settings.duration_to_cover(settings.renew_deadline + reach + settings.ride_out.span));

  // Mostly at the two ends of what the guarantee allows.
  const double spread =
      (World::seconds(settings.lease_duration) / World::seconds(settings.renew_deadline)) - 1;
  const double skew = random.percent(20) ? static_cast<double>(random.below(1000)) / 1000
                                         : static_cast<double>(random.below(2));
  const Clocks clocks{.uptime = random.any_scale(1000h),
                      .rate = 1 + (spread * skew * 0.9999),
                      .wall_offset = random.any_scale(1min),
                      .wall_is_stuck = wall_clock_sticks(15)};
  world.trace(name,
              "identity={} duration={}s rate={:.3f} standby={} manual={} attaches={} lifeline={} "
              "priority={}",
              settings.identity, settings.lease_duration / 1s, clocks.rate,
              settings.mode == election::Mode::standby, settings.manual, habits.attaches,
              habits.lifeline, settings.priority);
  Pod& pod = pods.emplace_back(world, store, ledger, name, settings, clocks, habits);
  pod.sidecar.find_peer = [this](const std::string& address) {
    return &pod_named(address).sidecar;
  };
  pod.may_start = [this] { return may_start(); };
}

void Cluster::spoil_link(Pod& pod, Duration span, const Link& link) {
  pod.sidecar.link = link;
  pod.disturb(world.now() + span + link.longest_delay + link.request_delay + link.reply_delay +
              link.event_delay);
  world.after(span, [this, &pod] {
    if (!healed) pod.sidecar.link = {};
  });
}

void Cluster::spoil_peer_link(Pod& pod, Duration span, const PeerLink& link) {
  if (healed) return;
  pod.sidecar.peer_link = link;
  world.after(span, [this, &pod] {
    if (!healed) pod.sidecar.peer_link = {};
  });
}

// Where durations differ, every candidate has seen the holder's, and only then does a tool renew as
// an elector does. Where nobody can see who writes, it doesn't replay a record and then its
// release.
bool Cluster::tamper(decltype(tools::Tool::apply) apply) {
  const auto& record = store.current().record;
  const bool hides_author =
      !store.shows_authors || (store.is_untracked() && record && !record->holder.empty());
  const bool could_replay = hides_author && store.is_tampered() && apply == tools::write_back;
  const bool could_fool = !durations_differ() && apply == tools::pose_and_renew;
  if (has_client_go || could_replay || could_fool) return false;
  if (durations_differ()) {
    if (!record || tampered_at != Time::min()) return false;
    for (const Pod& pod : pods) {
      const auto& seen = pod.sidecar.newest_seen().record;
      if (!pod.sidecar.running()) continue;
      if (!seen || seen->holder != record->holder || seen->duration < record->duration)
        return false;
    }
  }
  for (Pod& pod : pods) pod.disturb(world.now());
  tampered_at = world.now();
  apply(store, random);
  return true;
}

// Only the first pod is in touch, so nothing but its own memory can keep it waiting.
void Cluster::delete_around_restart(Duration span) {
  for (Pod& pod : pods | std::views::drop(1)) {
    spoil_link(pod, span, kCutOff);
  }
  tamper(tools::delete_lease);
  world.after(random.any_scale(10ms), [this] {
    pods.front().kill_sidecar();
    if (store.current().record) tamper(tools::erase_annotations);
  });
}

// The holder never learns that its write has named another deputy, nor hears from that one again.
void Cluster::strike_at_new_deputy() {
  const auto& history = store.history();
  const auto& record = history.back().record;
  const auto& before = history.at(history.size() - 2).record;
  if (!record || !before || !record->ride || !before->ride || before->ride->deputies.empty())
    return;
  Pod& holder = pod_named(record->ride->address);
  for (const Pod& pod : pods) {
    if (pod.is_deputy_in(*record) && !pod.is_deputy_in(*before) && random.percent(15)) {
      world.trace(holder.sidecar.name, "FAULT: cut off from the API server and {}",
                  pod.sidecar.name);
      spoil_link(holder, 2 * longest_duration,
                 {.lost_requests = 100, .lost_replies = 100, .lost_events = 100});
      spoil_peer_link(holder, 2 * longest_duration, {.cut_from = pod.sidecar.name});
    }
  }
}

bool Cluster::may_start() const {
  return !durations_differ() || !store.is_tampered() || tampered_at < world.now() - longest_record;
}

// Takes a released Lease, and later either releases it or goes on for half as long again as its
// record says.
void Cluster::let_client_go_lead(int renewals) {
  const auto record = store.current().record;
  if (!record || (!record->holder.empty() && record->holder != "client-go")) return;
  const bool is_free = record->holder.empty();
  const WallTime time = Clocks{}.wall(world.now());
  if (!is_free && renewals == 0 && random.percent(50)) {
    ledger.confirm("client-go", Program::app, client_go_token);
    const auto author =
        random.percent(80) ? election::Author::other_elector : election::Author::unknown;
    store.serve(
        {.operation = election::Operation::release, .base = record, .duration = 1s, .time = time},
        author);
    return;
  }
  const auto duration = std::chrono::floor<std::chrono::seconds>(timings.lease_duration);
  if (is_free) client_go_token = record->version + 1;
  store.serve({.operation = is_free ? election::Operation::acquire : election::Operation::renew,
               .base = record,
               .holder = "client-go",
               .duration = duration,
               .time = time},
              election::Author::unknown);
  const double fastest =
      World::seconds(timings.lease_duration) / World::seconds(timings.renew_deadline);
  const Duration overrun = std::chrono::floor<Duration>(duration * std::min(1.55, 2 / fastest));
  ledger.grant("client-go", Program::app, client_go_token, world.now() + overrun);
  if (renewals > 0)
    world.after(timings.retry_period, [this, renewals] { let_client_go_lead(renewals - 1); });
}

Pod& Cluster::pick_victim() {
  const auto& record = store.current().record;
  if (record && random.percent(65)) {
    for (Pod& pod : pods) {
      if (pod.holds(*record)) return pod;
    }
  }
  return pods.at(random.below(pods.size()));
}

Pod* Cluster::leader() {
  const auto found =
      std::ranges::find_if(pods, [](const Pod& pod) { return pod.sidecar.status().leading(); });
  return found == pods.end() ? nullptr : &*found;
}

Pod& Cluster::pod_named(const std::string& name) {
  return *std::ranges::find_if(pods, [&](const Pod& pod) { return pod.sidecar.name == name; });
}

}  // namespace leasehold::simulation
