#pragma once

#include "client/commands.hpp"
#include "client/hook.hpp"
#include "client/lifeline_store.hpp"
#include "client/supervisor.hpp"

namespace leasehold::client {

// The guardian process: campaigns and leads, until the command exits by itself or we are told to
// end. Returns the exit code.
int guard(const Options& options, const Hooks& hooks, Supervisor& supervisor,
          const LifelineStore& store);

}  // namespace leasehold::client
