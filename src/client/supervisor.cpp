#include "client/supervisor.hpp"

#include <sys/wait.h>

#include <array>
#include <utility>

#include "base/error.hpp"
#include "client/hook.hpp"
#include "client/signals.hpp"

namespace leasehold::client {

Supervisor::Supervisor(const Options& options, Program command, pid_t front)
    : options_(options),
      program_(std::move(command)),
      front_(front),
      signals_(receive_signals(handled_signals())) {
  become_subreaper();
}

void Supervisor::wait(int news_fd, Instant deadline) {
  std::array<pollfd, 2> watched{
      {{.fd = signals_.get(), .events = POLLIN}, {.fd = news_fd, .events = POLLIN}}};
  poll_until(watched, deadline);
  const int signal = take_signal(signals_);
  if (getppid() != front_) {
    clear();
    _exit(kKilled);
  }
  if (signal != 0 && signal != SIGCHLD) handle(signal);
  reap();
}

void Supervisor::start_command(std::uint64_t token) {
  Program command = program_;
  command.variables.push_back(fmt::format("{}={}", kTokenVariable, token));
  start(std::move(command));
}

void Supervisor::start_server() {
  holds_end_signal_ = true;
  start(program_);
}

void Supervisor::start(Program command) {
  if (!options_.state_dir.empty()) note_ = RunNote::begin(options_.state_dir);
  sent_stop_signal_ = sent_it_unasked_ = false;
  command_.emplace(std::move(command));
}

void Supervisor::stop_command() {
  if (!command_) return;
  if (note_) note_->add(RunNote::Mark::stopping);
  const bool was_held = std::exchange(holds_end_signal_, false) && end_signal_ != 0;
  if (std::exchange(sent_stop_signal_, true)) return;
  sent_it_unasked_ = !was_held;
  command_->signal_main(was_held ? end_signal_ : options_.stop_signal);
}

void Supervisor::kill_groups() const {
  if (command_) command_->signal_all(SIGKILL);
  if (hook_) hook_->signal_all(SIGKILL);
}

void Supervisor::clear() {
  kill_groups();
  kill_all_descendants();
  command_.reset();
  hook_.reset();
  note_.reset();
}

std::optional<int> Supervisor::exit_code() const {
  return command_ ? command_->exit_code() : std::nullopt;
}

void Supervisor::start_hook(Program hook, std::uint64_t token, std::string_view reason) {
  const Fd nothing = open_null();  // standard input is the command's
  hook.input = nothing.get();
  hook.variables = program_.variables;
  hook.variables.push_back(fmt::format("{}={}", kTokenVariable, token));
  hook.variables.push_back(fmt::format("{}={}", kReasonVariable, reason));
  hook_.emplace(std::move(hook));
}

std::optional<int> Supervisor::hook_result() const {
  return hook_->is_empty() ? hook_->exit_code() : std::nullopt;
}

bool Supervisor::asks_to_end(int signal) const {
  if (signal == options_.stop_signal || signal == SIGTERM || signal == SIGINT) return true;
  if (signal == SIGHUP) return !command_;
  // Java only prints its threads on SIGQUIT, which is no reason to leave the election for good.
  return signal == SIGQUIT && !holds_end_signal_;
}

void Supervisor::handle(int signal) {
  if (asks_to_end(signal)) {
    end_signal_ = signal;
    if (holds_end_signal_) return;
  }
  if (signal == options_.stop_signal) {
    sent_stop_signal_ = true;
    if (std::exchange(sent_it_unasked_, false)) return;  // the command has had this one
  }
  if (command_) command_->signal_main(signal);
}

void Supervisor::reap() {
  const bool command_ran = !exit_code();
  int status = 0;
  for (pid_t child = 0; (child = waitpid(-1, &status, WNOHANG)) > 0;) {
    if (command_) command_->note_exit(child, status);
    if (hook_) hook_->note_exit(child, status);
  }
  // A shell dies of a stop signal without passing it on, and leaves the real work behind.
  if (command_ran && exit_code()) command_->signal_all(SIGTERM);
  if (hook_ && hook_->exit_code()) kill_hook();
}

}  // namespace leasehold::client
