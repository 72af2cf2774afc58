#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

// What starting another program takes.
namespace leasehold {

// Our own environment, with these NAME=VALUE pairs added or replacing ours.
inline std::vector<std::string> environment_with(std::vector<std::string> variables) {
  for (char* const* inherited = environ; *inherited != nullptr; ++inherited) {
    const std::string_view variable{*inherited};
    const auto name = variable.substr(0, variable.find('=') + 1);
    if (std::ranges::none_of(variables, [&](const auto& set) { return set.starts_with(name); })) {
      variables.emplace_back(variable);
    }
  }
  return variables;
}

// Null-terminated, and valid for as long as `words` is.
inline std::vector<char*> as_argv(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

// As a shell reports it.
inline constexpr int kKilledBySignal = 128;
inline int exit_code_of(int wait_status) {
  return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status)
                                : kKilledBySignal + WTERMSIG(wait_status);
}

}  // namespace leasehold
