#pragma once

#include <string>

#include "base/fd.hpp"
#include "election/settings.hpp"

namespace leasehold::sidecar {

// What outlives a restart of the sidecar's container, under a lock that keeps it ours alone.
class StateDir {
 public:
  // Gives `settings` the suffix and memory that an earlier process left there, or else a new
  // suffix. With an empty path nothing is kept. Throws Error.
  StateDir(const std::string& path, election::Settings& settings);

  void keep(const election::Memory& memory) const;

 private:
  Fd file_;
  std::string prefix_;  // of its line: the suffix, and where the file is
};

}  // namespace leasehold::sidecar
