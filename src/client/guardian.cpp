#include "client/guardian.hpp"

#include <functional>

#include "base/backoff.hpp"
#include "client/candidacy.hpp"
#include "client/leadership.hpp"
#include "client/term.hpp"

namespace leasehold::client {
namespace {

constexpr Duration kReasonDelay = 100ms;
// The first few are routine: the sidecar may not have seen our last attachment close yet.
constexpr int kFailuresToMention = 4;

class Guardian {
 public:
  Guardian(const Options& options, const Hooks& hooks, Supervisor& supervisor,
           const LifelineStore& store)
      : options_(options), hooks_(hooks), supervisor_(supervisor), store_(store) {}

  int run() {
    if (hooks_.any()) supervisor_.start_server();
    if (hooks_.lose) demote_at_start();
    while (!must_end()) {
      campaign();
      if (!must_end()) supervisor_.wait(-1, BootClock::now() + backoff_.next());
    }
    if (exit_code_) return *exit_code_;
    return hooks_.any() ? stop_follower() : kKilledBySignal + supervisor_.end_signal();
  }

 private:
  [[nodiscard]] bool must_end() const {
    return exit_code_ || supervisor_.end_signal() != 0 || supervisor_.exit_code();
  }

  void campaign() {
    Candidacy candidacy{options_};
    try {
      std::optional<std::uint64_t> spent;
      while (const auto grant = await_grant(candidacy, spent)) {
        spent = grant->token;
        recover();
        lead(candidacy, *grant);
      }
    } catch (...) {
      supervisor_.clear();  // before the lifeline closes
      throw;
    }
    if (!must_end()) return;
    supervisor_.stop_command();  // a server that only follows need not wait for the sidecar
    candidacy.withdraw();
  }

  // Empty when the attachment must close, which confirms a stop whatever else has failed.
  std::optional<Reply> await_grant(Candidacy& candidacy, std::optional<std::uint64_t> spent) {
    while (!must_end()) {
      const Candidacy::News news = candidacy.latest();
      const Reply& status = news.status;
      if (news.failure_is_lasting) throw Error("{}", news.failure);
      if (!news.failure.empty()) {
        if (++failures_ == kFailuresToMention) say(fmt::format("{}; trying again", news.failure));
        break;
      }
      if (status.leader) {
        // Every grant on a stream is short by the time that its request took to be read.
        if (status.token == spent || !Term::can_begin(status)) break;
        return status;
      }
      if (status.state == "draining" && !candidacy.confirm_stop(news)) break;
      if (!status.state.empty()) recover();
      supervisor_.wait(candidacy.news_fd(), kNever);
    }
    return std::nullopt;
  }

  // Returns once nothing acts as the leader.
  void lead(Candidacy& candidacy, const Reply& grant) {
    store_.keep(candidacy.lifeline());
    std::optional<Term> term{std::in_place, grant, options_.stop_timeout};
    Leadership leadership{options_, supervisor_, candidacy, *term};
    const auto outcome = hooks_.any() ? leadership.run_hooks(hooks_) : leadership.run_command();
    const Instant grant_end = term->safe_until();
    const bool ran_out = BootClock::now() >= term->notice_time();
    term.reset();
    if (outcome.command_has_ended) supervisor_.clear();
    exit_code_ = outcome.exit_code;
    if (outcome.gives_way) give_way(candidacy, grant.token, grant_end);
    if (ran_out) await_reason(candidacy, grant_end);
  }

  // Waits to hear of it, or we would attach again, which tells the sidecar that we want to lead.
  void give_way(Candidacy& candidacy, std::uint64_t token, Instant deadline) {
    if (!candidacy.confirm_stop(candidacy.latest())) return;
    await_end(candidacy, deadline, [&](const Reply& status) { return status.token != token; });
  }

  // We stop ahead of a grant's end. Confirming at once would hide from the record that it ran out.
  void await_reason(Candidacy& candidacy, Instant grant_end) {
    const Instant deadline = grant_end + kReasonDelay;
    await_end(candidacy, deadline,
              [&](const Reply& status) { return status.grant_end > deadline; });
  }

  // Until the sidecar says that we don't lead, or sends a grant that makes the wait pointless.
  void await_end(Candidacy& candidacy, Instant deadline,
                 const std::function<bool(const Reply&)>& is_new) {
    while (!must_end() && BootClock::now() < deadline) {
      const Reply status = candidacy.latest().status;
      if (!status.leader || is_new(status)) break;
      supervisor_.wait(candidacy.news_fd(), deadline);
    }
  }

  void recover() {
    backoff_.reset();
    failures_ = 0;
  }

  // The server may have saved its role on disk, and so have come up as a leader.
  void demote_at_start() {
    const auto has_ended = [&] { return supervisor_.hook_result() || must_end(); };
    for (Backoff backoff = hook_backoff(); !must_end();) {
      supervisor_.start_hook(*hooks_.lose, 0, "not_started");
      await(has_ended, stop_deadline());
      supervisor_.kill_hook();
      await(has_ended, kNever);
      if (must_end() || supervisor_.hook_result() == 0) return;
      say(fmt::format("--on-lose exited with {}; it must succeed once before this pod can lead",
                      *supervisor_.hook_result()));
      await([&] { return must_end(); }, BootClock::now() + backoff.next());
    }
  }

  // No Lease waits for it, so it may take as long as the kubelet allows.
  int stop_follower() {
    supervisor_.stop_command();
    await([&] { return supervisor_.exit_code().has_value(); }, kNever);
    await([&] { return supervisor_.command_is_gone(); }, stop_deadline());
    return *supervisor_.exit_code();
  }

  [[nodiscard]] Instant stop_deadline() const {
    return BootClock::now() + options_.stop_timeout.value_or(kDefaultStopTimeout);
  }

  void await(const std::function<bool()>& is_done, Instant deadline) {
    while (!is_done() && BootClock::now() < deadline) supervisor_.wait(-1, deadline);
  }

  const Options& options_;
  const Hooks& hooks_;
  Supervisor& supervisor_;
  const LifelineStore& store_;
  Backoff backoff_{10ms, 500ms};
  int failures_ = 0;  // to attach, in a row
  std::optional<int> exit_code_;
};

}  // namespace

int guard(const Options& options, const Hooks& hooks, Supervisor& supervisor,
          const LifelineStore& store) {
  return Guardian{options, hooks, supervisor, store}.run();
}

}  // namespace leasehold::client
