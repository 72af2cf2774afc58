#pragma once

#include "client/probe_spec.hpp"

namespace leasehold::client {

// Runs a probe's handler once, by the kubelet's rules. A failure throws an Error that says why.
void run_check(const ProbeSpec& spec);

}  // namespace leasehold::client
