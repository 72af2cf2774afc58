#pragma once

#include <poll.h>
#include <unistd.h>

#include <cstdlib>
#include <string>
#include <tuple>

#include "base/fd.hpp"

namespace leasehold {

// For a state in which it would be unsafe to answer the app. It does not wait for a blocked stderr.
[[noreturn]] inline void abort_because(const std::string& why) {
  const std::string line = "leasehold: aborting because of " + why + "\n";
  if (poll_until(STDERR_FILENO, POLLOUT, kLongAgo)) {
    std::ignore = write(STDERR_FILENO, line.data(), line.size());
  }
  std::abort();
}

}  // namespace leasehold
