#pragma once

#include <optional>
#include <string_view>

#include "http/url.hpp"

// The proxy variables, read by the rules of Go's net/http.
namespace leasehold::http {

// What HTTPS_PROXY or HTTP_PROXY, and NO_PROXY, choose for this server. Throws Error.
std::optional<Url> proxy_from_environment(const Url& server);

// True for loopback, and for whatever the comma-separated list `no_proxy` matches.
bool bypasses_proxy(const Address& server, std::string_view no_proxy);

}  // namespace leasehold::http
