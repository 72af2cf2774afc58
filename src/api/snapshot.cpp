#include "api/snapshot.hpp"

#include <array>

namespace leasehold::api {

void Signal::fire() {
  const std::scoped_lock lock{mutex_};
  fired_ = true;
  if (flag_) flag_->raise();
}

bool Signal::wait(Instant deadline, int socket) {
  std::unique_lock lock{mutex_};
  if (fired_) return true;
  if (!flag_) flag_.emplace();
  std::array<pollfd, 2> watched{
      {{.fd = flag_->fd(), .events = POLLIN}, {.fd = socket, .events = POLLRDHUP}}};
  lock.unlock();
  poll_until(watched, deadline);
  return watched[1].revents == 0;
}

}  // namespace leasehold::api
