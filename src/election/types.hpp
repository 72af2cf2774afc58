#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.hpp"

namespace leasehold::election {

using Version = std::uint64_t;  // a resourceVersion
using Token = std::uint64_t;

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
};
inline constexpr std::array kReasonNames{"",         "not_started", "stop_requested", "shutdown",
                                         "handover", "app_down",    "renew_failed",   "lease_lost"};
constexpr const char* name_of(Reason reason) { return kReasonNames.at(static_cast<int>(reason)); }

// Why the Lease last changed hands. `to` is empty after a release.
struct Transition {
  std::string from;
  std::string to;
  std::string reason;
};

// The Lease, as far as the rules care.
struct Record {
  std::string uid;
  Version version = 0;
  std::string holder;
  std::chrono::seconds duration{};
  WallTime renewed;
  std::size_t spec_digest = 0;  // differs whenever the spec does
  std::string handover_to;
  std::chrono::seconds settling{};       // how long a term from before a deletion may yet last
  std::optional<Transition> transition;  // needed only while there is no holder
  std::shared_ptr<const void> document;  // the whole object, which a write must preserve
};

// Our own Pod, as far as the rules care.
struct PodView {
  enum class App : std::uint8_t { not_running, running, finished };
  App app = App::not_running;
  std::int64_t restarts = 0;
  bool deleting = false;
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
  settling,
  admission,
  quiet,
  app_to_stop,
  attached_app_to_stop,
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

struct Status {
  Role role;
  Instant valid_until = kLongAgo;  // of the present term; kNever when there is no Lease
  Reason last_ending = Reason::not_started;
  bool told = false;              // the app has heard of the present term
  std::uint64_t attachment = 0;   // the open one's number
  std::uint64_t stops_asked = 0;  // POST /stop, counted
  std::uint64_t stops_done = 0;   // those after which the Lease was known not to be ours
  Awaiting awaiting = Awaiting::nothing;
  Instant draining_since = kNever;

  [[nodiscard]] bool leading() const { return role.state == State::leader; }
  [[nodiscard]] bool awaits_app() const {
    return awaiting == Awaiting::app_to_stop || awaiting == Awaiting::attached_app_to_stop;
  }
  bool operator==(const Status&) const = default;
};

}  // namespace leasehold::election
