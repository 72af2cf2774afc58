// The kubelet counts a probe's delays from the start of the container, and stops asking the startup
// probe once it has passed. Under `exec` the command starts later, and many times, so `probe` keeps
// those rules itself. The kubelet still counts failures and successes.

#include <unistd.h>

#include <optional>
#include <tuple>

#include "base/duration.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "client/checks.hpp"
#include "client/commands.hpp"
#include "client/process_group.hpp"
#include "client/run_note.hpp"
#include "client/sidecar_client.hpp"

namespace leasehold::client {
namespace {

// Why a probe fails. Empty if it passes.
using Failure = std::optional<std::string>;

Failure failure_of(const ProbeSpec& spec) {
  try {
    run_check(spec);
    return std::nullopt;
  } catch (const Error& error) {
    return error.what();
  }
}

// The kubelet would count a startup check that hangs as a failure of the probe that ran it. So it
// runs in a process of its own, which notes a success even if we have stopped waiting.
Failure try_startup(const ProbeSpec& startup, const RunNote& note, Duration patience) {
  Pipe pipe = make_pipe();
  const Fd nothing = open_null();
  if (checked(fork(), "start the startup check") == 0) {
    // The container runtime waits until these are closed.
    for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nothing.get(), fd);
    const Failure failure = failure_of(startup);
    if (failure) {
      std::ignore = write(pipe.writer.get(), failure->data(), failure->size());
    } else {
      note.add(RunNote::Mark::started);
    }
    _exit(0);
  }
  pipe.writer = {};
  const Instant deadline = BootClock::now() + patience;
  const bool has_ended = poll_until(pipe.reader.get(), POLLIN, deadline);
  if (note.has(RunNote::Mark::started)) return std::nullopt;
  return has_ended ? read_all(pipe.reader.get(), "its result", kNever) : "it has not answered yet";
}

Failure judge(bool is_readiness, const ProbeSpec& own, const ProbeSpec& startup,
              const RunNote& note) {
  // The kubelet, too, stops asking these of a container that it is stopping.
  if (!is_readiness && note.has(RunNote::Mark::stopping)) return std::nullopt;
  const Duration age = note.age();
  const auto still_starting = [&](const std::string& why) -> Failure {
    return is_readiness ? Failure{"the command is still starting: " + why} : std::nullopt;
  };
  if (startup.handler != ProbeSpec::Handler::none && !note.has(RunNote::Mark::started)) {
    if (age < startup.initial_delay) return still_starting("the startup probe's delay is not over");
    const bool is_due = age >= startup.allowance();
    const Failure failure =
        try_startup(startup, note, is_due ? 2 * startup.timeout : own.timeout / 2);
    if (failure && is_due) {
      return fmt::format("the startup probe did not pass within {}: {}",
                         format_duration(startup.allowance()), *failure);
    }
    if (failure) return still_starting(*failure);
    if (!is_readiness) return std::nullopt;  // there may be no time left for a second check
  }
  if (age < own.initial_delay) return still_starting("the readiness probe's delay is not over");
  return failure_of(own);
}

}  // namespace

int probe(const Options& options) {
  const std::string& kind = options.operand;
  if (kind != "liveness" && kind != "readiness" && kind != "startup") {
    throw Error("the probe {} is unknown; use liveness, readiness or startup",
                quote(excerpt(kind)));
  }
  if (options.state_dir.empty()) throw Error("probe needs the --state-dir that exec has");
  std::string host = environment("LEASEHOLD_POD_IP");
  if (host.empty()) host = "127.0.0.1";
  const auto parse = [&](const char* flag, const std::vector<std::string>& words) {
    return blaming(flag, [&] { return parse_probe(words, host); });
  };
  const ProbeSpec liveness = parse("--liveness", options.liveness);
  const ProbeSpec readiness = parse("--readiness", options.readiness);
  const ProbeSpec startup = parse("--startup", options.startup);
  ProbeSpec own{.timeout = startup.timeout};
  if (kind != "startup") own = kind == "liveness" ? liveness : readiness;

  const auto note = RunNote::find(options.state_dir);
  if (!note) return 0;
  const Failure failure = judge(kind == "readiness", own, startup, *note);
  if (failure) say(*failure);
  return failure ? 1 : 0;
}

}  // namespace leasehold::client
