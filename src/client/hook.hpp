#pragma once

#include <optional>

#include "base/backoff.hpp"
#include "client/commands.hpp"
#include "client/process_group.hpp"

namespace leasehold::client {

inline constexpr const char* kTokenVariable = "LEASEHOLD_TOKEN";
inline constexpr const char* kReasonVariable = "LEASEHOLD_REASON";

// The pauses between tries of a hook, while its server starts.
inline Backoff hook_backoff() { return {50ms, 1s}; }

// A hook that is a URL is a program too, so that it can be ended at once in the same way.
struct Hooks {
  // Throws an Error that names the flag at fault.
  explicit Hooks(const Options& options);

  [[nodiscard]] bool any() const { return gain || lose; }

  std::optional<Program> gain;
  std::optional<Program> lose;
};

}  // namespace leasehold::client
