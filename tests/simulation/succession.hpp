#pragma once

#include "cluster.hpp"

namespace leasehold::simulation {

// In a cluster that has healed: priorities and readiness decide who leads, and the lead then stays.
void check_succession(Cluster& cluster);

}  // namespace leasehold::simulation
