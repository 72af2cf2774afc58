#pragma once

#include <mutex>

#include "api/snapshot.hpp"
#include "kube/pod.hpp"
#include "sidecar/labeller.hpp"
#include "sidecar/log.hpp"

namespace leasehold::sidecar {

// Joins the election to our own Pod.
class PodLink {
 public:
  PodLink(const kube::OwnPod& pod, kube::Watch::Timing timing, Duration lease_duration,
          kube::Credentials& credentials, api::Election& election, Log& log);

  void start();
  void flush(Instant deadline);
  // These never block.
  void set_leading(bool leading);
  void check_whether_app_has_exited() const { signalled_.raise(); }
  void replace_watch() const { watch_.replace(); }

 private:
  void await_signal();
  void on_pod(const kube::PodFacts& facts);

  const kube::OwnPod pod_;
  const kube::Watch::Timing timing_;
  kube::Credentials& credentials_;
  api::Election& election_;
  Log& log_;
  kube::Watch watch_;
  std::optional<Labeller> labeller_;
  Flag signalled_;
  std::mutex mutex_;
  std::string uid_;
};

}  // namespace leasehold::sidecar
