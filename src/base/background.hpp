#pragma once

#include <functional>
#include <thread>

#include "base/error.hpp"

namespace leasehold {

// On a thread that nobody joins. Throws Error if there is none to be had, as at the pod's PID
// limit.
inline void run_in_background(std::function<void()> work) {
  try {
    std::thread{std::move(work)}.detach();
  } catch (const std::system_error& error) {
    throw Error("cannot start a thread: {}", error.what());
  }
}

}  // namespace leasehold
