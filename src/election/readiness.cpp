#include "election/readiness.hpp"

#include <algorithm>

#include "base/backoff.hpp"

namespace leasehold::election {

void Readiness::see_pod(Instant now, const PodView& pod, bool app_restarted) {
  if (timeout_ == 0s) return;
  time_to_start_ = pod.time_to_start;
  if (pod.ready && !is_fit()) started_by_ = kLongAgo;
  unready_since_ = pod.ready ? kNever : std::min(unready_since_, now);
  gave_way_ = gave_way_ && !pod.ready && !app_restarted;
}

void Readiness::begin_term(Instant now) {
  started_by_ = now + time_to_start_;
  gave_way_ = false;
}

void Readiness::give_way() {
  failed_starts_ = is_starting() ? failed_starts_ + 1 : 0;
  gave_way_ = true;
}

Instant Readiness::give_way_at() const {
  if (is_fit()) return kNever;
  // Each try gets twice as long, or an app that is merely slow to start would never get to work.
  const Instant start_fails_at = started_by_ + doubled(timeout_, failed_starts_);
  return std::max(unready_since_ + timeout_, is_starting() ? start_fails_at : kLongAgo);
}

}  // namespace leasehold::election
