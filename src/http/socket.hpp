#pragma once

#include <sys/types.h>

#include "base/fd.hpp"
#include "http/url.hpp"

// Each of these throws an Error that gives the cause.
namespace leasehold::http {

// When a wait on the network must end.
struct WaitLimit {
  Instant deadline = kNever;
  const Flag* cancel = nullptr;

  void await(int socket, short events) const;
};

// A connected, non-blocking socket.
Fd connect_to(const Address& address, const WaitLimit& limit);

// A blocking, listening socket that no other process can share.
Fd listen_on(const Address& address, mode_t socket_file_mode);

}  // namespace leasehold::http
