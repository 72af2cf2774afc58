#pragma once

#include <CLI/CLI.hpp>

#include "operator/commands.hpp"

namespace leasehold::cli {

// The commands that use the operator's kubeconfig.
void add_operator_commands(CLI::App& app, operating::Options& options);
// The flags that choose the cluster and the namespace. kubectl also takes them before the command.
void add_cluster_flags(CLI::App& app, operating::Options& options);

}  // namespace leasehold::cli
