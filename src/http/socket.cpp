#include "http/socket.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>

#include "base/error.hpp"
#include "http/address_order.hpp"

namespace leasehold::http {
namespace {

Connected connect_one(const SocketAddress& address, const WaitLimit& limit) {
  AddressOrder::shared().note_asked(address);
  Fd socket = open_socket(address, SOCK_NONBLOCK);
  // Finds a peer that has vanished from under a quiet watch, and keeps NAT entries alive.
  set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, 15);
  set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, 5);
  set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, 3);
  int failure = connect(socket.get(), address.get(), address.length) == 0 ? 0 : errno;
  if (failure == EINPROGRESS) {
    limit.await(socket.get(), POLLOUT);
    socklen_t size = sizeof failure;
    getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &failure, &size);
  }
  if (failure != 0) throw Error("{}", errno_text(failure));
  return {std::move(socket), address};
}

}  // namespace

void set_option(const Fd& socket, int level, int name, int value) {
  setsockopt(socket.get(), level, name, &value, sizeof value);
}

Fd open_socket(const SocketAddress& address, int flags) {
  Fd opened{socket(address.storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC | flags, 0)};
  if (!opened) throw Error("{}", errno_text());
  set_option(opened, IPPROTO_TCP, TCP_NODELAY, 1);  // accepted sockets inherit it
  return opened;
}

void WaitLimit::await(int socket, short events) const {
  std::array<pollfd, 2> watched{{{.fd = socket, .events = events},
                                 {.fd = cancel != nullptr ? cancel->fd() : -1, .events = POLLIN}}};
  if (!poll_until(watched, deadline)) throw Error("timed out");
  if (watched[1].revents != 0) throw Error("cancelled");
}

Connected connect_to(const Address& address, const WaitLimit& limit) {
  const auto choices = AddressOrder::shared().best_first(resolve(address, limit.deadline));
  for (auto choice = choices.begin(); choice + 1 != choices.end(); ++choice) {
    // One dead address must leave time for the others.
    const Instant now = BootClock::now();
    const Instant share = now + (limit.deadline - now) / (choices.end() - choice);
    try {
      return connect_one(*choice, {.deadline = share, .cancel = limit.cancel});
    } catch (const Error&) {
      continue;
    }
  }
  return connect_one(choices.back(), limit);
}

}  // namespace leasehold::http
