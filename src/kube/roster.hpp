#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "election/types.hpp"
#include "kube/connection.hpp"

// The list of an election's candidates. It is a second Lease, with one annotation for each sidecar,
// so that a crowd of them never writes to the real one. docs/operating.md has the format.
namespace leasehold::kube {

inline constexpr std::string_view kRosterSuffix = ".leasehold-candidates";
inline constexpr const char* kRosterLabel = "leasehold/candidates";
// Each write costs the API server as much as the whole list, and a roll call makes every pod write.
inline constexpr std::size_t kMostEntries = 64;
inline constexpr std::size_t kLongestEntry = 1900;

// What makes every sidecar write its entry again: an operator's roll call, or a new holder.
struct Round {
  std::string roll_call;  // a digest, since anybody chooses the text
  std::int64_t transitions = 0;

  bool operator==(const Round&) const = default;
};
Round round_of(std::string_view roll_call, std::int64_t transitions);

// What one sidecar says of itself. Anybody may have written it.
struct Entry {
  std::string identity;
  std::string holder;  // its name in the Lease, which is new in each process
  std::string pod;
  std::string node;
  std::string version;
  std::string mode;
  std::int64_t priority = 0;
  bool fit = true;
  std::string state;
  std::string reason;
  std::string summary;
  std::string error;
  bool hears_holder = false;  // as its deputy
  Duration lease_duration{};
  Duration renew_deadline{};
  Duration retry_period{};
  Duration ride_out{};
  Duration take_over_after{};
  WallTime since;  // in that state; by the pod's clock, as is the next
  WallTime written;
  Round round;
  election::Version seen = 0;  // of the real Lease

  [[nodiscard]] bool is(election::State wanted) const { return state == name_of(wanted); }
};

// A sidecar tells of a change after so long without another.
constexpr Duration quiet_time(Duration retry_period) { return 2 * retry_period; }
// When all have to write, they take turns, since the API server repeats each write that collides.
constexpr Duration time_for_turns(std::size_t entries) {
  return 20ms * static_cast<int>(std::min(entries, kMostEntries));
}

// Nothing if the Lease's name leaves no room for the suffix.
std::optional<ObjectName> roster_of(const ObjectName& lease);
std::string key_of(std::string_view identity);
std::string encode_entry(const Entry& entry);
// Sorted by identity. It skips what is spoilt.
std::vector<Entry> entries_in(const Json& roster);
// The keys of entries that are spoilt or too many, and if it `sweeps` those that have missed the
// writer's round. A sidecar that has missed a round writes again if it lives, so none is lost for
// good.
std::vector<std::string> keys_to_prune(const Json& roster, const Entry& writer, bool sweeps);

// These make requests, and throw as Connection does. The first returns the whole roster.
Json write_entry(const Entry& entry, const ObjectName& roster, const std::string& lease_uid,
                 Connection& connection, Instant deadline);
// With a version, only if the roster is still at it.
void remove_entries(const std::vector<std::string>& keys, const ObjectName& roster,
                    std::optional<election::Version> version, Connection& connection,
                    Instant deadline);

}  // namespace leasehold::kube
