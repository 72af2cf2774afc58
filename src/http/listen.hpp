#pragma once

#include <sys/types.h>

#include <string_view>
#include <vector>

#include "base/fd.hpp"
#include "http/url.hpp"

namespace leasehold::http {

// As a host to listen on, it means 127.0.0.1, and ::1 too where that exists. It is never looked up.
inline constexpr std::string_view kLocalhost = "localhost";

// Non-blocking, listening sockets that no other process can share. Throws Error.
std::vector<Fd> listen_on(const Address& address, mode_t socket_file_mode);

}  // namespace leasehold::http
