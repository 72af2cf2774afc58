#include "election/pacer.hpp"

#include <algorithm>
#include <utility>

namespace leasehold::election {
namespace {

constexpr int kLongestQuiet = 8;  // times the shortest
// The watch is about to name the winner, which saves every loser a read.
constexpr Duration kWatchHeadStart = 50ms;

// How long our record lasts on the slowest clock that the guarantee allows, and a little more.
Duration time_for_takeover(const Settings& settings) {
  return std::chrono::ceil<Duration>(settings.lease_duration * settings.clock_spread()) +
         settings.retry_period;
}

}  // namespace

Pacer::Pacer(const Settings& settings)
    : lease_duration_(settings.lease_duration),
      renew_deadline_(settings.renew_deadline),
      backoff_(settings.retry_period),
      shortest_quiet_(time_for_takeover(settings)),
      quiet_(shortest_quiet_) {}

void Pacer::send(const Sent& sent) {
  in_flight_ = sent;
  last_sent_at_ = sent.at;
}

Pacer::Sent Pacer::take_reply() { return std::exchange(in_flight_, std::nullopt).value(); }

void Pacer::write_confirmed() {
  backoff_.reset();
  write_error_.clear();
  first_landing_ = last_landing_ = quiet_until_ = kLongAgo;
  quiet_ = shortest_quiet_;
}

void Pacer::read_succeeded() {
  doubted_.reset();
  read_error_.clear();
}

void Pacer::failed(Instant now, const Sent& sent, const Replied& reply) {
  doubted_ = sent.based_on;
  if (is_write(sent.operation) && reply.outcome != Outcome::refused) unconfirmed_ = sent;
  (sent.operation == Operation::read ? read_error_ : write_error_) = reply.error;
  const bool lost_a_race =
      sent.operation == Operation::acquire && reply.outcome == Outcome::conflict;
  backoff_until_ = now + std::max(backoff_.next(), lost_a_race ? kWatchHeadStart : 0s);
  // Capped, so that one header can't keep every candidate away for long.
  retry_after_ = now + std::min(reply.retry_after, lease_duration_);
}

void Pacer::review(Instant now, const LeaseView& view, bool wants_to_write) {
  // A later version settles a write too: if it landed, it was the very next one.
  if (doubted_ && view.known() && view.version() > *doubted_) read_succeeded();
  if (doubted_ || in_flight_) return;

  if (const auto write = std::exchange(unconfirmed_, std::nullopt)) {
    const bool landed =
        view.ours() && view.version() > write->based_on && view.changed_at() >= write->at;
    if (landed) note_unconfirmed_landing(now, *write);
  }
  if (!wants_to_write) {
    backoff_.reset();
    backoff_until_ = kLongAgo;
    write_error_.clear();
  }
}

bool Pacer::write_unsettled() const {
  return unconfirmed_ || (in_flight_ && is_write(in_flight_->operation));
}

// With only the replies lost, we would hold the Lease for ever and never lead.
void Pacer::note_unconfirmed_landing(Instant now, const Sent& write) {
  const bool is_a_run = last_landing_ > write.at - lease_duration_;
  last_landing_ = write.at;
  if (!is_a_run) {
    first_landing_ = write.at;
  } else if (now - first_landing_ >= renew_deadline_) {
    // The record may say more than the lease duration, and others' clocks may be slow.
    quiet_until_ = now + quiet_ + (2 * std::max<Duration>(write.duration - lease_duration_, 0s));
    // Longer each time, since a standby waits for longer than we can know.
    quiet_ = std::min(2 * quiet_, kLongestQuiet * shortest_quiet_);
  }
}

}  // namespace leasehold::election
