#pragma once

#include "cluster.hpp"

namespace leasehold::simulation {

// In a cluster that has healed: a term outlasts an outage, and neither a wiped Lease nor a lost
// leader costs the long wait.
void check_riding(Cluster& cluster);

}  // namespace leasehold::simulation
