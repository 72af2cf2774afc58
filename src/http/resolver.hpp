#pragma once

#include <sys/socket.h>

#include <cstring>
#include <vector>

#include "base/time.hpp"
#include "http/url.hpp"

namespace leasehold::http {

struct SocketAddress {
  sockaddr_storage storage{};
  socklen_t length = 0;

  SocketAddress(const void* bytes, socklen_t size) : length(size) {
    std::memcpy(&storage, bytes, size);
  }
  bool operator==(const SocketAddress& other) const {
    return length == other.length && std::memcmp(&storage, &other.storage, length) == 0;
  }
  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }
};

// At least one. While DNS is slow or down, a name keeps its last addresses. Throws Error.
std::vector<SocketAddress> resolve(const Address& address, Instant deadline);

}  // namespace leasehold::http
