#include "election/watch_health.hpp"

#include <algorithm>

namespace leasehold::election {

void WatchHealth::hear(Instant now, Version version) {
  heard_at_ = now;
  version_ = version;
}

void WatchHealth::change(Instant now, const std::string& error) {
  if (!error_.empty() && error.empty()) in_contact_since_ = now;
  error_ = error;
  // One that keeps failing is no source of news.
  if (error.empty()) heard_at_ = now;
}

bool WatchHealth::check(Instant now, Instant asked_at, const LeaseView& view) {
  checked_at_ = now;
  // One that has failed is being opened again already.
  const bool is_dead =
      error_.empty() && view.version() > version_ && asked_at >= heard_at_ + longest_silence(view);
  if (is_dead) heard_at_ = now;
  return is_dead;
}

Instant WatchHealth::read_at(Instant now, const LeaseView& view) const {
  if (!view.held(now) || view.ours()) return kNever;
  return std::max(heard_at_, checked_at_) + longest_silence(view);
}

// The holder's retry period is unknown, so its duration has a say as well.
Duration WatchHealth::longest_silence(const LeaseView& view) const {
  return std::max(retry_period_ * 5 / 2, view.short_duration() / 4);
}

}  // namespace leasehold::election
