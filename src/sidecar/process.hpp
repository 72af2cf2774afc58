#pragma once

#include "base/fd.hpp"
#include "base/watchdog.hpp"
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

// Starts the thread that checks on the others. Both arguments must outlive it.
void abort_when_stuck(Watchdog& watchdog, Log& log);

}  // namespace leasehold::sidecar
