#pragma once

#include "election/candidate.hpp"

namespace leasehold::election {

// What must hold after every step. Throws BrokenInvariant.
void check_invariants(const Candidate& self, const Effects& effects);

}  // namespace leasehold::election
