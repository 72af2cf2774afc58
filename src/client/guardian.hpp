#pragma once

#include <csignal>

#include "client/commands.hpp"
#include "client/process_group.hpp"

namespace leasehold::client {

// What the kernel sends the guardian when the front process dies.
inline constexpr int kFrontDied = SIGPWR;

// A socket pair that the front process keeps open. A descriptor sent through it and not yet
// received stays open for as long as either process lives.
struct FdStore {
  Fd in;
  Fd out;
};

// The guardian process: runs the program in each term, until it exits by itself or we are told to
// end. Returns the exit code. `signals` must be blocked.
int guard(const Options& options, const Program& program, const sigset_t& signals,
          const FdStore& fd_store);

}  // namespace leasehold::client
