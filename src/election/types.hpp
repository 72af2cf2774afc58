#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"

namespace leasehold::election {

using Version = std::uint64_t;  // a resourceVersion
using Token = std::uint64_t;
using Priority = std::int64_t;  // the highest goes first

inline constexpr Priority kStandbyPriority = -1;
inline constexpr std::size_t kMostPriorities = 4;  // that a Lease lists

enum class State : std::uint8_t { stopped, candidate, leader, draining };
inline constexpr std::array kStateNames{"stopped", "candidate", "leader", "draining"};
constexpr const char* name_of(State state) { return kStateNames.at(static_cast<int>(state)); }

enum class Reason : std::uint8_t {
  none,
  not_started,
  stop_requested,
  shutdown,
  handover,
  app_down,
  renew_failed,
  lease_lost,
  unready,
  paused,
};
inline constexpr std::array kReasonNames{"",         "not_started", "stop_requested", "shutdown",
                                         "handover", "app_down",    "renew_failed",   "lease_lost",
                                         "unready",  "paused"};
constexpr const char* name_of(Reason reason) { return kReasonNames.at(static_cast<int>(reason)); }

// Why the Lease last changed hands. `to` is empty after a release.
struct Transition {
  std::string from;
  std::string to;
  std::string reason;
};

// Who last wrote a Lease's holder, duration or renewal time, by the API server's own account.
enum class Author : std::uint8_t {
  unknown,
  leasehold,
  other_elector,  // only a release can show that
  tool,
};

// What a release leaves as the Lease's duration, as client-go's does.
inline constexpr std::chrono::seconds kReleasedDuration{1};

inline constexpr std::size_t kMostDeputies = 2;

// What a holder with --ride-out adds to each of its writes.
struct RideTerms {
  std::string address;  // where its peers call it
  std::string key;      // with which they prove that they can read the Lease
  std::vector<std::string> deputies;
  std::chrono::seconds short_duration{};  // what they wait, where others wait the stated duration
  bool wants_deputies = false;
};

// The Lease, as far as the rules care.
struct Record {
  std::string uid;
  Version version = 0;
  std::string holder;
  std::chrono::seconds duration{};
  WallTime acquired;
  WallTime renewed;
  std::int64_t transitions = 0;
  Author author = Author::unknown;
  WallTime written;  // when that author wrote, in whole seconds by the API server's clock
  std::size_t spec_digest = 0;  // differs whenever the spec does
  std::string handover_to;
  bool paused = false;
  Priority holder_priority = 0;
  std::vector<Priority> priorities;  // those above 0 that followers have announced, highest first
  std::string roll_call;             // the rules only pass it on
  std::chrono::seconds settling{};   // how long a term that it doesn't show may yet last
  std::optional<Transition> transition;  // needed only while there is no holder
  std::optional<RideTerms> ride;         // only if they were written along with this spec
  std::shared_ptr<const void> document;  // the whole object, which a write must preserve
};

// Our own Pod, as far as the rules care.
struct PodView {
  // Which containers have exited for good: those known to be the app, or all that could ask us.
  enum class Ended : std::uint8_t { nothing, app, everything };
  bool app_runs = false;
  std::int64_t restarts = 0;
  bool deleting = false;
  Ended ended = Ended::nothing;
  bool sidecar_stops_last = false;  // the kubelet keeps its signal until the app has had its grace
  bool ready = true;
  Duration
      time_to_start{};  // how long its probes allow the app to become ready, if it led from now
};

// The kubelet signals a native sidecar when the app has exited or its grace is over, and always
// leaves the app 2 s before it kills it. An eviction's grace doesn't show in the Pod, so we can't
// tell which it was. One more second is for the kill itself.
inline constexpr Duration kAppOutlivesSignal = 3s;

// Why a term that the record doesn't show may still be running.
enum class Doubt : std::uint8_t {
  missing,
  blank,
  rewritten,
  announced,  // by an earlier holder, or our earlier process
};

// What a pod that is not leading is waiting for.
enum class Awaiting : std::uint8_t {
  nothing,
  start,
  pod,
  app,
  heartbeat,
  exit,
  api_server,
  holder,
  turn,
  readiness,
  resume,
  settling,
  admission,
  quiet,
  app_to_stop,
  attached_app_to_stop,
  app_to_die,
  release,
};

// The fields that apps see change.
struct Role {
  State state = State::stopped;
  Reason reason = Reason::none;
  std::string name;
  bool manual = false;
  Token token = 0;
  std::string error;

  bool operator==(const Role&) const = default;
};

struct RideStatus {
  std::vector<std::string> deputies;  // ours while we hold the Lease, or else the holder's
  bool is_riding = false;             // the claim would have lapsed but for their vouches
  Instant renewed_at = kLongAgo;      // when our last confirmed write was sent
  Instant ends_by = kLongAgo;         // while riding: how long the deputies can carry it
  std::string error;                  // why we can't reach the holder

  [[nodiscard]] Duration time_left(Instant now) const { return std::max(ends_by, now) - now; }
  bool operator==(const RideStatus&) const = default;
};

struct Status {
  Role role;
  Instant valid_until = kLongAgo;  // of the present term; kNever when there is no Lease
  Reason last_ending = Reason::not_started;
  Instant held_until = kLongAgo;  // for an attached app that is stopping
  std::uint64_t attachment = 0;   // the open one's number
  std::uint64_t stops_asked = 0;  // POST /stop, counted
  std::uint64_t stops_done = 0;   // those after which the Lease was known not to be ours
  Awaiting awaiting = Awaiting::nothing;
  bool fence_is_failing = false;
  Instant draining_since = kNever;
  Doubt doubt = Doubt::announced;  // these two say why and until when, while settling
  Instant settled_at = kLongAgo;
  RideStatus ride;
  Priority priority = 0;
  bool fit = true;  // false only with --unready-timeout
  bool paused = false;

  [[nodiscard]] bool leading() const { return role.state == State::leader; }
  bool operator==(const Status&) const = default;
};

}  // namespace leasehold::election
