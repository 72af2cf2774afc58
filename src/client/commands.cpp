#include "client/commands.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <thread>

#include "base/backoff.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "client/sidecar_client.hpp"

namespace leasehold::client {
namespace {

constexpr int kYes = 0;
constexpr int kNo = 1;
constexpr Duration kWatchWait = 1min;
constexpr Duration kWatchRetry = 500ms;

void print(const std::string& line) {
  if (std::puts(line.c_str()) == EOF || std::fflush(stdout) == EOF) {
    throw Error("cannot write to standard output: {}", errno_text());
  }
}

// Anybody who can write the Lease chooses the holder's name, so it must not drive a terminal.
std::string printable(const std::string& text) {
  const bool plain =
      std::ranges::none_of(text, [](unsigned char c) { return c < ' ' || c == 0x7f; });
  return plain ? text : quote(text);
}

std::string describe(const Reply& status) {
  std::string lines = printable(status.summary) + '\n';
  const auto add = [&](std::string_view label, const std::string& value) {
    if (!value.empty()) lines += fmt::format("\n{:<11}{}", label, printable(value));
  };
  add("Lease:", status.lease);
  add("This pod:", status.identity);
  add("State:", status.state);
  add("Reason:", status.reason);
  add("Campaign:", status.campaign);
  add("Holder:", status.name);
  if (status.leader) {
    add("Token:", std::to_string(status.token));
    add("Valid for:",
        fmt::format("{:.1f}s", std::chrono::duration<double>(status.valid_for).count()));
  }
  add("Error:", status.error);
  return lines;
}

std::string one_line(const Reply& status) {
  return fmt::format("{} {:<9} {}", format_time(wall_now()), printable(status.state),
                     printable(status.summary));
}

// Outlasts a restart of the sidecar.
Reply next_change(SidecarClient& sidecar, const std::string& revision) {
  bool complained = false;
  while (true) {
    try {
      Reply status = sidecar.get(Target{"/status"}.with("after", revision).waiting(kWatchWait));
      if (status.revision != revision) return status;
      complained = false;
    } catch (const Error& error) {
      if (!std::exchange(complained, true)) say(fmt::format("{}; trying again", error.what()));
      std::this_thread::sleep_for(kWatchRetry);
    }
  }
}

Reply first_status(const Options& options) {
  SidecarClient sidecar{options};
  const Instant deadline = BootClock::now() + options.wait.value_or(0s);
  for (Backoff backoff{2ms, kWatchRetry};; std::this_thread::sleep_for(backoff.next())) {
    try {
      return sidecar.get(Target{"/status"});
    } catch (const Error&) {
      if (BootClock::now() >= deadline) throw;
    }
  }
}

}  // namespace

int status(const Options& options) {
  const Reply status = first_status(options);
  print(options.output == "json" ? status.json : describe(status));
  return kYes;
}

int watch(const Options& options) {
  // As PID 1 we would ignore a signal that has no handler.
  for (const int number : {SIGTERM, SIGINT}) (void)std::signal(number, [](int) { _exit(kYes); });
  SidecarClient sidecar{options};
  Reply status = sidecar.get(Target{"/status"});
  while (true) {
    print(options.output == "json" ? status.json : one_line(status));
    status = next_change(sidecar, status.revision);
  }
}

int check(const Options& options) {
  Target fence{"/fence"};
  fence.with("token", options.token).with("for", options.valid_for).waiting(options.wait);
  // `exec` confirms for its descendants once they are gone. `stop` never speaks for it.
  Options asker = options;
  if (auto exec = environment(kExecOwnerVariable); !exec.empty()) asker.owner = std::move(exec);
  try {
    const Reply grant = SidecarClient{asker}.get(fence);
    if (grant.grant_end - options.valid_for.value_or(0s) <= BootClock::now()) return kNo;
    if (options.print_token) print(std::to_string(grant.token));
    return kYes;
  } catch (const SidecarError& refusal) {
    if (refusal.is_conflict()) return kNo;
    throw;
  }
}

int start(const Options& options) {
  SidecarClient{options}.post(Target{"/start"}.with("heartbeat", options.heartbeat));
  return kYes;
}

int stop(const Options& options) {
  Target target{"/stop"};
  target.with("token", options.token).waiting(options.wait);
  if (options.rejoin) target.with("rejoin", *options.rejoin ? "true" : "false");
  if (SidecarClient{options}.post(target).released) return kYes;
  say("the Lease is not released yet; the sidecar keeps trying");
  return kNo;
}

}  // namespace leasehold::client
