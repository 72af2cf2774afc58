#pragma once

#include <algorithm>
#include <variant>
#include <vector>

#include "election/owner.hpp"
#include "election/settings.hpp"
#include "election/types.hpp"

namespace leasehold::election {

struct Now {
  Instant boot;
  WallTime wall;
};

// What goes in.

struct Tick {};

// From the watch. Without a record, the Lease was absent at `version`.
struct Seen {
  std::optional<Record> record;
  Version version = 0;
  bool is_next = false;  // no change has been skipped since the last one that we saw
};
// The watch is open (no error) or has failed.
struct WatchChanged {
  std::string error;
};

enum class Outcome : std::uint8_t {
  done,
  absent,    // a read found no Lease
  conflict,  // may be with our own earlier write
  refused,   // not carried out
  unknown,   // may have been carried out, or may yet be
};
using RequestId = std::uint64_t;
// Each Request gets exactly one, unless it is abandoned.
struct Replied {
  Outcome outcome = Outcome::unknown;
  std::optional<Record> record;
  std::string error;
  Duration retry_after{};
  RequestId id = 0;
  Duration time_to_connect{};  // which the next request will not need
};

// A program asked a question, which opens (+1) or closes (-1) a long-poll or does neither.
struct Heard {
  int polls = 0;
  Owner owner;
  Via via = Via::request;
};
// We are about to answer "leader". Refused if that term is over, or if the record would not last
// for as long as the answer will be believed.
struct Telling {
  Token token = 0;
  Owner owner;
  Via via = Via::request;
};
// Refused if it would be a second attachment.
struct Start {
  std::optional<Duration> heartbeat;
  bool attach = false;
  Owner owner;
};
struct Detached {
  std::uint64_t attachment = 0;
  bool app_is_dead = false;  // it closed a lifeline
};
// Refused if the app was told a later token.
struct Stop {
  std::optional<bool> rejoin;
  std::optional<Token> token;
  Owner owner;
};
// The app has begun to stop: the term ends, and nothing is confirmed.
struct Stopping {
  std::optional<Token> token;
};

// A peer asks for a challenge, which is the time of this step. Refused unless we need vouches.
struct PeerAsked {};
// A peer sends one back. Refused if it is stale or has been sent before.
struct Vouched {
  std::string peer;  // as its holderIdentity would be
  std::string node;
  Instant challenge;
};
// Each PeerCall gets exactly one.
struct PeerReplied {
  std::string key;  // the call's
  std::optional<Instant> challenge;
  std::string error;
};

struct PodSeen {
  PodView pod;
};
struct PodWatchChanged {
  std::string error;
};
// Our priority, worked out from where the Pod runs and what it belongs to.
struct Ranked {
  Priority priority = 0;
};
// During a term, the admission fence was found to be in force (no error) or not.
struct FenceChecked {
  std::string error;
};
struct Shutdown {
  bool may_be_kubelet = false;  // a SIGTERM that did not come from inside the pod
};

using Event = std::variant<Tick, Seen, WatchChanged, Replied, Heard, Telling, Start, Detached, Stop,
                           Stopping, PeerAsked, Vouched, PeerReplied, PodSeen, PodWatchChanged,
                           Ranked, FenceChecked, Shutdown>;

// What comes out.

enum class Operation : std::uint8_t { read, acquire, renew, release, admit, announce };
inline constexpr std::array kOperationNames{"read",    "acquire", "renew",
                                            "release", "admit",   "announce"};
constexpr const char* name_of(Operation operation) {
  return kOperationNames.at(static_cast<int>(operation));
}

// Of the Lease's spec.
constexpr bool is_write(Operation operation) {
  return operation == Operation::acquire || operation == Operation::renew ||
         operation == Operation::release;
}

// In flight at one time.
inline constexpr std::size_t kMostRequests = 5;

// `admit` asks whether the admission fence has seen `holder`. `announce` is a follower's change to
// the annotations. It and the writes succeed only while `base` is current.
struct Request {
  Operation operation = Operation::read;
  RequestId id = 0;
  Instant deadline;
  std::optional<Record> base;  // none to create the Lease
  std::string holder;
  std::chrono::seconds duration{};
  WallTime time;
  std::chrono::seconds settling{};
  bool clear_handover = false;
  Priority priority = 0;  // the holder's
  std::vector<Priority> priorities;
  std::string handover_to;  // for `announce`, if it asks for one
  std::optional<Transition> transition;
  std::optional<RideTerms> ride;
  // For `admit`: the term to come, and until when we are sure to hold the Lease.
  Token token = 0;
  Instant held_until = kLongAgo;
};

// To the holder: a vouch, or without a challenge a request for one.
struct PeerCall {
  std::string address;
  std::string key;
  std::optional<Instant> challenge;
  Instant deadline;
};

// For logs, Events and metrics.
struct Notice {
  enum class Kind : std::uint8_t {
    term_began,
    term_ended,
    released,
    overdue,
    app_is_ending,
    abandoned,
    taking_over,
    name_clash
  };
  Kind kind = Kind::term_began;
  Reason reason = Reason::none;
  Token token = 0;
};

struct Effects {
  bool refused = false;
  std::optional<Memory> keep;        // before the app hears anything of this step
  std::vector<RequestId> abandoned;  // cancel these before sending any more
  std::vector<Request> requests;
  std::optional<PeerCall> call;
  bool replace_watch = false;
  bool exit = false;
  Instant wake_at = kNever;  // nothing changes before then without an event
  std::vector<Notice> notices;

  void wake_by(Instant now, Instant at) {
    if (at > now) wake_at = std::min(wake_at, at);
  }
};

}  // namespace leasehold::election
