#pragma once

#include "base/json.hpp"
#include "election/types.hpp"

// The API server notes in `managedFields` which program last changed each field. A copy can carry
// any spec and annotations, but writing it makes its writer the manager of what it changes.
namespace leasehold::kube {

inline constexpr const char* kFieldManager = "leasehold";

election::Author author_of(const Json& lease);
WallTime time_of_write(const Json& lease);

// Readies a Lease that was read for being written back, so that the server notes our write.
void keep_tracking_authors(Json& lease);

}  // namespace leasehold::kube
