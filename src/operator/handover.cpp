#include <nlohmann/json.hpp>

#include "base/backoff.hpp"
#include "base/duration.hpp"
#include "base/text.hpp"
#include "election/settings.hpp"
#include "kube/lease.hpp"
#include "operator/election.hpp"
#include "operator/lease_feed.hpp"
#include "operator/progress.hpp"
#include "operator/terminal.hpp"

namespace leasehold::operating {
namespace {

using election::State;

// As a JSON pointer.
constexpr const char* kRequestPath = "/metadata/annotations/leasehold~1handover-to";
constexpr int kTestFailed = 422;

std::vector<std::string> names_of_successors(const Election& election) {
  std::vector<std::string> names;
  for (const kube::Entry* entry : election.successors()) names.push_back(entry->identity);
  return names;
}

[[noreturn]] void refuse_target(const Election& election, const std::string& why) {
  const auto names = names_of_successors(election);
  throw Refusal("{} {}", why,
                names.empty() ? "No other listed pod can lead."
                              : fmt::format("These can lead: {}.", in_words(names)));
}

void check_holder_would_obey(const Election& election) {
  const kube::Entry* entry = election.holder_entry();
  if (election.lease.paused) throw Refusal("the election is paused; resume it first");
  if (election.has_foreign_holder()) {
    throw Refusal("the holder, {}, is not a leasehold sidecar and would ignore a handover; stop it",
                  election.holder());
  }
  if (election.lease.holder.empty() || election.has_expired()) return;
  const bool is_listed = election.entry_of(election.holder()) != nullptr;
  if (is_listed && (entry == nullptr || !election.is_present(*entry))) {
    throw Refusal(
        "the holder, {}, did not answer the roll call, so it would not see a handover; if it is "
        "dead, wait for the Lease to expire or use \"release --force\"",
        election.holder());
  }
}

std::string check_named(const Election& election, const std::string& target) {
  const kube::Entry* entry = election.entry_of(target);
  if (entry == nullptr) {
    const bool is_list_whole = election.holder_entry() != nullptr || election.lease.holder.empty();
    refuse_target(election,
                  fmt::format("{} is not on the list of candidates.{}", quote(excerpt(target)),
                              is_list_whole ? "" : " " + advice_on_listing(election)));
  }
  if (const std::string obstacle = election.obstacle(*entry); !obstacle.empty()) {
    refuse_target(election, fmt::format("{} can't lead. {}", target, obstacle));
  }
  return target;
}

// By name, so that the old holder can't win again, whatever its priority.
std::string choose_successor(const Election& election) {
  const kube::Entry* holder = election.holder_entry();
  const auto successors = election.successors();
  const bool may_change_site = holder != nullptr && holder->mode == "standby";
  for (const kube::Entry* entry : successors) {
    if (entry->mode != "standby" || may_change_site) return entry->identity;
  }
  if (!successors.empty()) {
    refuse_target(election, "only a standby could take over, so name it with --to.");
  }
  if (holder != nullptr || election.lease.holder.empty()) {
    throw Refusal("no other pod can lead; \"describe\" shows why");
  }
  tell("Warning: it is not known whether another pod can lead. " + advice_on_listing(election));
  return std::string{election::kAnyone};
}

Json operation(const char* name, const char* path, const std::string& value) {
  return {{"op", name}, {"path", path}, {"value", value}};
}

// One handover, from the request until the successor leads.
class Handover {
 public:
  Handover(Cluster& cluster, const Options& options, Election election, std::string target)
      : cluster_(cluster),
        options_(options),
        election_(std::move(election)),
        target_(std::move(target)),
        from_(election_.holder()),
        feed_(LeaseFeed::open(cluster, election_.name)),
        interrupt_(catch_interrupt()),
        progress_(cluster, options) {}

  void run() {
    ask();
    try {
      await_taker();
    } catch (const Refusal&) {
      throw;
    } catch (const Error& error) {
      throw Error(
          "{}. The request may still stand; to withdraw it, remove the Lease's annotation {}",
          error.what(), kube::kHandoverTo);
    }
    await_leader();
    report();
  }

 private:
  // Only of the holder that we have checked. A test of the version would lose to each renewal.
  void ask() {
    Json patch = Json::array();
    if (!field(election_.document(), {"spec", "holderIdentity"}).is_null()) {
      patch.push_back(operation("test", "/spec/holderIdentity", election_.lease.holder));
    }
    patch.push_back(operation("add", kRequestPath, target_));
    asked_at_ = BootClock::now();
    deadline_ = asked_at_ + options_.timeout;
    try {
      election_.lease = kube::decode_lease(cluster_.patch(election_.name, patch), election_.name);
    } catch (const kube::ApiError& refusal) {
      if (refusal.status != kTestFailed) throw;
      throw Refusal("the holder has just changed, so nothing was asked of it; try again");
    }
    tell(from_.empty() ? fmt::format("Asked {} to take the Lease.", target_)
                       : fmt::format("Asked {} to hand over to {}.", from_, target_));
  }

  // Waits for the Lease's next version, at most until `until`. False when we should give up.
  bool advance(Instant until = kNever) {
    auto next = feed_.next(election_.lease.version,
                           std::min({until, deadline_, progress_.due_at()}), &interrupt_);
    if (!next) return !interrupt_.raised() && BootClock::now() < deadline_;
    election_.lease = std::move(next->lease);
    seen_at_ = next->seen_at;
    return seen_at_ < deadline_;
  }

  void await_taker() {
    const election::Record before = election_.lease;
    const auto is_taken = [&] {
      return !election_.lease.holder.empty() && election_.lease.acquired != before.acquired;
    };
    while (!is_taken()) {
      progress_.report_if_due();
      if (!advance()) give_up();
      if (election_.lease.paused) throw Refusal("the election was paused{}", withdraw());
      if (election_.lease.holder.empty() && !from_.empty() && freed_at_ == kNever) {
        freed_at_ = seen_at_;
        tell(fmt::format("{} has stopped, and has released the Lease.", from_));
      }
    }
    taken_at_ = seen_at_;
    const std::string taker = election_.holder();
    if (target_ == election::kAnyone ? taker == from_ : taker != target_) {
      throw Refusal("{} took the Lease{}", taker,
                    taker == from_ ? " back, because no other pod did" : ", and not " + target_);
    }
  }

  // To hold the Lease is not yet to lead: it may be settling, or the admission fence may lag.
  void await_leader() {
    const election::Record taken = election_.lease;
    const std::string taker = election_.holder();
    for (Backoff backoff{50ms, 5s};;) {
      if (election_.lease.holder != taken.holder) {
        throw Refusal("{} took the Lease, but no longer holds it", taker);
      }
      if (election_.lease.settling == 0s) {
        if (election_.entry_of(taker) == nullptr) {
          led_at_ = seen_at_;
          return;
        }
        call_and_await(cluster_, election_, options_.wait, {taker});
        const kube::Entry* entry = election_.holder_entry();
        if (entry != nullptr && election_.is_present(*entry) && entry->is(State::leader)) {
          // Both times are by the successor's clock.
          led_at_ = taken_at_ +
                    std::clamp<std::chrono::microseconds>(entry->since - taken.acquired, 0s, 24h);
          return;
        }
      }
      progress_.report_if_due();
      if (!advance(BootClock::now() + backoff.next())) {
        throw Refusal("{}: {} holds the Lease, and will lead when it can", why_we_stop(), taker);
      }
    }
  }

  [[nodiscard]] std::string why_we_stop() const {
    return interrupt_.raised() ? "interrupted"
                               : "timed out after " + format_duration(options_.timeout);
  }

  // A term that has ended can't be resumed, and without the request any pod might follow it.
  [[noreturn]] void give_up() {
    call_roll(cluster_, election_, options_.wait);
    const kube::Entry* entry = election_.holder_entry();
    if (election_.lease.handover_to == target_ && entry != nullptr &&
        election_.is_present(*entry) && entry->is(State::draining)) {
      throw Refusal(
          "{}: {} has stopped leading and is still draining. The request stands, so {} "
          "is next once the app has stopped",
          why_we_stop(), from_, target_);
    }
    throw Refusal("{}{}", why_we_stop(), withdraw());
  }

  // Returns the end of a sentence.
  std::string withdraw() {
    try {
      cluster_.patch(election_.name, Json::array({operation("test", kRequestPath, target_),
                                                  operation("remove", kRequestPath, "")}));
      return ". The request is withdrawn, though a drain that has begun goes on";
    } catch (const kube::ApiError& refusal) {
      if (refusal.status != kTestFailed) throw;
      return ". The request is no longer on the Lease; \"describe\" shows who leads";
    }
  }

  void report() const {
    const std::string to = election_.holder();
    const bool was_released = freed_at_ != kNever;
    if (options_.json) {
      const auto in_ms = [](Duration span) { return static_cast<double>(span / 1us) / 1000; };
      OrderedJson fields{{"from", from_}, {"to", to}};
      fields["drainMs"] = was_released ? OrderedJson(in_ms(freed_at_ - asked_at_)) : OrderedJson{};
      fields["gapMs"] = was_released ? OrderedJson(in_ms(led_at_ - freed_at_)) : OrderedJson{};
      print_json(fields);
    } else if (was_released) {
      print_line(fmt::format("{} leads. The drain took {}, and the gap after it was {}.", to,
                             roughly(freed_at_ - asked_at_), roughly(led_at_ - freed_at_)));
    } else {
      print_line(fmt::format("{} leads, {} after the request.", to, roughly(led_at_ - asked_at_)));
    }
  }

  Cluster& cluster_;
  const Options& options_;
  Election election_;
  const std::string target_;
  const std::string from_;
  LeaseFeed& feed_;
  const Flag& interrupt_;
  Progress progress_;
  Instant deadline_ = kNever;
  Instant seen_at_ = kNever;  // of the latest version
  Instant asked_at_ = kNever;
  Instant freed_at_ = kNever;
  Instant taken_at_ = kNever;
  Instant led_at_ = kNever;
};

void warn_of_failback(const Election& election, const std::string& target) {
  const kube::Entry* next = election.entry_of(target);
  if (next == nullptr) return;
  for (const kube::Entry& entry : election.entries) {
    if (entry.take_over_after > 0s && entry.priority > next->priority &&
        election.obstacle(entry).empty()) {
      tell(
          fmt::format("Warning: {} has a higher priority and --take-over-after {}, so it will ask "
                      "{} for the lead.",
                      entry.identity, format_duration(entry.take_over_after), target));
    }
  }
}

}  // namespace

void handover(Cluster& cluster, const Options& options) {
  const std::string named = options.to == election::kAnyone ? "" : options.to;
  Election election = read_election(cluster, options.lease);
  call_roll(cluster, election, options.wait, named);
  check_holder_would_obey(election);
  if (!named.empty() && named == election.holder()) {
    if (const std::string_view state = election.state(); state != "leading") {
      throw Refusal("{} is the holder already, but does not lead ({})", named, state);
    }
    if (options.json) {
      print_json({{"from", named}, {"to", named}, {"drainMs", nullptr}, {"gapMs", nullptr}});
    } else {
      print_line(named + " leads already.");
    }
    return;
  }
  std::string target = named.empty() ? choose_successor(election) : check_named(election, named);
  warn_of_failback(election, target);
  Handover{cluster, options, std::move(election), std::move(target)}.run();
}

std::vector<std::string> successor_names(Cluster& cluster, const Options& options) {
  return names_of_successors(read_election(cluster, options.lease));
}

}  // namespace leasehold::operating
