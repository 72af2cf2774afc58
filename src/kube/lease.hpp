#pragma once

#include "election/events.hpp"
#include "kube/connection.hpp"
#include "kube/history.hpp"
#include "kube/watch.hpp"

namespace leasehold::kube {

inline constexpr const char* kElectionLabel = "leasehold/election";
inline constexpr const char* kHandoverTo = "leasehold/handover-to";
inline constexpr const char* kPaused = "leasehold/paused";
inline constexpr const char* kRollCall = "leasehold/roll-call";
inline constexpr const char* kSettling = "leasehold/settling";

// Throws Error unless it is the named Lease.
election::Record decode_lease(Json&& lease, const ObjectName& name);
// What a term can do without: the label, the history, priorities, and the terms of riding out.
enum class Extras : std::uint8_t { kept, dropped };
std::string encode_lease(const election::Request& request, const ObjectName& name,
                         Extras extras = Extras::kept);

// Carries out one request. Every failure becomes an outcome.
election::Replied perform(const election::Request& request, const ObjectName& name,
                          Connection& connection);

Watch::Handlers lease_handlers(const ObjectName& name,
                               const std::function<void(const election::Event&)>& submit);

}  // namespace leasehold::kube
