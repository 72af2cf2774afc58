#pragma once

#include <optional>
#include <vector>

#include "base/json.hpp"
#include "election/types.hpp"

// The annotations that say why the Lease changed hands. Anyone may edit them, and a spoilt one must
// not stop the election, so it reads as missing.
namespace leasehold::kube {

inline constexpr const char* kLastTransition = "leasehold/last-transition";
inline constexpr const char* kHistory = "leasehold/history";

struct Change {
  election::Transition transition;
  WallTime time;
};

std::optional<election::Transition> last_transition_of(const Json& lease);
// The last few times that a pod took the Lease, oldest first.
std::vector<Change> history_of(const Json& lease);
void record_change(Json& lease, const Change& change);

}  // namespace leasehold::kube
