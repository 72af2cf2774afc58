#pragma once

#include "api/snapshot.hpp"
#include "base/watchdog.hpp"
#include "kube/watch.hpp"
#include "sidecar/log.hpp"
#include "sidecar/metrics.hpp"
#include "sidecar/request_pool.hpp"

namespace leasehold::sidecar {

// Joins the election to the Lease, with a thread that watches and a pool that makes its requests.
class LeaseLink {
 public:
  LeaseLink(const kube::ObjectName& lease, kube::Watch::Timing timing,
            kube::Credentials& credentials, api::Election& election, Metrics& metrics,
            Watchdog& watchdog, Log& log);

  void start();
  // Never blocks.
  void carry_out(election::Effects& effects);

 private:
  election::Replied perform(const election::Request& request, kube::Connection& connection);

  const kube::ObjectName lease_;
  api::Election& election_;
  Metrics& metrics_;
  Watchdog& watchdog_;
  Log& log_;
  kube::Watch watch_;
  RequestPool requests_;
};

}  // namespace leasehold::sidecar
