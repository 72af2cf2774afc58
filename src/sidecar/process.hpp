#pragma once

#include "base/fd.hpp"
#include "sidecar/log.hpp"

namespace leasehold::sidecar {

// Call before any thread starts. SIGTERM and SIGINT then arrive through the returned descriptor.
Fd prepare_process();
struct ReceivedSignal {
  int number = 0;
  bool is_from_inside_pod = false;  // where that can be told
};
ReceivedSignal take_signal(const Fd& signals);

// The limit on waiters, or fewer if they would take the descriptors that renewals need.
int affordable_waiters();

// Aborts the process if the main loop stops answering. It stands in for a liveness probe, whose
// kill would come in no order with the app's. Lives until the process exits.
class Watchdog {
 public:
  explicit Watchdog(Log& log);
  [[nodiscard]] int question() const { return asked_.fd(); }
  void answer() const { asked_.lower(); }

 private:
  Flag asked_;
};

}  // namespace leasehold::sidecar
