#pragma once

#include <fmt/format.h>

#include <cstdlib>
#include <source_location>
#include <string>
#include <vector>

#include "base/error.hpp"

namespace leasehold::fuzz {

// One parser under test. On bad input `run` may throw Error, and nothing else.
struct Target {
  std::string name;
  std::vector<std::string> seeds;  // each must be accepted
  void (*run)(const std::string& input);
};

std::vector<Target> text_targets();
std::vector<Target> kube_targets();
std::vector<Target> file_targets();
std::vector<Target> http_targets();
std::vector<Target> client_targets();

// A place for a file or a socket, which is removed when the fuzzer exits.
std::string scratch_path(const char* name);

// Stops the fuzzer, which then saves the input.
inline void require(bool holds, std::source_location where = std::source_location::current()) {
  if (holds) return;
  fmt::print(stderr, "{}:{}: the property does not hold\n", where.file_name(), where.line());
  std::abort();
}

// For a step that has no reason to refuse, such as reading what we wrote ourselves.
template <typename Step>
auto accepted(Step step) {
  try {
    return step();
  } catch (const Error& error) {
    throw std::logic_error(error.what());
  }
}

}  // namespace leasehold::fuzz
