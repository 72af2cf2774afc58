#include "base/fd.hpp"

#include <sys/eventfd.h>

#include <algorithm>

#include "base/error.hpp"

namespace leasehold {

Flag::Flag() : event_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!event_) throw Error("cannot make an eventfd: {}", errno_text());
}

void Flag::raise() const { eventfd_write(fd(), 1); }

void Flag::lower() const {
  eventfd_t count = 0;
  eventfd_read(fd(), &count);
}

bool Flag::wait(Instant deadline) const { return poll_until(fd(), POLLIN, deadline); }

bool poll_until(std::span<pollfd> watched, Instant deadline) {
  while (true) {
    const Instant now = BootClock::now();
    const timespec left = to_timespec(std::max(deadline, now) - now);
    const int ready =
        ppoll(watched.data(), watched.size(), deadline == kNever ? nullptr : &left, nullptr);
    if (ready >= 0 || errno != EINTR) return ready > 0;
  }
}

bool poll_until(int fd, short events, Instant deadline) {
  pollfd watched{.fd = fd, .events = events};
  return poll_until({&watched, 1}, deadline);
}

}  // namespace leasehold
