#pragma once

#include <condition_variable>
#include <mutex>

#include "api/snapshot.hpp"
#include "base/watchdog.hpp"
#include "kube/watch.hpp"
#include "sidecar/log.hpp"
#include "sidecar/metrics.hpp"

namespace leasehold::sidecar {

// Joins the election to the Lease, with one thread that watches and one that makes its requests.
class LeaseLink {
 public:
  LeaseLink(const kube::ObjectName& lease, kube::Watch::Timing timing,
            kube::Credentials& credentials, api::Election& election, Metrics& metrics,
            Watchdog& watchdog, Log& log);

  void start();
  // Never blocks.
  void carry_out(election::Effects& effects);

 private:
  [[noreturn]] void make_requests();

  const kube::ObjectName lease_;
  api::Election& election_;
  Metrics& metrics_;
  Watchdog& watchdog_;
  Log& log_;
  kube::Connection connection_;
  kube::Watch watch_;
  std::mutex mutex_;
  std::condition_variable asked_;
  std::optional<election::Request> request_;
};

}  // namespace leasehold::sidecar
