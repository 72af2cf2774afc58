#pragma once

#include <CLI/CLI.hpp>

#include "client/commands.hpp"

namespace leasehold::cli {

// The commands that run in a pod, beside its sidecar.
void add_client_commands(CLI::App& app, client::Options& options, int& exit_code);

}  // namespace leasehold::cli
