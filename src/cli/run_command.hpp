#pragma once

#include <CLI/CLI.hpp>

#include "cli/run_flags.hpp"

namespace leasehold::cli {

void add_run(CLI::App& app, RunFlags& flags);

}  // namespace leasehold::cli
