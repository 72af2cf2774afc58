#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "base/fd.hpp"
#include "base/program.hpp"

namespace leasehold::client {

inline constexpr int kKilled = kKilledBySignal + SIGKILL;

struct Pipe {
  Fd reader;
  Fd writer;
};
Pipe make_pipe();

struct Program {
  std::string path;
  std::vector<std::string> arguments;
  std::vector<std::string> variables;  // NAME=VALUE, beside our own
  int input = STDIN_FILENO;
  int output = -1;  // for standard output and error, in place of ours
};

// Looks on PATH as a shell does. Empty if there is no such program.
std::optional<std::string> find_program(const std::string& name);

// One run of a program, in a new process group. The kernel kills the group when this object goes,
// or the caller dies.
class ProcessGroup {
 public:
  explicit ProcessGroup(Program program);

  // To the main process alone, as a container runtime sends it.
  void signal_main(int number) const;
  void signal_all(int number) const;

  // Takes the news that some child of the caller has ended.
  void note_exit(pid_t child, int wait_status);
  // The caller must be a subreaper, to hear of the last exit.
  [[nodiscard]] bool is_empty() const { return empty_; }
  // That of the main process, once it has exited.
  [[nodiscard]] std::optional<int> exit_code() const { return exit_code_; }

 private:
  pid_t leader_ = 0;
  Pipe tripwire_ = make_pipe();
  std::optional<int> exit_code_;
  bool empty_ = false;  // from then on, its number may be another's
};

// Makes orphans among our descendants our children, so that none can hide.
void become_subreaper();
// Returns when all are gone.
void kill_all_descendants();

// Blocks these signals, which must include SIGCHLD, and returns where to read them.
Fd receive_signals(const sigset_t& signals);
// 0 if there is none.
int take_signal(const Fd& signals);

Fd open_null();

// Returns the result of a system call, or throws an Error that says what we were doing.
int checked(int result, const char* doing);

}  // namespace leasehold::client
