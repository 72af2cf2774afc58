// `leasehold exec` is two processes, so that killing either leaves the other to clean up. The front
// is the one that was started, and only relays. Its child, the guardian, does the work. Both hold
// the lifeline, and neither lets go of it until every descendant is gone.

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.hpp"
#include "client/commands.hpp"
#include "client/guardian.hpp"
#include "client/sidecar_client.hpp"
#include "client/signals.hpp"

namespace leasehold::client {
namespace {

constexpr int kNotFound = 127;
constexpr std::size_t kOwnerLength = 12;
constexpr Duration kShortestHeartbeat = 100ms;

// Now, so that a mistake shows at the start and not at a takeover.
void check_settings(const Options& options) {
  if (options.command.empty()) throw Error("exec needs a command: leasehold exec -- CMD [ARG...]");
  if (options.heartbeat && *options.heartbeat < kShortestHeartbeat) {
    throw Error("--heartbeat must be at least 100ms");
  }
  if (options.stop_timeout == 0s) throw Error("--stop-timeout must be above 0");
  if (options.gain_timeout == 0s) throw Error("--gain-timeout must be above 0");
  if (options.gain_timeout && !options.on_gain) throw Error("--gain-timeout needs --on-gain");
  if (!options.state_dir.empty()) RunNote::begin(options.state_dir);
  const SidecarClient checks_the_url{options};
}

int relay(pid_t guardian, const Fd& signals) {
  while (true) {
    poll_until(signals.get(), POLLIN, kNever);
    const int number = take_signal(signals);
    if (number != 0 && number != SIGCHLD) kill(guardian, number);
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
  check_settings(options);
  const auto path = find_program(options.command.front());
  if (!path) {
    say(fmt::format("{} is not a program, or not on PATH", quote(options.command.front())));
    return kNotFound;
  }
  const Hooks hooks{options};
  Options named = options;
  named.owner = "exec-" + random_name(kOwnerLength);
  const Program command{.path = *path,
                        .arguments = options.command,
                        .variables = {fmt::format("{}={}", kExecOwnerVariable, named.owner)}};
  const Fd front_signals = receive_signals(handled_signals());
  const LifelineStore store;
  become_subreaper();

  const pid_t front = getpid();
  const pid_t guardian = checked(fork(), "start the guardian");
  if (guardian > 0) return relay(guardian, front_signals);

  setsid();  // out of reach of whatever kills or stops the front's whole group
  // It only wakes the guardian, and every other signal may be meant for the command.
  checked(prctl(PR_SET_PDEATHSIG, SIGCHLD), "watch the front process");
  if (getppid() != front) return kKilled;
  Supervisor supervisor{named, command, front};
  return guard(named, hooks, supervisor, store);
}

}  // namespace leasehold::client
