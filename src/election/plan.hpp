#pragma once

#include "election/candidate.hpp"

// What a candidate asks of the API server, and when.
namespace leasehold::election {

std::optional<Plan> plan_of(const Candidate& self);
// LeaseClient adds the id, the deadline and the time.
Request draft_request(const Candidate& self, Operation operation);

}  // namespace leasehold::election
