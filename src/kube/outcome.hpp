#pragma once

#include <functional>

#include "election/events.hpp"
#include "kube/connection.hpp"

namespace leasehold::kube {

// Runs requests to the API server, and turns every failure into an outcome for the election.
inline election::Replied outcome_of(Connection& connection,
                                    const std::function<election::Replied()>& requests) {
  using election::Outcome;
  try {
    return requests();
  } catch (const ApiError& refusal) {
    return {.outcome = refusal.status < 500 ? Outcome::refused : Outcome::unknown,
            .error = refusal.what(),
            .retry_after = refusal.retry_after};
  } catch (const Error& error) {
    connection.close();
    return {.outcome = Outcome::unknown, .error = error.what()};
  }
}

}  // namespace leasehold::kube
