#include "client/process_group.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <memory>
#include <ranges>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/program.hpp"
#include "base/signals.hpp"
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

bool is_program(const std::string& path) {
  struct stat file{};
  return stat(path.c_str(), &file) == 0 && S_ISREG(file.st_mode) && access(path.c_str(), X_OK) == 0;
}

bool redirect(int from, int to) { return from < 0 || from == to || dup2(from, to) == to; }

}  // namespace

std::optional<std::string> find_program(const std::string& name) {
  if (name.find('/') != std::string::npos)
    return is_program(name) ? std::optional{name} : std::nullopt;
  std::string search = environment("PATH");
  if (search.empty()) search = "/bin:/usr/bin";
  for (const auto part : std::views::split(search, ':')) {
    const std::string directory{part.begin(), part.end()};
    std::string path = fmt::format("{}/{}", directory.empty() ? "." : directory, name);
    if (is_program(path)) return path;
  }
  return std::nullopt;
}

ProcessGroup::ProcessGroup(Program program) {
  std::vector<std::string> variables = environment_with(program.variables);
  const std::vector<char*> argv = as_argv(program.arguments);
  const std::vector<char*> envp = as_argv(variables);

  leader_ = checked(fork(), "start a process");
  if (leader_ > 0) {
    setpgid(leader_, leader_);  // as the child does, so that the group exists whoever runs first
    return;
  }
  (void)std::signal(SIGPIPE, SIG_DFL);
  sigset_t none{};
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  if (setpgid(0, 0) == 0 && arm_tripwire(tripwire_.reader.get()) &&
      arm_tripwire(tripwire_.writer.get()) && redirect(program.input, STDIN_FILENO) &&
      redirect(program.output, STDOUT_FILENO) && redirect(program.output, STDERR_FILENO)) {
    execvpe(program.path.c_str(), argv.data(), envp.data());
  }
  const int cause = errno;
  say(fmt::format("cannot run {}: {}", quote(program.path), errno_text(cause)));
  _exit(kCannotRun);
}

void ProcessGroup::signal_main(int number) const {
  if (!exit_code_) kill(leader_, number);
}

void ProcessGroup::signal_all(int number) const {
  if (!empty_) kill(-leader_, number);
}

void ProcessGroup::note_exit(pid_t child, int wait_status) {
  if (child == leader_ && !exit_code_) exit_code_ = exit_code_of(wait_status);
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

Fd receive_signals(const sigset_t& signals) {
  (void)std::signal(SIGCHLD, SIG_DFL);  // if our parent ignored it, exit codes would be lost
  return divert_signals(signals);
}

int take_signal(const Fd& signals) {
  const auto received = read_signal(signals);
  // Ctrl-Z would stop the command but not us, and so not give the terminal back.
  if (!received || (received->ssi_signo == SIGTSTP && received->ssi_code == SI_KERNEL)) return 0;
  return static_cast<int>(received->ssi_signo);
}

Pipe make_pipe() {
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC), "make a pipe");
  return {.reader = Fd{ends[0]}, .writer = Fd{ends[1]}};
}

Fd open_null() { return Fd{checked(open("/dev/null", O_RDWR | O_CLOEXEC), "open /dev/null")}; }

int checked(int result, const char* doing) {
  if (result < 0) throw Error("cannot {}: {}", doing, errno_text());
  return result;
}

}  // namespace leasehold::client
