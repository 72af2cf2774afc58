#pragma once

#include "sidecar/config.hpp"

namespace leasehold::sidecar {

// Runs until a signal ends the process. Throws Error, before any request is sent, on a setting that
// can't be used.
[[noreturn]] void run(Config config);

}  // namespace leasehold::sidecar
