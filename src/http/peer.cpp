#include "http/peer.hpp"

#include <sys/socket.h>

#include <array>
#include <cerrno>

#include "base/limits.hpp"

namespace leasehold::http {

Peer::Peer(Fd socket) : socket_(std::move(socket)) {
  const timeval idle{.tv_sec = limits::kIdleConnection / 1s};
  setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &idle, sizeof idle);
}

Peer::Head Peer::await_head() {
  constexpr std::string_view kHeadEnd = "\r\n\r\n";
  input_.erase(0, std::exchange(consumed_, 0));
  if (input_.empty() && !take(0)) return Head::absent;
  request_deadline_ = BootClock::now() + limits::kRequestTime;
  while (true) {
    const std::size_t end = std::string_view{input_}.substr(0, limits::kRequestHead).find(kHeadEnd);
    if (end != std::string_view::npos) {
      head_size_ = end + kHeadEnd.size();
      return Head::complete;
    }
    if (input_.size() >= limits::kRequestHead) return Head::too_large;
    if (!receive(request_deadline_)) return has_closed() ? Head::absent : Head::too_slow;
  }
}

std::span<char> Peer::head() { return {input_.data(), head_size_}; }

std::size_t Peer::read(std::span<char> into) {
  // Twice the body's limit leaves room for the framing of chunks.
  if (consumed_ == input_.size() &&
      (consumed_ > head_size_ + (2 * limits::kRequestBody) || !receive(request_deadline_))) {
    return 0;
  }
  const std::size_t count = input_.copy(into.data(), into.size(), consumed_);
  consumed_ += count;
  return count;
}

bool Peer::write(std::string_view bytes) {
  const Instant deadline = BootClock::now() + limits::kRequestTime;
  while (!bytes.empty()) {
    const ssize_t count = send(socket(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (errno != EAGAIN) {
      write_failure_ = errno;
      return false;
    } else if (!poll_until(socket(), POLLOUT, deadline)) {
      return false;
    }
  }
  return true;
}

void Peer::finish() {
  shutdown(socket(), SHUT_WR);
  const Instant deadline = BootClock::now() + 1s;
  while (receive(deadline) && BootClock::now() < deadline) input_.clear();
}

bool Peer::has_closed() {
  if (write_failure_ != 0) return write_failure_ == EPIPE || write_failure_ == ECONNRESET;
  if (!poll_until(socket(), POLLRDHUP, kLongAgo)) return false;
  // A timeout or a lost route also shows as a hang-up.
  socklen_t size = sizeof write_failure_;
  getsockopt(socket(), SOL_SOCKET, SO_ERROR, &write_failure_, &size);
  return write_failure_ == 0 || write_failure_ == EPIPE || write_failure_ == ECONNRESET;
}

bool Peer::receive(Instant deadline) {
  return poll_until(socket(), POLLIN, deadline) && take(MSG_DONTWAIT);
}

bool Peer::take(int flags) {
  std::array<char, 2048> block;
  ssize_t count = 0;
  do {
    count = recv(socket(), block.data(), block.size(), flags);
  } while (count < 0 && errno == EINTR);
  if (count > 0) input_.append(block.data(), count);
  return count > 0;
}

}  // namespace leasehold::http
