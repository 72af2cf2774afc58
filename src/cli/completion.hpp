#pragma once

#include <CLI/CLI.hpp>
#include <span>

namespace leasehold::cli {

// The first argument with which the shells' scripts ask for completions.
inline constexpr std::string_view kCompleteCommand = "__complete";

// Adds the command that prints those scripts.
void add_completion(CLI::App& app);

// Prints what the last of these words could become, in the form that kubectl expects of a plugin:
// one to a line, and then ":4", or ":0" to have the shell complete a file's name.
[[noreturn]] void complete(const CLI::App& app, std::span<char* const> words);

}  // namespace leasehold::cli
