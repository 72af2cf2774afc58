#pragma once

#include <string>

#include "election/types.hpp"

namespace leasehold::election {

// One unbroken spell of leading.
struct Term {
  Token token = 0;  // the version of the write that won it
  std::string lease_uid;
  std::string fence_error;
};

}  // namespace leasehold::election
