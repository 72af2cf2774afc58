#include "election/pacer.hpp"

#include <algorithm>

namespace leasehold::election {
namespace {

// The watch is about to name the winner, which saves every loser a read.
constexpr Duration kWatchHeadStart = 50ms;

}  // namespace

void Pacer::write_confirmed() {
  backoff_.reset();
  backoff_until_ = kLongAgo;
  write_error_.clear();
  read_error_.clear();
}

void Pacer::read_succeeded() {
  doubted_.reset();
  has_conflict_ = write_unsettled_ = false;
  read_error_.clear();
}

void Pacer::failed(Instant now, const Sent& sent, const Replied& reply, Duration longest_pause) {
  doubt(sent.based_on);
  const bool is_conflict = reply.outcome == Outcome::conflict;
  has_conflict_ = has_conflict_ || is_conflict;
  if (is_write(sent.operation) && reply.outcome != Outcome::refused) write_unsettled_ = true;
  (sent.operation == Operation::read ? read_error_ : write_error_) = reply.error;
  const bool lost_a_race = is_conflict && sent.operation == Operation::acquire;
  backoff_until_ =
      now + std::max(std::min(backoff_.next(), longest_pause), lost_a_race ? kWatchHeadStart : 0s);
  // Capped, so that one header can't keep every candidate away for long.
  retry_after_ = std::max(retry_after_, now + std::min(reply.retry_after, longest_retry_after_));
}

void Pacer::gave_up_on(const Sent& write) {
  doubt(write.based_on);
  write_unsettled_ = true;
}

void Pacer::note_trouble(const char* error) {
  if (this->error().empty()) read_error_ = error;
}

void Pacer::review(const LeaseView& view, bool wants_to_write) {
  // A later version settles a write too: if it landed, it was the very next one.
  if (doubted_ && view.known() && view.version() > *doubted_) read_succeeded();
  if (doubted_ || wants_to_write) return;
  backoff_.reset();
  backoff_until_ = kLongAgo;
  write_error_.clear();
}

void Pacer::doubt(Version version) { doubted_ = std::max(doubted_.value_or(0), version); }

}  // namespace leasehold::election
