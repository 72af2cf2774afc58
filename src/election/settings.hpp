#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"
#include "election/owner.hpp"
#include "election/types.hpp"

namespace leasehold::election {

enum class Mode : std::uint8_t { active, standby, disabled };

inline constexpr std::array<std::string_view, 3> kModeNames{"active", "standby", "disabled"};

// As the target of a handover.
inline constexpr std::string_view kAnyone = "any";

// What a restart must not forget.
struct Memory {
  std::uint64_t told_token = 0;  // so that a late stop is still known as one
  bool withdrawn = false;
  std::vector<Owner> owners;             // who has been granted anything
  std::chrono::seconds longest_grant{};  // how long after our end an open grant may last
  Instant settled_at = kLongAgo;

  bool operator==(const Memory&) const = default;
};

// How to lead through an outage of the API server.
struct RideOut {
  Duration span{};      // the longest outage; 0 is off
  std::string address;  // where peers reach us
  std::string key;      // random, and new in each process

  [[nodiscard]] bool is_on() const { return span > 0s; }
};

struct Settings {
  std::string identity;
  std::string node;      // empty if unknown
  std::string suffix;    // tells apart two processes with one identity
  bool resumed = false;  // an earlier process used this suffix
  Memory memory;         // and left this
  Mode mode = Mode::active;
  bool manual = false;
  bool watches_pod = false;
  bool admission_fence = false;
  bool assume_new = false;
  Duration lease_duration = 20s;
  Duration renew_deadline = 15s;
  Duration retry_period = 2s;
  Duration drain_timeout = 15s;
  Duration standby_delay = 30s;
  Duration heartbeat{};
  Duration unready_timeout{};  // 0 is off
  Priority priority = 0;
  Duration take_over_after{};  // 0 is never
  RideOut ride_out;

  [[nodiscard]] std::string holder() const;
  // How much faster than ours another candidate's clock may run.
  [[nodiscard]] double clock_spread() const;
  // For requests that no term depends on. One that does is reported as trouble after so long.
  [[nodiscard]] Duration request_timeout() const { return renew_deadline / 3; }
  // What a record must say, for others to leave it alone for `span` by our clock.
  [[nodiscard]] std::chrono::seconds duration_to_cover(Duration span) const;

  // Throws an Error, naming the flag and the mend, on timings that would break the guarantee.
  void validate() const;
};

// The identity in a holderIdentity. Another elector's is returned whole.
std::string_view plain_name(std::string_view holder);
inline bool is_leasehold(std::string_view holder) { return plain_name(holder) != holder; }

}  // namespace leasehold::election
