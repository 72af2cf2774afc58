#include "client/term.hpp"

#include <algorithm>
#include <csignal>

#include "client/process_group.hpp"

namespace leasehold::client {
namespace {

// The stop begins this fraction of a grant before its end. A healthy renewal always leaves more:
// the retry period is below five sixths of the deadline. At 20s/15s/2s a command outlives 11.1 s
// without a renewal that was due, which covers an outage of 10.5 s and the sidecar's next try.
constexpr int kNoticeFraction = 8;
// SIGKILL goes out at most this long before the end, which leaves the kernel time to step in.
constexpr Duration kLongestKillMargin = 250ms;
constexpr int kSelfDestructFraction = 5;  // of that margin

}  // namespace

bool Term::can_begin(const Reply& grant) {
  return BootClock::now() < grant.grant_end - grant.valid_for / kNoticeFraction;
}

Term::Term(const Reply& grant, std::optional<Duration> stop_timeout)
    : token_(grant.token), stop_timeout_(stop_timeout) {
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGKILL;
  checked(timer_create(CLOCK_BOOTTIME, &event, &self_destruct_), "make a timer");
  extend(grant);
}

Term::~Term() { timer_delete(self_destruct_); }

void Term::update(const Candidacy::News& news) {
  const Reply& status = news.status;
  const bool goes_on = status.leader && status.token == token_;
  if (!goes_on && status.state != "draining") stop_extending();
  if (can_extend_) extend(status);
  if (!news.failure.empty()) {
    end({"sidecar_lost", news.failure});
  } else if (!goes_on) {
    // If a later term has begun already, the reason has passed us by.
    const std::string reason = status.leader ? "lease_lost" : status.reason;
    end({reason, fmt::format("the term ended ({})", reason)});
  } else if (BootClock::now() >= notice_time()) {
    end({"renew_failed", "the grant is running out"});
  }
}

void Term::end(Ending ending) {
  if (ending_) return;
  ending_ = std::move(ending);
  stop_by_ = BootClock::now() + stop_timeout_.value_or(kDefaultStopTimeout);
  if (!stop_timeout_) stop_by_ = std::max(stop_by_, safe_until_);  // under a long renew deadline
}

void Term::stop_extending() { can_extend_ = false; }

Instant Term::kill_time() const { return std::min(stop_by_, safe_until_ - kill_margin()); }

Duration Term::kill_margin() const { return std::min(notice_ / 2, kLongestKillMargin); }

void Term::extend(const Reply& status) {
  safe_until_ = std::max(safe_until_, status.leader ? status.grant_end : status.held_end);
  notice_ = std::max(notice_, status.valid_for / kNoticeFraction);
  const Instant time = safe_until_ - kill_margin() / kSelfDestructFraction;
  const itimerspec setting{.it_value = to_timespec(time.time_since_epoch())};
  checked(timer_settime(self_destruct_, TIMER_ABSTIME, &setting, nullptr), "set a timer");
}

}  // namespace leasehold::client
