#pragma once

#include <string>

#include "base/fd.hpp"

namespace leasehold::sidecar {

// The random part of our holderIdentity, and the lock that keeps it ours alone.
struct Suffix {
  std::string text;
  bool resumed = false;
  Fd lock;
};

// A new suffix, or the one that an earlier process left in `state_dir`, if that is not empty.
// Throws Error.
Suffix claim_suffix(const std::string& state_dir);

}  // namespace leasehold::sidecar
