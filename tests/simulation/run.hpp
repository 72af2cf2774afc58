#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/time.hpp"

namespace leasehold::simulation {

struct Result {
  std::string violation;  // empty if every guarantee held
  int terms = 0;
  int faults = 0;
  double recovery = 0;  // from healing to a lasting leader, in lease durations
};

// One cluster from its start, through faults, to a leader after healing. The seed decides it all.
Result run(std::uint64_t seed, std::vector<std::string>* trace = nullptr);

}  // namespace leasehold::simulation
