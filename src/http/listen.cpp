#include "http/listen.hpp"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "http/socket.hpp"

namespace leasehold::http {
namespace {

// A killed sidecar leaves its socket file behind. One that is alive must keep it.
void remove_dead_socket(const Address& address, const SocketAddress& resolved) {
  struct stat file{};
  if (lstat(address.socket_path.c_str(), &file) != 0 || !S_ISSOCK(file.st_mode)) return;
  const Fd probe = open_socket(resolved, SOCK_NONBLOCK);
  if (connect(probe.get(), resolved.get(), resolved.length) != 0 && errno == ECONNREFUSED) {
    unlink(address.socket_path.c_str());
  }
}

// A kernel may lack IPv6, or have it turned off, which leaves the loopback without ::1.
bool has_ipv6_address(const in6_addr& host) {
  const Fd probe{socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  const sockaddr_in6 any_port{.sin6_family = AF_INET6, .sin6_addr = host};
  const SocketAddress address{&any_port, sizeof any_port};
  return probe && bind(probe.get(), address.get(), address.length) == 0;
}

std::vector<std::string> hosts_meant_by(const Address& address) {
  if (address.host == kLocalhost) {
    if (has_ipv6_address(in6addr_loopback)) return {"127.0.0.1", "::1"};
    return {"127.0.0.1"};
  }
  if (!address.host.empty() || !address.socket_path.empty()) return {address.host};
  return {has_ipv6_address(in6addr_any) ? "::" : "0.0.0.0"};
}

Fd listen_on_one(const Address& address, mode_t socket_file_mode) {
  const bool is_file = !address.socket_path.empty();
  const SocketAddress resolved = resolve(address, kNever).front();
  if (is_file) remove_dead_socket(address, resolved);

  Fd socket = open_socket(resolved, SOCK_NONBLOCK);
  set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  set_option(socket, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  // Here, since TCP promises the client a window before we accept it.
  set_option(socket, SOL_SOCKET, SO_RCVBUF, limits::kSocketBuffer);
  if (bind(socket.get(), resolved.get(), resolved.length) != 0 ||
      (is_file && chmod(address.socket_path.c_str(), socket_file_mode) != 0) ||
      listen(socket.get(), SOMAXCONN) != 0) {
    throw Error("cannot listen on {}: {}", address.text(), errno_text());
  }
  return socket;
}

}  // namespace

std::vector<Fd> listen_on(const Address& address, mode_t socket_file_mode) {
  std::vector<Fd> sockets;
  for (const std::string& host : hosts_meant_by(address)) {
    sockets.push_back(listen_on_one({host, address.port, address.socket_path}, socket_file_mode));
  }
  return sockets;
}

}  // namespace leasehold::http
