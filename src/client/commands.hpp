#pragma once

#include <csignal>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"

// The commands that run in a pod, beside its sidecar. Each returns its exit code or throws Error,
// which means 2. SIGPIPE must be ignored, and no thread started.
namespace leasehold::client {

// How `exec` tells its descendants the name under which it holds its grants.
inline constexpr const char* kExecOwnerVariable = "LEASEHOLD_EXEC_OWNER";
inline constexpr const char* kPostHookCommand = "post-hook";
inline constexpr const char* kOwnBinary = "/proc/self/exe";

struct Options {
  std::string url = "http://127.0.0.1:4040";
  std::string auth_file;
  std::string owner;                     // check, start, stop
  std::string output = "text";           // status, watch: or "json"
  std::optional<Duration> valid_for;     // check
  bool print_token = false;              // check
  std::optional<std::uint64_t> token;    // check, stop
  std::optional<Duration> wait;          // status, check, stop
  std::optional<bool> rejoin;            // stop
  std::optional<Duration> heartbeat;     // start, exec
  std::vector<std::string> command;      // exec
  int stop_signal = SIGTERM;             // exec
  std::optional<Duration> stop_timeout;  // exec
  std::optional<Duration> gain_timeout;  // exec
  std::optional<std::string> on_gain;    // exec
  std::optional<std::string> on_lose;    // exec
  std::string state_dir;                 // exec, probe
  std::string operand;                   // copy's path, probe's kind, or post-hook's URL
  std::vector<std::string> liveness;     // probe
  std::vector<std::string> readiness;    // probe
  std::vector<std::string> startup;      // probe
};

int status(const Options& options);
int watch(const Options& options);
int check(const Options& options);
int start(const Options& options);
int stop(const Options& options);
int exec(const Options& options);
int probe(const Options& options);
int copy(const Options& options);
// How `exec` runs a hook that is a URL.
int post_hook(const Options& options);

}  // namespace leasehold::client
