#include "client/guardian.hpp"

#include <sys/signalfd.h>
#include <sys/socket.h>

#include <array>
#include <cstring>
#include <ctime>

#include "base/backoff.hpp"
#include "client/candidacy.hpp"

namespace leasehold::client {
namespace {

// SIGTERM goes out this fraction of a grant before its end. A healthy renewal always leaves more:
// the retry period is below five sixths of the deadline. At 20s/15s/2s a command outlives 11.1 s
// without a renewal that was due, which covers an outage of 10.5 s and the sidecar's next try.
constexpr int kNoticeFraction = 8;
// SIGKILL goes out at most this long before the end, which leaves the kernel time to step in.
constexpr Duration kLongestKillMargin = 250ms;
constexpr int kSelfDestructFraction = 5;  // of that margin
constexpr Duration kReasonDelay = 100ms;
// The first few are routine: the sidecar may not have seen our last attachment close yet.
constexpr int kFailuresToMention = 4;

// Has the kernel kill this process, and so the group, should we be frozen or stuck as a grant ends.
class SelfDestruct {
 public:
  SelfDestruct() {
    sigevent event{};
    event.sigev_notify = SIGEV_SIGNAL;
    event.sigev_signo = SIGKILL;
    checked(timer_create(CLOCK_BOOTTIME, &event, &timer_), "make a timer");
  }
  SelfDestruct(const SelfDestruct&) = delete;
  SelfDestruct& operator=(const SelfDestruct&) = delete;
  ~SelfDestruct() { timer_delete(timer_); }

  void at(Instant time) { set(time.time_since_epoch()); }
  void disarm() { set(0s); }

 private:
  void set(Duration since_boot) const {
    const itimerspec setting{.it_value = to_timespec(since_boot)};
    checked(timer_settime(timer_, TIMER_ABSTIME, &setting, nullptr), "set a timer");
  }

  timer_t timer_{};
};

// Replaces the descriptor in the store.
void keep_in(const FdStore& fd_store, int fd) {
  char byte = 0;
  recv(fd_store.out.get(), &byte, 1, MSG_DONTWAIT);
  iovec data{.iov_base = &byte, .iov_len = 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof fd)> control{};
  const cmsghdr header{
      .cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  std::memcpy(control.data(), &header, sizeof header);
  std::memcpy(&control.at(CMSG_LEN(0)), &fd, sizeof fd);
  const msghdr message{.msg_iov = &data,
                       .msg_iovlen = 1,
                       .msg_control = control.data(),
                       .msg_controllen = control.size()};
  checked(static_cast<int>(sendmsg(fd_store.in.get(), &message, 0)), "share the connection");
}

bool asks_to_end(int signal) { return signal == SIGTERM || signal == SIGINT || signal == SIGQUIT; }

// How long the program may run.
class Term {
 public:
  explicit Term(const Reply& grant) : token_(grant.token) { extend(grant); }

  // Returns why the program must stop, if it must.
  std::optional<std::string> update(const Candidacy::News& news) {
    if (!news.failure.empty()) return news.failure;
    if (!news.status.leader || news.status.token != token_) {
      return fmt::format("the term ended ({})", news.status.reason);
    }
    extend(news.status);
    if (BootClock::now() >= notice_time()) return "the grant is running out";
    return std::nullopt;
  }

  [[nodiscard]] Instant notice_time() const { return end_ - notice_; }
  [[nodiscard]] Instant kill_time() const { return end_ - kill_margin(); }
  [[nodiscard]] Instant self_destruct_time() const {
    return end_ - (kill_margin() / kSelfDestructFraction);
  }
  [[nodiscard]] Instant end() const { return end_; }

 private:
  [[nodiscard]] Duration kill_margin() const { return std::min(notice_ / 2, kLongestKillMargin); }

  void extend(const Reply& grant) {
    end_ = std::max(end_, grant.grant_end);
    notice_ = std::max(notice_, grant.valid_for / kNoticeFraction);
  }

  std::uint64_t token_;
  Instant end_ = kLongAgo;
  Duration notice_{};
};

class Guardian {
 public:
  Guardian(const Options& options, const Program& program, const sigset_t& signals,
           const FdStore& fd_store)
      : options_(options),
        program_(program),
        fd_store_(fd_store),
        signals_(checked(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), "receive signals")) {}

  int run() {
    while (!exit_code_) {
      campaign();
      if (!exit_code_) idle(-1, BootClock::now() + backoff_.next());
    }
    return *exit_code_;
  }

 private:
  void campaign() {
    Candidacy candidacy{options_};
    std::optional<std::uint64_t> spent;
    while (const auto grant = await_grant(candidacy, spent)) {
      spent = grant->token;
      recover();
      keep_in(fd_store_, candidacy.lifeline());
      await_reason(candidacy, run_term(candidacy, *grant));
    }
    if (exit_code_ && !orphaned_) candidacy.withdraw();
  }

  // Empty when the attachment must close, which confirms a stop whatever else has failed.
  std::optional<Reply> await_grant(Candidacy& candidacy, std::optional<std::uint64_t> spent) {
    while (!exit_code_) {
      const Candidacy::News news = candidacy.latest();
      const Reply& status = news.status;
      if (news.failure_is_lasting) throw Error("{}", news.failure);
      if (!news.failure.empty()) {
        if (++failures_ == kFailuresToMention) say(fmt::format("{}; trying again", news.failure));
        break;
      }
      if (status.leader) {
        // Every grant on a stream is short by the time that its request took to be read.
        if (status.token == spent || BootClock::now() >= Term{status}.notice_time()) break;
        return status;
      }
      if (status.state == "draining" && !candidacy.confirm_stop(news)) break;
      if (!status.state.empty()) recover();
      idle(candidacy.news_fd(), kNever);
    }
    return std::nullopt;
  }

  // Returns the end of the last grant, once every process is gone.
  Instant run_term(Candidacy& candidacy, const Reply& grant) {
    Term term{grant};
    self_destruct_.at(term.self_destruct_time());
    ProcessGroup group{program_, grant.token, candidacy.lifeline()};
    bool stopping = false;
    bool is_last = false;
    for (; !group.is_empty() && !orphaned_ && BootClock::now() < term.kill_time(); group.reap()) {
      const Candidacy::News news = candidacy.latest();
      if (!stopping) {
        const auto loss = group.exit_code() ? std::nullopt : term.update(news);
        self_destruct_.at(term.self_destruct_time());
        stopping = loss || group.exit_code();
        if (stopping) group.terminate();
        if (loss) say(fmt::format("stopping the command: {}", *loss));
        is_last = is_last || group.exit_code();
      }
      const Instant wake = stopping ? term.kill_time() : term.notice_time();
      if (const auto signal = next_signal(candidacy.news_fd(), wake)) {
        is_last = is_last || asks_to_end(*signal);
        group.signal(*signal);
      }
    }
    is_last = is_last || orphaned_ || (!stopping && group.exit_code());
    group.signal(SIGKILL);
    self_destruct_.disarm();
    group.destroy();
    if (is_last) exit_code_ = group.exit_code().value_or(kKilled);
    return term.end();
  }

  // We stop ahead of a grant's end. Confirming at once would hide from the record that it ran out.
  void await_reason(Candidacy& candidacy, Instant grant_end) {
    const Instant deadline = grant_end + kReasonDelay;
    while (!exit_code_ && BootClock::now() < deadline) {
      const Reply status = candidacy.latest().status;
      if (!status.leader || status.grant_end > deadline) break;
      idle(candidacy.news_fd(), deadline);
    }
  }

  void recover() {
    backoff_.reset();
    failures_ = 0;
  }

  // Waits while nothing runs.
  void idle(int news_fd, Instant deadline) {
    const auto signal = next_signal(news_fd, deadline);
    if (signal && (asks_to_end(*signal) || *signal == SIGHUP))
      exit_code_ = kKilledBySignal + *signal;
    if (orphaned_) exit_code_ = kKilled;
  }

  // Waits for anything to happen. Returns a signal that is meant for the program.
  std::optional<int> next_signal(int news_fd, Instant deadline) {
    std::array<pollfd, 2> watched{
        {{.fd = signals_.get(), .events = POLLIN}, {.fd = news_fd, .events = POLLIN}}};
    poll_until(watched, deadline);
    signalfd_siginfo received{};
    if (read(signals_.get(), &received, sizeof received) <= 0) return std::nullopt;
    const auto number = static_cast<int>(received.ssi_signo);
    orphaned_ = orphaned_ || number == kFrontDied;
    if (number == kFrontDied || number == SIGCHLD) return std::nullopt;
    return number;
  }

  const Options& options_;
  const Program& program_;
  const FdStore& fd_store_;
  Fd signals_;
  Backoff backoff_{10ms, 500ms};
  int failures_ = 0;  // to attach, in a row
  SelfDestruct self_destruct_;
  std::optional<int> exit_code_;
  bool orphaned_ = false;
};

}  // namespace

int guard(const Options& options, const Program& program, const sigset_t& signals,
          const FdStore& fd_store) {
  become_subreaper();
  return Guardian{options, program, signals, fd_store}.run();
}

}  // namespace leasehold::client
