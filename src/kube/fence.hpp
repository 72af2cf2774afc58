#pragma once

#include "election/events.hpp"
#include "kube/connection.hpp"

// The chart's admission policy can't read the Lease itself: the API server's cache of Leases
// freezes once a policy that used it is removed. So it reads a copy of the holder's name, which the
// sidecars keep in the annotations of a ServiceAccount that is used for nothing else.
namespace leasehold::kube {

ObjectName fence_of(const ObjectName& lease);

// The holder as of one version of the Lease.
struct FenceNote {
  std::string holder;
  election::Version version = 0;
};

// For the holder. Writes the note, and is `done` only if the policy is in force and has seen it.
// Every failure becomes an outcome.
election::Replied claim_fence(const FenceNote& note, const ObjectName& fence,
                              Connection& connection, Instant deadline,
                              const std::function<bool()>& still_holds);

// For any other pod. Writes the note unless a later one is there. Throws as Connection does.
void update_fence(const FenceNote& note, const ObjectName& fence, Connection& connection,
                  Instant deadline);

}  // namespace leasehold::kube
