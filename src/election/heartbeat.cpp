#include "election/heartbeat.hpp"

#include <algorithm>

namespace leasehold::election {

void Heartbeat::attach(Instant now, const Owner& owner, std::optional<Duration> period) {
  attached_ = {.owner = owner, .promised = period};
  heard_at_ = now;
}

void Heartbeat::hear(Instant now, const Heard& heard) {
  if (heard.polls != 0) {
    int& open = open_polls_[heard.owner];
    open += heard.polls;
    if (open == 0) open_polls_.erase(heard.owner);
  }
  // An app written for GET / does not attach.
  if (attached_ && heard.via == Via::name_poll) return;
  if (attached_ && attached_->owner == heard.owner) attached_->beats_itself = true;
  hear(now, heard.owner);
}

void Heartbeat::hear(Instant now, const Owner& owner) {
  if (counts(owner)) heard_at_ = now;
}

Instant Heartbeat::due() const {
  const Duration period = attached_ ? attached_->promised.value_or(promised_) : promised_;
  const auto is_ours = [&](const auto& polls) { return counts(polls.first); };
  return period == 0s || std::ranges::any_of(open_polls_, is_ours) ? kNever : heard_at_ + period;
}

bool Heartbeat::counts(const Owner& owner) const {
  if (!attached_) return true;
  return attached_->beats_itself ? owner == attached_->owner : owner.may_be(attached_->owner);
}

}  // namespace leasehold::election
