#include "http/socket.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <array>

#include "base/error.hpp"
#include "http/resolver.hpp"

namespace leasehold::http {
namespace {

void set_option(const Fd& socket, int level, int name, int value) {
  setsockopt(socket.get(), level, name, &value, sizeof value);
}

Fd open_socket(const SocketAddress& address, int flags) {
  Fd opened{socket(address.storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC | flags, 0)};
  if (!opened) throw Error("{}", errno_text());
  set_option(opened, IPPROTO_TCP, TCP_NODELAY, 1);  // accepted sockets inherit it
  return opened;
}

Fd connect_one(const SocketAddress& address, const WaitLimit& limit) {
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
  return socket;
}

// A killed sidecar leaves its socket file behind. One that is alive must keep it.
void remove_dead_socket(const Address& address, const SocketAddress& resolved) {
  struct stat file{};
  if (lstat(address.socket_path.c_str(), &file) != 0 || !S_ISSOCK(file.st_mode)) return;
  const Fd probe = open_socket(resolved, SOCK_NONBLOCK);
  if (connect(probe.get(), resolved.get(), resolved.length) != 0 && errno == ECONNREFUSED) {
    unlink(address.socket_path.c_str());
  }
}

// Both families where the kernel has IPv6.
const char* every_address() {
  return Fd{socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0)} ? "::" : "0.0.0.0";
}

}  // namespace

void WaitLimit::await(int socket, short events) const {
  std::array<pollfd, 2> watched{{{.fd = socket, .events = events},
                                 {.fd = cancel != nullptr ? cancel->fd() : -1, .events = POLLIN}}};
  if (!poll_until(watched, deadline)) throw Error("timed out");
  if (watched[1].revents != 0) throw Error("cancelled");
}

Fd connect_to(const Address& address, const WaitLimit& limit) {
  const auto choices = resolve(address, limit.deadline);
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

Fd listen_on(const Address& address, mode_t socket_file_mode) {
  const bool is_file = !address.socket_path.empty();
  Address wanted = address;
  if (!is_file && wanted.host.empty()) wanted.host = every_address();
  const SocketAddress resolved = resolve(wanted, kNever).front();
  if (is_file) remove_dead_socket(address, resolved);

  Fd socket = open_socket(resolved, 0);
  set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  set_option(socket, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  if (bind(socket.get(), resolved.get(), resolved.length) != 0 ||
      (is_file && chmod(address.socket_path.c_str(), socket_file_mode) != 0) ||
      listen(socket.get(), SOMAXCONN) != 0) {
    throw Error("cannot listen on {}: {}", address.text(), errno_text());
  }
  return socket;
}

}  // namespace leasehold::http
