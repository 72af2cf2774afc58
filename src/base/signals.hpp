#pragma once

#include <sys/signalfd.h>

#include <csignal>
#include <optional>

#include "base/error.hpp"
#include "base/fd.hpp"

namespace leasehold {

// Blocks these signals, and returns where to read them instead.
inline Fd divert_signals(const sigset_t& signals) {
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  Fd diverted{signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK)};
  if (!diverted) throw Error("cannot receive signals: {}", errno_text());
  return diverted;
}

// Nothing if none is pending.
inline std::optional<signalfd_siginfo> read_signal(const Fd& diverted) {
  signalfd_siginfo received{};
  if (read(diverted.get(), &received, sizeof received) <= 0) return std::nullopt;
  return received;
}

}  // namespace leasehold
