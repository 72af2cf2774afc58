#pragma once

#include <sys/types.h>

#include "base/fd.hpp"
#include "http/url.hpp"

namespace leasehold::http {

// A blocking, listening socket that no other process can share. Throws Error.
Fd listen_on(const Address& address, mode_t socket_file_mode);

}  // namespace leasehold::http
