#pragma once

#include "operator/election.hpp"

namespace leasehold::operating {

struct Problem {
  const char* code;  // for scripts; docs/operating.md lists them
  std::string text;
};

// All that is wrong with an election, the gravest first.
std::vector<Problem> problems_of(const Election& election,
                                 const std::vector<std::string>& unlisted);

std::string timings_of(const kube::Entry& entry);

}  // namespace leasehold::operating
