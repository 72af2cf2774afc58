#include "run.hpp"

#include <deque>
#include <ranges>

#include "election/polling_habit.hpp"
#include "pod.hpp"
#include "tools.hpp"

namespace leasehold::simulation {
namespace {

constexpr int kFaultyDurations = 8;
// The longest chain: faults that outlast the healing, a slow stop, a quiet spell, a standby's
// delay.
constexpr int kRecoveryDurations = 16;

std::string describe(const std::optional<election::Record>& record) {
  if (!record) return "deleted";
  std::string text = fmt::format("holder={} for {}s", record->holder, record->duration.count());
  if (record->settling > 0s) text += fmt::format(" settling={}s", record->settling.count());
  if (!record->ride) return text;
  for (const std::string& deputy : record->ride->deputies) text += " deputy=" + deputy;
  return text;
}

class Run {
 public:
  Run(std::uint64_t seed, std::vector<std::string>* trace);
  void inject_faults(Result& result);
  void await_recovery(Result& result);

 private:
  struct Fault {
    const char* name;
    std::function<void(Pod&, Duration span)> apply;
  };

  void add_pod(std::size_t index);
  std::vector<Fault> faults();
  std::vector<Fault> peer_faults();
  void spoil_peer_link(Pod& pod, Duration span, const PeerLink& link);
  void lose_the_leader();
  void spoil_link(Pod& pod, Duration span, const Link& link);
  void tamper(decltype(tools::Tool::apply) apply);
  void delete_around_restart(Duration span);
  [[nodiscard]] bool durations_differ() const {
    return mixed_durations_ || has_name_pollers_ || some_do_not_ride_;
  }
  [[nodiscard]] bool may_start() const;
  void let_client_go_lead(int renewals);
  Pod& pick_victim();
  // Where nobody can see who writes, only its times tell a release from an earlier process's.
  bool wall_clock_sticks(int chance) { return store_.shows_authors && random_.percent(chance); }

  World world_;
  Random& random_ = world_.random;
  Store store_;
  Ledger ledger_{world_};
  std::deque<Pod> pods_;
  election::Settings timings_;
  Duration longest_duration_{};
  bool mixed_durations_;
  bool has_client_go_;
  bool has_name_pollers_;
  Duration ride_out_{};
  bool some_do_not_ride_ = false;
  Duration longest_record_{};
  bool healed_ = false;
  Time tampered_at_ = Time::min();
  election::Token client_go_token_ = 0;
};

Run::Run(std::uint64_t seed, std::vector<std::string>* trace)
    : world_(seed, trace),
      mixed_durations_(random_.percent(20)),
      has_client_go_(random_.percent(10)),
      has_name_pollers_(random_.percent(12)) {
  store_.clock = [this] { return Clocks{}.wall(world_.now()); };
  store_.shows_authors = random_.percent(85);
  constexpr std::array<std::array<Duration, 3>, 4> kTimings{
      {{20s, 15s, 2s}, {15s, 10s, 2s}, {10s, 9s, 3s}, {6s, 3s, 1s}}};
  const auto& [duration, deadline, retry] = kTimings.at(random_.below(kTimings.size()));
  timings_ = {.admission_fence = random_.percent(25),
              .lease_duration = duration,
              .renew_deadline = deadline,
              .retry_period = retry};

  // It needs to see who wrote a record.
  if (store_.shows_authors && random_.percent(35)) {
    ride_out_ = duration * (random_.percent(50) ? 1 : 12);
    some_do_not_ride_ = random_.percent(20);
  }

  const std::size_t most =
      random_.percent(2) && ride_out_ == 0s ? 50 : 4 + (ride_out_ > 0s ? 1 : 0);
  for (std::size_t index = 0, count = 2 + random_.below(most - 1); index < count; ++index)
    add_pod(index);
  ledger_.on_new_term = [this](const std::string& winner) {
    for (const Pod& pod : pods_) pod.check_not_overtaken(winner);
  };
  store_.on_change = [this](const election::Seen& seen) {
    if (world_.is_tracing())
      world_.trace("store", "version {}: {}", seen.version, describe(seen.record));
    for (Pod& pod : pods_) pod.sidecar.on_store_change(seen);
    if (!timings_.admission_fence) return;
    world_.after(random_.any_scale(healed_ ? 10ms : 1s), [this, version = seen.version] {
      store_.policy_version = std::max(store_.policy_version, version);
    });
  };
}

void Run::add_pod(std::size_t index) {
  const std::string name = fmt::format("pod{}", index);
  election::Settings settings = timings_;
  if (mixed_durations_ && random_.percent(50)) {
    settings.lease_duration *= 3;
    settings.renew_deadline *= 3;
    settings.retry_period *= 3;
  }
  Habits habits{.attaches = random_.percent(50), .keeps_state_dir = random_.percent(70)};
  habits.lifeline = habits.attaches && random_.percent(60);
  habits.confirms = habits.attaches || random_.percent(60);
  habits.is_named = random_.percent(50);
  habits.confirms_by_hook = !habits.attaches && !habits.is_named && random_.percent(30);
  habits.is_native = random_.percent(60);
  if (random_.percent(25)) habits.neighbour = Neighbour::Kind::script;
  if (has_name_pollers_ && random_.percent(60)) habits.neighbour = Neighbour::Kind::name_poller;
  habits.poll_period = settings.renew_deadline / 3;
  habits.longest_stop = 3 * settings.lease_duration;

  settings.identity = random_.percent(10) ? "twin" : name;
  settings.mode = random_.percent(15) ? election::Mode::standby : election::Mode::active;
  settings.manual = habits.attaches || random_.percent(30);
  // Only for the first of the pods that come and go under this name, on a Lease that is new.
  settings.assume_new = index == 0 && random_.percent(30);
  settings.watches_pod = random_.percent(40);
  settings.drain_timeout = settings.renew_deadline;
  settings.standby_delay = timings_.lease_duration * 3 / 2;
  settings.heartbeat = random_.percent(30) ? settings.renew_deadline : 0s;
  if (!some_do_not_ride_ || random_.percent(70)) {
    settings.ride_out = {.span = ride_out_, .node = fmt::format("node{}", random_.below(3))};
  }
  settings.validate();
  longest_duration_ = std::max(longest_duration_, settings.lease_duration);
  const Duration reach = has_name_pollers_ ? election::PollingHabit::kLongest : 0s;
  longest_record_ = std::max<Duration>(
      longest_record_, settings.duration_to_cover(settings.renew_deadline + reach + ride_out_));

  // Mostly at the two ends of what the guarantee allows.
  const double spread =
      (World::seconds(settings.lease_duration) / World::seconds(settings.renew_deadline)) - 1;
  const double skew = random_.percent(20) ? static_cast<double>(random_.below(1000)) / 1000
                                          : static_cast<double>(random_.below(2));
  const Clocks clocks{.uptime = random_.any_scale(1000h),
                      .rate = 1 + (spread * skew * 0.9999),
                      .wall_offset = random_.any_scale(1min),
                      .wall_is_stuck = wall_clock_sticks(15)};
  world_.trace(
      name, "identity={} duration={}s rate={:.3f} standby={} manual={} attaches={} lifeline={}",
      settings.identity, settings.lease_duration / 1s, clocks.rate,
      settings.mode == election::Mode::standby, settings.manual, habits.attaches, habits.lifeline);
  Pod& pod = pods_.emplace_back(world_, store_, ledger_, name, settings, clocks, habits);
  pod.sidecar.find_peer = [this](const std::string& address) {
    const auto name_of_pod = [](const Pod& each) { return each.sidecar.name; };
    return &std::ranges::find(pods_, address, name_of_pod)->sidecar;
  };
  pod.may_start = [this] { return may_start(); };
}

std::vector<Run::Fault> Run::faults() {
  const auto link = [this](Link spoilt) {
    return [this, spoilt](Pod& pod, Duration span) { spoil_link(pod, span, spoilt); };
  };
  const Duration duration = timings_.lease_duration;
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
       [this](Pod& pod, Duration span) {
         const auto some = [&] { return random_.up_to(random_.percent(60) ? span / 2 : 0s); };
         spoil_link(pod, span,
                    {.request_delay = some(), .reply_delay = some(), .event_delay = some()});
       }},
      {"late replies", link({.lost_write_replies = 30, .reply_delay = duration * 3 / 10})},
      {"stale reads", link({.lost_write_replies = 30, .lost_events = 50, .stale_reads = 80})},
      {"throttled", link({.throttled = 60})},
      {"connections refused", link({.refused = 90})},
      {"API server down",
       [this](Pod&, Duration span) {
         for (Pod& pod : pods_) spoil_link(pod, span, {.lost_requests = 100, .lost_events = 100});
       }},
      {"sidecar frozen", [](Pod& pod, Duration span) { pod.freeze_sidecar(span); }},
      {"sidecar killed", [](Pod& pod, Duration) { pod.kill_sidecar(); }},
      {"app frozen", [](Pod& pod, Duration span) { pod.freeze_app(span); }},
      {"app killed", [this](Pod& pod, Duration span) { pod.kill_app(random_.any_scale(span)); }},
      {"attachment dropped", [](Pod& pod, Duration) { pod.drop_attachment(); }},
      {"app steps down", [](Pod& pod, Duration) { pod.step_down(); }},
      {"gateway moves",
       [this](Pod& pod, Duration span) {
         pod.set_willing(false);
         world_.after(span, [&pod] { pod.set_willing(true); });
       }},
      {"pod deleted", [this](Pod& pod, Duration) { pod.delete_pod(random_.percent(50)); }},
      {"signal before a deletion", [](Pod& pod, Duration) { pod.signal_then_delete(); }},
      {"app exits for good", [](Pod& pod, Duration) { pod.finish_app(); }},
      {"stop from outside", [](Pod& pod, Duration) { pod.stop_from_outside(); }},
      {"Lease deleted around a restart",
       [this](Pod&, Duration span) { delete_around_restart(span); }},
      {"wall clock jumps or sticks",
       [this](Pod& pod, Duration) {
         pod.sidecar.clocks.wall_offset += random_.up_to(2h) - 1h;
         pod.sidecar.clocks.wall_is_stuck = wall_clock_sticks(50);
       }},
      {"handover",
       [this](Pod&, Duration) {
         const std::size_t target = random_.below(pods_.size() + 2);
         store_.annotate(target == 0 ? "any" : fmt::format("pod{}", target - 1));
       }},
  };
  if (ride_out_ > 0s) std::ranges::copy(peer_faults(), std::back_inserter(all));
  for (const tools::Tool& tool : tools::kAll) {
    all.push_back({tool.name, [this, &tool](Pod&, Duration) { tamper(tool.apply); }});
  }
  return all;
}

std::vector<Run::Fault> Run::peer_faults() {
  const Link cut{.lost_requests = 100, .lost_events = 100};
  const auto peer_link = [this](const PeerLink& spoilt) {
    return [this, spoilt](Pod& pod, Duration span) { spoil_peer_link(pod, span, spoilt); };
  };
  const auto other = [this] { return pods_.at(random_.below(pods_.size())).sidecar.name; };
  return {
      {"cut off from peers", peer_link({.lost = 100})},
      {"peers' messages get lost", peer_link({.lost = 30})},
      {"peers' messages are slow", peer_link({.longest_delay = timings_.lease_duration})},
      {"cut off from everything",
       [=, this](Pod& pod, Duration span) {
         spoil_link(pod, span, cut);
         spoil_peer_link(pod, span, {.lost = 100});
       }},
      {"cut off from the API server and one peer",
       [=, this](Pod& pod, Duration span) {
         spoil_link(pod, span, cut);
         spoil_peer_link(pod, span, {.cut_from = other()});
       }},
      {"only those outside the record reach the API server",
       [=, this](Pod&, Duration span) {
         const auto record = store_.current().record;
         if (!record || !record->ride) return;
         for (Pod& pod : pods_) {
           const std::string name = pod.sidecar.settings.holder();
           if (name == record->holder || std::ranges::count(record->ride->deputies, name) > 0) {
             spoil_link(pod, 2 * span, cut);
           }
         }
       }},
      {"a write lands unconfirmed, and a peer is cut off",
       [=, this](Pod& pod, Duration span) {
         spoil_link(pod, 2 * span, {.lost_replies = 100, .lost_events = 100});
         world_.after(random_.up_to(2 * timings_.retry_period),
                      [=, this, &pod] { spoil_peer_link(pod, span, {.cut_from = other()}); });
       }},
  };
}

void Run::inject_faults(Result& result) {
  // Each run has its own few kinds of fault, so that rare pairs meet often.
  std::vector<Fault> kinds = faults();
  const int dropped = 30 + static_cast<int>(random_.below(60));
  std::erase_if(kinds, [&](const Fault&) { return random_.percent(dropped); });
  if (kinds.empty()) kinds = faults();

  const Duration pause = longest_duration_ / (1U << random_.below(3));
  while (world_.now() < kFaultyDurations * longest_duration_) {
    world_.run_for(random_.percent(30) ? random_.any_scale(pause) : random_.up_to(2 * pause));
    const Fault& fault = kinds.at(random_.below(kinds.size()));
    Pod& victim = pick_victim();
    const Duration span = random_.up_to(longest_duration_ * (random_.percent(50) ? 3 : 1));
    world_.trace(victim.sidecar.name, "FAULT: {} ({:.3f}s)", fault.name, World::seconds(span));
    fault.apply(victim, span);
    ++result.faults;
    if (has_client_go_) let_client_go_lead(static_cast<int>(random_.below(5)));
  }
  result.terms = ledger_.terms();
}

// Guarantee 5. In some runs one pod stays broken, and must not keep the others from leading.
void Run::await_recovery(Result& result) {
  healed_ = true;
  for (Pod& pod : pods_) {
    pod.sidecar.link = {};
    pod.sidecar.peer_link = {};
    pod.calm_down();
  }
  const bool one_stays_broken = random_.percent(25);
  if (one_stays_broken) {
    Pod& victim = pick_victim();
    const Duration deadline =
        victim.sidecar.clocks.in_true_time(victim.sidecar.settings.renew_deadline);
    victim.sidecar.link = random_.percent(50)
                              ? Link{.lost_write_replies = 100}
                              : Link{.reply_delay = deadline * 6 / 10 + random_.up_to(deadline)};
    victim.disturb(Time::max());
    world_.trace(victim.sidecar.name, "stays broken: its replies are lost or late");
  }
  const Time healed_at = world_.now();
  world_.trace("", "HEALED");
  while (ledger_.steady_since(healed_at) < longest_duration_) {
    if (world_.now() > healed_at + (kRecoveryDurations * longest_record_) + longest_duration_) {
      throw Violation("no lasting leader within {} lease durations of healing", kRecoveryDurations);
    }
    world_.run_for(timings_.retry_period);
  }
  result.recovery = World::seconds(std::max(ledger_.term_began() - healed_at, Duration{})) /
                    World::seconds(longest_record_);
  if (ride_out_ > 0s && !one_stays_broken) lose_the_leader();
}

// With a deputy, the Lease changes hands long before its record runs out.
void Run::lose_the_leader() {
  world_.run_for(4 * longest_duration_);
  const auto record = store_.current().record;
  if (!record || !record->ride || record->ride->deputies.empty()) return;
  for (Pod& pod : pods_) {
    const election::Status& status = pod.sidecar.status();
    if (status.role.state == election::State::draining) return;
    if (pod.sidecar.settings.holder() != record->holder) continue;
    pod.sidecar.link = {.lost_requests = 100, .lost_events = 100};
    pod.sidecar.peer_link = {.lost = 100};
    pod.disturb(Time::max());
    world_.trace(pod.sidecar.name, "LOST");
  }
  world_.run_for((2 * record->ride->short_duration) + (2 * longest_duration_));
  if (const auto& now = store_.current().record; now && now->holder == record->holder) {
    throw Violation("the deputies of a lost leader leave everyone to wait the long duration");
  }
}

void Run::spoil_peer_link(Pod& pod, Duration span, const PeerLink& link) {
  if (healed_) return;
  pod.sidecar.peer_link = link;
  world_.after(span, [this, &pod] {
    if (!healed_) pod.sidecar.peer_link = {};
  });
}

void Run::spoil_link(Pod& pod, Duration span, const Link& link) {
  pod.sidecar.link = link;
  pod.disturb(world_.now() + span + link.longest_delay + link.request_delay + link.reply_delay +
              link.event_delay);
  world_.after(span, [this, &pod] {
    if (!healed_) pod.sidecar.link = {};
  });
}

// Only within the stated limits: where durations differ, every candidate has seen the holder's; and
// where nobody can see who writes, a tool doesn't replay a record and then its release.
void Run::tamper(decltype(tools::Tool::apply) apply) {
  const bool could_replay =
      !store_.shows_authors && store_.is_tampered() && apply == tools::write_back;
  if (has_client_go_ || could_replay) return;
  if (durations_differ()) {
    const auto& record = store_.current().record;
    if (!record || tampered_at_ != Time::min()) return;
    for (const Pod& pod : pods_) {
      const auto& seen = pod.sidecar.newest_seen().record;
      if (!pod.sidecar.running()) continue;
      if (!seen || seen->holder != record->holder || seen->duration < record->duration) return;
    }
  }
  for (Pod& pod : pods_) pod.disturb(world_.now());
  tampered_at_ = world_.now();
  apply(store_, random_);
}

// Only the first pod is in touch, so nothing but its own memory can keep it waiting.
void Run::delete_around_restart(Duration span) {
  for (Pod& pod : pods_ | std::views::drop(1)) {
    spoil_link(pod, span, {.lost_requests = 100, .lost_events = 100});
  }
  tamper(tools::delete_lease);
  world_.after(random_.any_scale(10ms), [this] {
    pods_.front().kill_sidecar();
    if (store_.current().record) tamper(tools::erase_annotations);
  });
}

bool Run::may_start() const {
  return !durations_differ() || !store_.is_tampered() ||
         tampered_at_ < world_.now() - longest_record_;
}

// Takes a released Lease, and later either releases it or goes on for half as long again as its
// record says.
void Run::let_client_go_lead(int renewals) {
  const auto record = store_.current().record;
  if (!record || (!record->holder.empty() && record->holder != "client-go")) return;
  const bool is_free = record->holder.empty();
  const WallTime time = Clocks{}.wall(world_.now());
  if (!is_free && renewals == 0 && random_.percent(50)) {
    ledger_.confirm("client-go", Program::app, client_go_token_);
    const auto author =
        random_.percent(80) ? election::Author::other_elector : election::Author::unknown;
    store_.serve(
        {.operation = election::Operation::release, .base = record, .duration = 1s, .time = time},
        author);
    return;
  }
  const auto duration = std::chrono::floor<std::chrono::seconds>(timings_.lease_duration);
  if (is_free) client_go_token_ = record->version + 1;
  store_.serve({.operation = is_free ? election::Operation::acquire : election::Operation::renew,
                .base = record,
                .holder = "client-go",
                .duration = duration,
                .time = time},
               election::Author::unknown);
  const double fastest =
      World::seconds(timings_.lease_duration) / World::seconds(timings_.renew_deadline);
  const Duration overrun = std::chrono::floor<Duration>(duration * std::min(1.55, 2 / fastest));
  ledger_.grant("client-go", Program::app, client_go_token_, world_.now() + overrun);
  if (renewals > 0)
    world_.after(timings_.retry_period, [this, renewals] { let_client_go_lead(renewals - 1); });
}

Pod& Run::pick_victim() {
  const auto& record = store_.current().record;
  if (record && random_.percent(65)) {
    for (Pod& pod : pods_) {
      if (pod.sidecar.settings.holder() == record->holder) return pod;
    }
  }
  return pods_.at(random_.below(pods_.size()));
}

}  // namespace

Result run(std::uint64_t seed, std::vector<std::string>* trace) {
  Result result;
  try {
    Run cluster{seed, trace};
    cluster.inject_faults(result);
    cluster.await_recovery(result);
  } catch (const Violation& violation) {
    result.violation = violation.what();
  } catch (const election::BrokenInvariant& broken) {
    result.violation = broken.what();
  }
  return result;
}

}  // namespace leasehold::simulation
