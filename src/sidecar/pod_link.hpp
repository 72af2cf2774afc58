#pragma once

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
  void replace_watch() const { watch_.replace(); }

 private:
  void on_pod(const kube::PodFacts& facts);
  void rank();

  const kube::OwnPod pod_;
  const kube::Watch::Timing timing_;
  kube::Credentials& credentials_;
  Log& log_;
  api::Election& election_;
  kube::Watch watch_;
  std::optional<Labeller> labeller_;
};

}  // namespace leasehold::sidecar
