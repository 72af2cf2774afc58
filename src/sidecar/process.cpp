#include "sidecar/process.hpp"

#include <malloc.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "base/background.hpp"
#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/signals.hpp"

namespace leasehold::sidecar {

Fd prepare_process() {
  // The usual soft limit of 1,024 descriptors is less than our waiters alone.
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  // By default glibc keeps up to eight heaps for each core of the node, and lets one large reply
  // raise what each of them holds on to.
  mallopt(M_ARENA_MAX, 2);
  mallopt(M_MMAP_THRESHOLD, limits::kMiB);

  // Otherwise glibc takes only the first address that /etc/hosts has for a name.
  setenv("RESOLV_MULTI", "on", 0);

  sigset_t stopping;
  sigemptyset(&stopping);
  sigaddset(&stopping, SIGTERM);
  sigaddset(&stopping, SIGINT);
  return divert_signals(stopping);
}

ReceivedSignal take_signal(const Fd& signals) {
  const auto received = read_signal(signals);
  if (!received) return {};
  // The container runtime is our parent. If it is outside our PID namespace, both ids read as 0.
  return {.number = static_cast<int>(received->ssi_signo),
          .is_from_inside_pod = getppid() == 0 && received->ssi_pid != 0};
}

int affordable_waiters() {
  constexpr rlim_t kOwnDescriptors = 64;
  constexpr rlim_t kReserved =
      kOwnDescriptors + limits::kSpareConnections + limits::kOpsConnections;
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  return static_cast<int>(std::clamp(files.rlim_cur, kReserved + 1, kReserved + limits::kWaiters) -
                          kReserved);
}

void abort_when_stuck(Watchdog& watchdog, Log& log) {
  run_in_background([&] {
    const char* stuck = nullptr;
    while ((stuck = watchdog.check(BootClock::now())) == nullptr) {
      std::this_thread::sleep_for(Watchdog::kPeriod);
    }
    log.write(Level::error, "a thread is stuck: aborting", {{"task", stuck}});
    log.flush(1s);
    std::abort();
  });
}

}  // namespace leasehold::sidecar
