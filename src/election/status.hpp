#pragma once

#include "election/candidate.hpp"

// What a candidate says of itself.
namespace leasehold::election {

Status status_of(const Candidate& self);

}  // namespace leasehold::election
