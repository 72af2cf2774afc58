#include "http/peer.hpp"

#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>

#include "base/limits.hpp"
#include "http/socket.hpp"

namespace leasehold::http {

Peer::Peer(Fd socket) : socket_(std::move(socket)) {
  set_option(socket_, SOL_SOCKET, SO_SNDBUF, limits::kSocketBuffer);
}

bool Peer::receive() {
  std::array<char, 2 * limits::kKiB> block;
  const ssize_t count = recv(socket(), block.data(), block.size(), 0);
  if (count < 0 && errno != EAGAIN) failure_ = errno;
  if (count > 0) input_.append(block.data(), count);
  return count != 0 && !has_failed();
}

void Peer::consume(std::size_t count) {
  input_.erase(0, count);
  if (input_.empty()) input_.shrink_to_fit();
}

void Peer::send(std::string_view bytes) {
  unsent_ += bytes;
  flush();
}

void Peer::flush() {
  if (has_failed()) return;
  const ssize_t count = ::send(socket(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
  if (count < 0 && errno != EAGAIN) failure_ = errno;
  if (count > 0) unsent_.erase(0, count);
}

void Peer::stop_sending() const { shutdown(socket(), SHUT_WR); }

void Peer::discard_unsent_on_close() const {
  int queued = 0;
  if (ioctl(socket(), SIOCOUTQNSD, &queued) != 0 || queued == 0) return;
  const linger reset{.l_onoff = 1, .l_linger = 0};
  setsockopt(socket(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
}

bool Peer::has_hung_up() const { return has_failed() || poll_until(socket(), POLLRDHUP, kLongAgo); }

bool Peer::has_closed() {
  if (!has_hung_up()) return false;
  // A timeout or a lost route also shows as a hang-up.
  socklen_t size = sizeof failure_;
  if (!has_failed()) getsockopt(socket(), SOL_SOCKET, SO_ERROR, &failure_, &size);
  return failure_ == 0 || failure_ == EPIPE || failure_ == ECONNRESET;
}

}  // namespace leasehold::http
