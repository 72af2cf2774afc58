#pragma once

#include "base/fd.hpp"
#include "http/resolver.hpp"
#include "http/url.hpp"

// Each of these throws an Error that gives the cause.
namespace leasehold::http {

// When a wait on the network must end.
struct WaitLimit {
  Instant deadline = kNever;
  const Flag* cancel = nullptr;

  void await(int socket, short events) const;
};

struct Connected {
  Fd socket;  // non-blocking
  SocketAddress peer;
};
Connected connect_to(const Address& address, const WaitLimit& limit);

// A stream socket of that address's family, which sends without delay.
Fd open_socket(const SocketAddress& address, int flags);
void set_option(const Fd& socket, int level, int name, int value);

}  // namespace leasehold::http
