// `leasehold exec` is two processes, so that killing either leaves the other to clean up. The front
// is the one that was started, and only relays. Its child, the guardian, does the work. Both hold
// the lifeline, and neither lets go of it until every descendant is gone.

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <ranges>

#include "base/files.hpp"
#include "base/text.hpp"
#include "client/commands.hpp"
#include "client/guardian.hpp"
#include "client/sidecar_client.hpp"

namespace leasehold::client {
namespace {

constexpr int kNotFound = 127;
constexpr std::size_t kOwnerLength = 12;
constexpr Duration kShortestHeartbeat = 100ms;

bool is_program(const std::string& path) {
  struct stat file{};
  return stat(path.c_str(), &file) == 0 && S_ISREG(file.st_mode) && access(path.c_str(), X_OK) == 0;
}

// Now, so that a mistake shows at the start and not at a takeover.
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

sigset_t handled_signals() {
  sigset_t signals{};
  sigemptyset(&signals);
  for (const int number : {SIGTERM, SIGINT, SIGQUIT, SIGHUP, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH,
                           SIGCHLD, kFrontDied}) {
    sigaddset(&signals, number);
  }
  return signals;
}

int relay(pid_t guardian, const sigset_t& signals) {
  while (true) {
    const int number = sigwaitinfo(&signals, nullptr);
    if (number > 0 && number != SIGCHLD && number != kFrontDied) kill(guardian, number);
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {  // as PID 1, any orphan
      if (pid != guardian) continue;
      if (WIFSIGNALED(status)) {
        kill_all_descendants();
        say("the command was killed, because its guardian was killed or slept through a grant");
      }
      return exit_code_of(status);
    }
  }
}

}  // namespace

int exec(const Options& options) {
  if (options.command.empty()) throw Error("exec needs a command: leasehold exec -- CMD [ARG...]");
  if (options.heartbeat && *options.heartbeat < kShortestHeartbeat) {
    throw Error("--heartbeat must be at least 100ms");
  }
  const auto path = find_program(options.command.front());
  if (!path) {
    say(fmt::format("{} is not a program, or not on PATH", quote(options.command.front())));
    return kNotFound;
  }
  Options named = options;
  named.owner = "exec-" + random_name(kOwnerLength);
  Program program{.path = *path,
                  .arguments = options.command,
                  .variables = {fmt::format("{}={}", kExecOwnerVariable, named.owner)}};

  const sigset_t signals = handled_signals();
  (void)std::signal(SIGCHLD, SIG_DFL);  // if our parent ignored it, exit codes would be lost
  pthread_sigmask(SIG_BLOCK, &signals, &program.signal_mask);
  become_subreaper();
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, ends.data()), "make a socket pair");
  const FdStore fd_store{.in = Fd{ends[0]}, .out = Fd{ends[1]}};

  const pid_t front = getpid();
  const pid_t guardian = checked(fork(), "start the guardian");
  if (guardian > 0) return relay(guardian, signals);

  setsid();  // out of reach of whatever kills or stops the front's whole group
  checked(prctl(PR_SET_PDEATHSIG, kFrontDied), "watch the front process");
  if (getppid() != front) return kKilled;
  return guard(named, program, signals, fd_store);
}

}  // namespace leasehold::client
