#include "sidecar/registrar.hpp"

#include <malloc.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/text.hpp"

namespace leasehold::sidecar {
namespace {

// Time enough for the next pod to take a Lease that we have just released, or for us to take it.
constexpr Duration kHandoverTime = 50ms;
constexpr Duration kLongestJoinDelay = 2s;
// Those for whom the list has no room try again after the others, spread over this long.
constexpr Duration kTimeForTheRest = 10s;
// However fast somebody calls the roll.
constexpr Duration kBetweenEntries = 20ms;
constexpr Duration kLongestEntryBackoff = 5min;
// The others have this long to answer a roll call, beyond their quiet times and turns.
constexpr Duration kTimeToAnswer = 3s;

constexpr kube::Resource kRosters{kube::kLeases.api_path, kube::kLeases.plural,
                                  "the list of candidates needs patch on its own name, and create"};

Duration random_part_of(Duration whole) {
  return whole / 1000 * static_cast<int>(std::hash<std::string>{}(random_name(4)) % 1000);
}

}  // namespace

Registrar::Registrar(const Config& config, kube::ObjectName roster, kube::Credentials& credentials,
                     api::Election& election, const api::StatusFormatter& formatter, Log& log)
    : config_(config),
      roster_{&kRosters, std::move(roster.namespace_name), std::move(roster.name)},
      connection_(credentials),
      election_(election),
      formatter_(formatter),
      log_(log),
      offset_(random_part_of(std::min(config.election.retry_period, kLongestJoinDelay))),
      backoff_(config.election.retry_period, kLongestEntryBackoff) {}

void Registrar::see(const Coordinator::Step& step) {
  const auto& lease = step.lease;
  const election::Status& status = step.after;
  if (lease.version == 0) return;
  const std::scoped_lock lock{mutex_};
  const Instant was_due_at = due_at();
  const bool joins = std::exchange(version_, lease.version) == 0;
  const bool is_called = lease.roll_call != facts_.roll_call;
  const bool has_changed = lease.uid != facts_.lease_uid || lease.holder != facts_.holder ||
                           lease.transitions != facts_.transitions ||
                           status.role.state != facts_.state ||
                           status.priority != facts_.priority || status.fit != facts_.fit;
  if (!joins && !is_called && !has_changed) return;

  if (joins) {
    write_at_ = step.now + kHandoverTime + offset_;
  } else if (is_called) {
    const bool holds = election::plain_name(lease.holder) == config_.election.identity;
    write_at_ = std::min(write_at_, step.now + (holds ? 0s : turn_));
    is_refused_ = false;
  }
  if (has_changed) {
    changed_at_ = step.now;
    quiet_at_ = step.now + kube::quiet_time(config_.election.retry_period) + turn_;
  }
  if (status.role.state != facts_.state) state_since_ = wall_now();
  facts_ = {std::string{lease.uid},
            std::string{lease.holder},
            std::string{lease.roll_call},
            lease.transitions,
            status.role.state,
            status.priority,
            status.fit};
  if (due_at() < was_due_at) changed_.notify_all();
}

Instant Registrar::due_at() const {
  if (is_leaving_) return changed_at_ + kHandoverTime;
  return is_refused_ ? kNever : std::min({write_at_, quiet_at_, sweep_at_});
}

void Registrar::run() {
  std::unique_lock lock{mutex_};
  while (true) {
    const Instant now = BootClock::now();
    if (is_leaving_ && !may_be_listed_) break;
    if (now < due_at()) {
      changed_.wait_for(lock, std::min<Duration>(due_at() - now, 24h));
      continue;
    }
    if (is_leaving_) break;
    const bool sweeps = now >= sweep_at_ && now < std::min(write_at_, quiet_at_);
    write_at_ = quiet_at_ = sweep_at_ = kNever;
    lock.unlock();
    try {
      write(sweeps);
      backoff_.reset();
    } catch (const Error& error) {
      note_failure(error);
    }
    connection_.close();
    // The handshake and the list needed memory that an idle sidecar should not keep.
    malloc_trim(0);
    std::this_thread::sleep_for(kBetweenEntries);
    lock.lock();
  }
  lock.unlock();
  if (may_be_listed_) remove_own_entry();
  lock.lock();
  has_left_ = true;
  changed_.notify_all();
}

kube::Entry Registrar::own_entry() {
  const election::Settings& settings = config_.election;
  kube::Entry entry;
  {
    // Before the status, which must be no older than the roll call that it answers.
    const std::scoped_lock lock{mutex_};
    entry.round = kube::round_of(facts_.roll_call, facts_.transitions);
    entry.seen = version_;
  }
  const api::View view = election_.submit(election::Tick{});
  const election::Status& status = view.status();
  entry.identity = settings.identity;
  entry.holder = settings.holder();
  entry.pod = config_.pod ? config_.pod->name.text() : "";
  entry.node = settings.node;
  entry.version = LEASEHOLD_VERSION;
  entry.mode = election::kModeNames.at(static_cast<int>(settings.mode));
  entry.priority = status.priority;
  entry.fit = status.fit;
  entry.state = name_of(status.role.state);
  entry.reason = name_of(status.role.reason);
  entry.summary = formatter_.summary(status, view.now);
  entry.error = status.role.error;
  entry.hears_holder =
      status.ride.error.empty() && std::ranges::count(status.ride.deputies, settings.identity) > 0;
  entry.lease_duration = settings.lease_duration;
  entry.renew_deadline = settings.renew_deadline;
  entry.retry_period = settings.retry_period;
  entry.ride_out = settings.ride_out.span;
  entry.take_over_after = settings.take_over_after;
  entry.written = wall_now();
  const std::scoped_lock lock{mutex_};
  entry.since = state_since_;
  return entry;
}

// Any pod keeps the list within its limit. The leader also comes back later for those that have
// not answered. It reads the list by writing to it, which is the one right that it has.
void Registrar::write(bool sweeps) {
  const election::Settings& settings = config_.election;
  const kube::Entry entry = own_entry();
  std::unique_lock lock{mutex_};
  const std::string lease_uid = facts_.lease_uid;
  lock.unlock();
  const Instant deadline = BootClock::now() + settings.request_timeout();
  const Json roster = write_entry(entry, roster_, lease_uid, connection_, deadline);
  may_be_listed_ = true;

  const auto entries = kube::entries_in(roster);
  const auto own = std::ranges::find(entries, entry.identity, &kube::Entry::identity);
  const auto keys = kube::keys_to_prune(roster, entry, sweeps);
  const bool comes_back = !sweeps && entry.is(election::State::leader) &&
                          kube::keys_to_prune(roster, entry, true) != keys;
  lock.lock();
  turn_ = std::ranges::count(keys, kube::key_of(entry.identity)) == 0
              ? kube::time_for_turns(own - entries.begin())
              : kube::time_for_turns(entries.size()) + random_part_of(kTimeForTheRest);
  if (comes_back) {
    sweep_at_ = BootClock::now() + kube::quiet_time(settings.retry_period) +
                kube::time_for_turns(entries.size()) + kTimeToAnswer;
  }
  lock.unlock();
  if (!keys.empty()) remove_entries(keys, roster_, kube::version_of(roster), connection_, deadline);
}

void Registrar::note_failure(const Error& error) {
  const auto* refusal = dynamic_cast<const kube::ApiError*>(&error);
  const bool is_final =
      refusal != nullptr && (refusal->status == 403 || refusal->content_is_refused);
  log_.write(is_final && !std::exchange(has_logged_refusal_, true) ? Level::info : Level::debug,
             "cannot join the list of candidates; the election is unaffected",
             {{"list", roster_.name}, {"error", error.what()}});
  const Duration pause = std::max({backoff_.next(), config_.election.retry_period,
                                   refusal != nullptr ? refusal->retry_after : 0s});
  const std::scoped_lock lock{mutex_};
  // A roll call that came meanwhile still gets its try.
  is_refused_ = is_final && write_at_ == kNever;
  write_at_ =
      std::min(write_at_, BootClock::now() + std::min(pause, kLongestEntryBackoff) + offset_);
}

void Registrar::remove_own_entry() {
  try {
    remove_entries({kube::key_of(config_.election.identity)}, roster_, std::nullopt, connection_,
                   BootClock::now() + config_.election.request_timeout());
  } catch (const Error& error) {
    log_.write(Level::debug, "cannot leave the list of candidates", {{"error", error.what()}});
  }
}

void Registrar::leave() {
  const std::scoped_lock lock{mutex_};
  is_leaving_ = true;
  changed_.notify_all();
}

void Registrar::flush(Instant deadline) {
  std::unique_lock lock{mutex_};
  changed_.wait_for(lock, deadline - BootClock::now(), [&] { return has_left_; });
}

}  // namespace leasehold::sidecar
