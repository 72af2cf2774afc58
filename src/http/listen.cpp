#include "http/listen.hpp"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/error.hpp"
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

// Both families where the kernel has IPv6.
const char* every_address() {
  return Fd{socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0)} ? "::" : "0.0.0.0";
}

}  // namespace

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
