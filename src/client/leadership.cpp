#include "client/leadership.hpp"

#include <algorithm>

#include "base/backoff.hpp"
#include "base/duration.hpp"

namespace leasehold::client {
namespace {

constexpr Duration kDefaultGainTimeout = 30s;
constexpr const char* kGainFailed = "gain_failed";
constexpr int kNotDemoted = 1;

}  // namespace

Leadership::Outcome Leadership::run_command() {
  supervisor_.start_command(term_.token());
  await([&] { return supervisor_.exit_code() || term_.ending(); });
  const bool has_exited = supervisor_.exit_code().has_value();
  if (!has_exited) say(fmt::format("stopping the command: {}", term_.ending()->explanation));
  const int code = stop_command();
  if (has_exited || supervisor_.end_signal() != 0) return {.exit_code = code};
  return {};
}

Leadership::Outcome Leadership::run_hooks(const Hooks& hooks) {
  const bool gain_is_settled = !hooks.gain || promote(*hooks.gain);
  await([&] { return is_over(); });
  if (supervisor_.exit_code()) return {.exit_code = stop_command()};

  say(fmt::format("giving up the lead: {}", term_.ending()->explanation));
  // A server may yet act on a call that was cut off, even after it has answered the lose hook.
  if (demote(hooks.lose) && gain_is_settled) {
    return {.command_has_ended = false, .gives_way = term_.ending()->reason == kGainFailed};
  }
  const bool has_exited = supervisor_.exit_code().has_value();
  if (!has_exited) say("stopping the command, since it may still act as the leader");
  const int code = stop_command();
  return {.exit_code = has_exited || supervisor_.end_signal() != 0 ? code : kNotDemoted};
}

// False if the deadline, or the time to kill, came first.
bool Leadership::await(const std::function<bool()>& is_done, Instant deadline) {
  while (true) {
    term_.update(candidacy_.latest());
    if (is_done()) return true;
    const Instant limit = std::min(deadline, term_.ending() ? term_.kill_time() : kNever);
    if (BootClock::now() >= limit) return false;
    supervisor_.wait(candidacy_.news_fd(),
                     term_.ending() ? limit : std::min(limit, term_.notice_time()));
  }
}

// For a server, a signal to end also ends the term.
bool Leadership::is_over() {
  if (supervisor_.end_signal() != 0) term_.end({"shutdown", "exec was told to end"});
  return term_.ending() || supervisor_.exit_code();
}

// Returns its exit code.
int Leadership::stop_command() {
  // What a crash leaves behind must not keep the Lease for long.
  if (!term_.ending() && supervisor_.end_signal() == 0) term_.stop_extending();
  term_.end({"app_down", "the command has exited"});
  supervisor_.stop_command();
  if (!await([&] { return supervisor_.command_is_gone(); })) {
    say("killing the command, since its time to stop is up");
  }
  supervisor_.kill_groups();
  return supervisor_.exit_code().value_or(kKilled);
}

// Tries until it succeeds or the term is over. False if a try had to be cut off.
bool Leadership::promote(const Program& hook) {
  const Duration timeout = options_.gain_timeout.value_or(kDefaultGainTimeout);
  const Instant deadline = BootClock::now() + timeout;
  const auto goes_on_after = [&](const std::function<bool()>& is_done, Instant limit) {
    await([&] { return is_done() || is_over(); }, std::min(limit, deadline));
    if (BootClock::now() >= deadline && supervisor_.hook_result() != 0) {
      term_.end({kGainFailed,
                 fmt::format("--on-gain did not succeed within {}", format_duration(timeout))});
    }
    return !is_over();
  };
  for (Backoff backoff = hook_backoff();;) {
    supervisor_.start_hook(hook, term_.token(), "elected");
    if (!goes_on_after([&] { return supervisor_.hook_result().has_value(); }, kNever)) {
      const Instant now = BootClock::now();  // the other half is for the lose hook
      return finish_hook("--on-gain", now + (term_.kill_time() - now) / 2);
    }
    if (supervisor_.hook_result() == 0) return true;
    say(fmt::format("--on-gain exited with {}; trying again", *supervisor_.hook_result()));
    if (!goes_on_after([] { return false; }, BootClock::now() + backoff.next())) return true;
  }
}

// False if it had to be killed.
bool Leadership::finish_hook(const char* flag, Instant deadline) {
  const auto has_ended = [&] { return supervisor_.hook_result() || supervisor_.exit_code(); };
  if (!await(has_ended, deadline)) say(fmt::format("{} did not finish in time", flag));
  if (supervisor_.hook_result()) return true;
  supervisor_.kill_hook();
  await(has_ended);
  return false;
}

bool Leadership::demote(const std::optional<Program>& hook) {
  if (!hook) {
    say("there is no --on-lose hook");
    return false;
  }
  supervisor_.start_hook(*hook, term_.token(), term_.ending()->reason);
  if (!finish_hook("--on-lose", kNever)) return false;
  const int code = *supervisor_.hook_result();
  if (code != 0) say(fmt::format("--on-lose exited with {}", code));
  return code == 0;
}

}  // namespace leasehold::client
