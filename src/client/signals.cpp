#include "client/signals.hpp"

#include <array>
#include <optional>
#include <string>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"

namespace leasehold::client {
namespace {

constexpr std::array<std::pair<std::string_view, int>, 31> kSignalNames{{
    {"hup", SIGHUP},   {"int", SIGINT},       {"quit", SIGQUIT}, {"ill", SIGILL},
    {"trap", SIGTRAP}, {"abrt", SIGABRT},     {"bus", SIGBUS},   {"fpe", SIGFPE},
    {"kill", SIGKILL}, {"usr1", SIGUSR1},     {"segv", SIGSEGV}, {"usr2", SIGUSR2},
    {"pipe", SIGPIPE}, {"alrm", SIGALRM},     {"term", SIGTERM}, {"stkflt", SIGSTKFLT},
    {"chld", SIGCHLD}, {"cont", SIGCONT},     {"stop", SIGSTOP}, {"tstp", SIGTSTP},
    {"ttin", SIGTTIN}, {"ttou", SIGTTOU},     {"urg", SIGURG},   {"xcpu", SIGXCPU},
    {"xfsz", SIGXFSZ}, {"vtalrm", SIGVTALRM}, {"prof", SIGPROF}, {"winch", SIGWINCH},
    {"io", SIGIO},     {"pwr", SIGPWR},       {"sys", SIGSYS},
}};

std::optional<int> signal_named(std::string_view name) {
  if (name.starts_with("sig")) name.remove_prefix(3);
  for (const auto& [known, number] : kSignalNames) {
    if (name == known) return number;
  }
  for (int number = SIGRTMIN; number <= SIGRTMAX; ++number) {
    if (name == (number == SIGRTMIN ? "rtmin" : fmt::format("rtmin+{}", number - SIGRTMIN)) ||
        name == (number == SIGRTMAX ? "rtmax" : fmt::format("rtmax-{}", SIGRTMAX - number))) {
      return number;
    }
  }
  return std::nullopt;
}

}  // namespace

sigset_t handled_signals() {
  sigset_t signals{};
  sigfillset(&signals);
  // These report our own faults, or can't be caught.
  for (const int number : {SIGILL, SIGTRAP, SIGBUS, SIGFPE, SIGSEGV, SIGSYS, SIGPIPE, SIGSTOP}) {
    sigdelset(&signals, number);
  }
  return signals;
}

int parse_stop_signal(std::string_view text) {
  std::optional<int> number = signal_named(to_lower(text));
  if (const auto digits = parse_unsigned(text); digits && *digits > 0 && *digits < NSIG) {
    number = static_cast<int>(*digits);
  }
  if (!number) {
    throw Error("{} is not a signal; write it as in a Dockerfile, such as SIGQUIT or 3",
                quote(excerpt(text)));
  }
  const sigset_t handled = handled_signals();
  if (*number == SIGCHLD || sigismember(&handled, *number) != 1) {
    throw Error("exec can't pass on {}; choose another signal", quote(excerpt(text)));
  }
  return *number;
}

}  // namespace leasehold::client
