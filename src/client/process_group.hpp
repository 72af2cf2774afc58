#pragma once

#include <sys/types.h>

#include <csignal>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/fd.hpp"
#include "base/program.hpp"

namespace leasehold::client {

inline constexpr int kKilled = kKilledBySignal + SIGKILL;

struct Program {
  std::string path;
  std::vector<std::string> arguments;
  std::vector<std::string> variables;  // NAME=VALUE, beside our own
  sigset_t signal_mask{};
};

// One run of a program, in a new process group. The caller must be a subreaper and have no other
// child. The kernel kills the group if the caller dies.
class ProcessGroup {
 public:
  ProcessGroup(Program program, std::uint64_t token, int lifeline);
  ProcessGroup(const ProcessGroup&) = delete;
  ProcessGroup& operator=(const ProcessGroup&) = delete;
  ~ProcessGroup() { destroy(); }

  void signal(int number);
  // SIGTERM, unless it has been sent before: many programs take a second one as "quit now".
  void terminate();
  // SIGKILL, also for descendants that have left the group. Returns when all are gone.
  void destroy();

  void reap();
  [[nodiscard]] bool is_empty() const { return empty_; }
  // That of the program itself, once it has exited.
  [[nodiscard]] std::optional<int> exit_code() const { return exit_code_; }

 private:
  pid_t leader_ = 0;
  Fd tripwire_reader_;
  Fd tripwire_writer_;
  std::optional<int> exit_code_;
  bool terminated_ = false;
  bool empty_ = false;  // from then on, its number may be another's
};

// Makes orphans among our descendants our children, so that none can hide.
void become_subreaper();
void kill_all_descendants();

// Returns the result of a system call, or throws an Error that says what we were doing.
int checked(int result, const char* doing);

}  // namespace leasehold::client
