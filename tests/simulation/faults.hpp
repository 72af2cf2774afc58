#pragma once

#include "cluster.hpp"

namespace leasehold::simulation {

struct Fault {
  const char* name;
  std::function<void(Pod&, Duration span)> apply;
};

// Every kind that can strike this cluster.
std::vector<Fault> faults(Cluster& cluster);

}  // namespace leasehold::simulation
