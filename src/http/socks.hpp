#pragma once

#include "http/channel.hpp"
#include "http/url.hpp"

namespace leasehold::http {

// Asks the SOCKS5 proxy on `channel` to carry it on to `target`. Throws Error.
void open_socks_tunnel(Channel& channel, const Url& proxy, const Address& target,
                       const WaitLimit& limit);

}  // namespace leasehold::http
