#pragma once

#include <atomic>

#include "kube/pod.hpp"
#include "sidecar/log.hpp"

namespace leasehold::sidecar {

// Keeps --leader-label on the leading Pod only, from its own thread and connection. Every pod
// corrects its own label, and the leader corrects those of pods that can't.
class Labeller {
 public:
  Labeller(kube::OwnPod pod, kube::Watch::Timing timing, Duration sweep_period,
           kube::Credentials& credentials, Log& log);

  [[noreturn]] void run();
  void set_leading(bool leading);
  // What our Pod shows.
  void set_labelled(bool labelled);
  // Lets the label come off before the process exits.
  void flush(Instant deadline);

 private:
  void correct_own();
  void strip_others();

  const kube::OwnPod pod_;
  const kube::Watch::Timing timing_;
  const Duration sweep_period_;
  kube::Connection connection_;
  Log& log_;
  bool unsure_ = false;
  Flag changed_;
  std::atomic<bool> busy_ = false;
  std::atomic<bool> leading_ = false;
  std::atomic<bool> labelled_ = false;
  std::atomic<Instant> sweep_at_ = kNever;
};

}  // namespace leasehold::sidecar
