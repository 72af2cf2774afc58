#include "client/process_group.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <memory>

#include "base/error.hpp"
#include "base/program.hpp"
#include "base/text.hpp"
#include "client/sidecar_client.hpp"

namespace leasehold::client {
namespace {

constexpr int kCannotRun = 126;

// When one end of a pipe closes, the kernel signals the owner of the other. Both ends are armed,
// since a dying process closes them in no promised order.
bool arm_tripwire(int pipe_end) {
  return fcntl(pipe_end, F_SETOWN, -getpid()) == 0 && fcntl(pipe_end, F_SETSIG, SIGKILL) == 0 &&
         fcntl(pipe_end, F_SETFL, O_ASYNC) == 0;
}

void kill_children() {
  const std::unique_ptr<DIR, int (*)(DIR*)> processes{opendir("/proc"), closedir};
  if (!processes) return;
  while (const dirent* entry = readdir(processes.get())) {  // NOLINT(concurrency-mt-unsafe)
    const auto pid = parse_unsigned(static_cast<const char*>(entry->d_name));
    siginfo_t ignored{};
    // Succeeds only for our own child, whose number can't be reused before we reap it.
    if (pid && waitid(P_PID, static_cast<id_t>(*pid), &ignored, WEXITED | WNOHANG | WNOWAIT) == 0) {
      kill(static_cast<pid_t>(*pid), SIGKILL);
    }
  }
}

}  // namespace

ProcessGroup::ProcessGroup(Program program, std::uint64_t token, int lifeline) {
  program.variables.push_back(fmt::format("LEASEHOLD_TOKEN={}", token));
  std::vector<std::string> variables = environment_with(program.variables);
  const std::vector<char*> argv = as_argv(program.arguments);
  const std::vector<char*> envp = as_argv(variables);
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC), "make a pipe");
  tripwire_reader_ = Fd{ends[0]};
  tripwire_writer_ = Fd{ends[1]};

  leader_ = checked(fork(), "start the command");
  if (leader_ > 0) {
    setpgid(leader_, leader_);  // as the child does, so that the group exists whoever runs first
    return;
  }
  (void)std::signal(SIGPIPE, SIG_DFL);
  pthread_sigmask(SIG_SETMASK, &program.signal_mask, nullptr);
  // The command holds the lifeline too, for when all of our processes are killed at once.
  if (setpgid(0, 0) == 0 && arm_tripwire(ends[0]) && arm_tripwire(ends[1]) &&
      fcntl(lifeline, F_SETFD, 0) == 0) {
    execvpe(program.path.c_str(), argv.data(), envp.data());
  }
  const int cause = errno;
  say(fmt::format("cannot run {}: {}", quote(program.path), errno_text(cause)));
  _exit(kCannotRun);
}

void ProcessGroup::signal(int number) {
  terminated_ = terminated_ || number == SIGTERM;
  if (!empty_) kill(-leader_, number);
}

void ProcessGroup::terminate() {
  if (!terminated_) signal(SIGTERM);
}

void ProcessGroup::destroy() {
  signal(SIGKILL);
  kill_all_descendants();
  empty_ = true;
}

void ProcessGroup::reap() {
  int status = 0;
  for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
    if (pid == leader_ && !exit_code_) exit_code_ = exit_code_of(status);
  }
  empty_ = empty_ || (exit_code_ && kill(-leader_, 0) != 0 && errno == ESRCH);
}

void become_subreaper() { checked(prctl(PR_SET_CHILD_SUBREAPER, 1), "become a subreaper"); }

void kill_all_descendants() {
  // Each death hands us the next generation.
  for (pid_t reaped = 0; (reaped = waitpid(-1, nullptr, WNOHANG)) >= 0;) {
    if (reaped > 0) continue;
    kill_children();
    waitpid(-1, nullptr, 0);
  }
}

int checked(int result, const char* doing) {
  if (result < 0) throw Error("cannot {}: {}", doing, errno_text());
  return result;
}

}  // namespace leasehold::client
