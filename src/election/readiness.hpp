#pragma once

#include "election/settings.hpp"
#include "election/types.hpp"

namespace leasehold::election {

// The rules of --unready-timeout. Being unready never bars a pod for good, since some apps become
// ready only by leading, and others only while somebody leads.
class Readiness {
 public:
  explicit Readiness(const Settings& settings) : timeout_(settings.unready_timeout) {}

  void see_pod(Instant now, const PodView& pod, bool app_restarted);
  void begin_term(Instant now);
  void give_way();

  // When the present term must end, unless the Pod becomes ready first.
  [[nodiscard]] Instant give_way_at() const;
  [[nodiscard]] bool is_fit() const { return unready_since_ == kNever; }
  // It has been unready ever since it gave way.
  [[nodiscard]] bool is_last_resort() const { return gave_way_; }

 private:
  [[nodiscard]] bool is_starting() const { return unready_since_ < started_by_ + timeout_; }

  Duration timeout_;
  Duration time_to_start_{};
  Instant unready_since_ = kNever;
  Instant started_by_ = kLongAgo;  // in this term, by its probes; long ago once it has become ready
  int failed_starts_ = 0;          // in a row
  bool gave_way_ = false;
};

}  // namespace leasehold::election
