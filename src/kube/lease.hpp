#pragma once

#include "election/events.hpp"
#include "kube/connection.hpp"
#include "kube/watch.hpp"

namespace leasehold::kube {

// Throws Error unless it is the named Lease.
election::Record decode_lease(Json&& lease, const ObjectName& name);
// The annotations that a term can do without: the history, and the terms of riding out.
enum class Extras : std::uint8_t { kept, dropped };
std::string encode_lease(const election::Request& request, const ObjectName& name,
                         Extras extras = Extras::kept);

// Carries out one request. Every failure becomes an outcome.
election::Replied perform(const election::Request& request, const ObjectName& name,
                          Connection& connection);

Watch::Handlers lease_handlers(const ObjectName& name,
                               const std::function<void(const election::Event&)>& submit);

}  // namespace leasehold::kube
