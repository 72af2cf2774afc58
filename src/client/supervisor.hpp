#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "client/commands.hpp"
#include "client/process_group.hpp"
#include "client/run_note.hpp"

namespace leasehold::client {

// The guardian's children, which are the command and at most one hook, and the signals that are
// meant for them. It knows nothing of the election.
class Supervisor {
 public:
  // If the process `front` dies, the next wait kills every descendant and exits.
  Supervisor(const Options& options, Program command, pid_t front);
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  ~Supervisor() { kill_all_descendants(); }

  // Returns when anything has happened, `news_fd` is readable, or the deadline has come.
  void wait(int news_fd, Instant deadline);
  // The signal that has asked `exec` to end, or 0.
  [[nodiscard]] int end_signal() const { return end_signal_; }

  void start_command(std::uint64_t token);
  // A server must stay up for its lose hook, so a signal to end reaches it only with stop_command.
  void start_server();
  // Sends the stop signal, once only: many programs take a second one as "quit now".
  void stop_command();
  // SIGKILL for the command and any hook.
  void kill_groups() const;
  // Also kills the descendants that have left their groups. Returns when all are gone.
  void clear();
  [[nodiscard]] bool command_is_gone() const { return !command_ || command_->is_empty(); }
  // That of the command's main process, once it has exited.
  [[nodiscard]] std::optional<int> exit_code() const;

  void start_hook(Program hook, std::uint64_t token, std::string_view reason);
  void kill_hook() const { hook_->signal_all(SIGKILL); }
  // The last hook's exit code, once nothing of it is left.
  [[nodiscard]] std::optional<int> hook_result() const;

 private:
  void start(Program command);
  [[nodiscard]] bool asks_to_end(int signal) const;
  void handle(int signal);
  void reap();

  const Options& options_;
  Program program_;
  pid_t front_;
  Fd signals_;
  std::optional<ProcessGroup> command_;
  std::optional<ProcessGroup> hook_;
  std::optional<RunNote> note_;
  int end_signal_ = 0;
  bool holds_end_signal_ = false;
  bool sent_stop_signal_ = false;
  bool sent_it_unasked_ = false;
};

}  // namespace leasehold::client
