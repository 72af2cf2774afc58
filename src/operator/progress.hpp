#pragma once

#include "operator/cluster.hpp"

namespace leasehold::operating {

// While a command waits, it asks the holder now and then what that is waiting for.
class Progress {
 public:
  Progress(Cluster& cluster, const Options& options) : cluster_(cluster), options_(options) {}

  [[nodiscard]] Instant due_at() const { return due_at_; }
  void report_if_due();

 private:
  Cluster& cluster_;
  const Options& options_;
  Duration pause_ = 1s;
  Instant due_at_ = BootClock::now() + pause_;
  std::string said_;
};

}  // namespace leasehold::operating
