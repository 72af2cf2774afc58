#include "http/url.hpp"

#include <arpa/inet.h>
#include <sys/un.h>

#include <algorithm>
#include <optional>

#include "base/error.hpp"
#include "base/text.hpp"
#include "http/coding.hpp"

namespace leasehold::http {
namespace {

constexpr std::string_view kUnixPrefix = "unix:";

Address parse_socket_path(std::string_view path) {
  if (path.starts_with("//")) path.remove_prefix(2);
  while (path.starts_with("//")) path.remove_prefix(1);  // or text() would not read back
  if (path.empty() || path.size() >= sizeof(sockaddr_un::sun_path)) {
    throw Error("a Unix socket's path must have 1 to {} bytes", sizeof(sockaddr_un::sun_path) - 1);
  }
  return {.socket_path = std::string{path}};
}

std::optional<Address> parse_host_and_port(std::string_view text, int default_port) {
  const bool bracketed = text.starts_with('[') && text.find(']') != std::string_view::npos;
  const std::size_t host_end = bracketed ? text.find(']') + 1 : text.find(':');
  const auto host = bracketed ? text.substr(1, host_end - 2) : text.substr(0, host_end);
  const auto rest = text.substr(std::min(host_end, text.size()));
  std::uint64_t port = rest.empty() ? default_port : 0;
  if (rest.starts_with(':')) port = parse_unsigned(rest.substr(1)).value_or(0);
  // Brackets suit IPv4 too, so that one template serves a pod of either family.
  const bool is_ip =
      host.find(':') != std::string_view::npos ||
      (!host.empty() && host.find_first_not_of("0123456789.") == std::string_view::npos);
  if (port == 0 || port > UINT16_MAX || host.find_first_of("[]/") != std::string_view::npos ||
      (bracketed && !is_ip)) {
    return std::nullopt;
  }
  return Address{.host = std::string{host}, .port = static_cast<int>(port)};
}

int default_port_of(std::string_view scheme) {
  if (scheme == "http") return 80;
  if (scheme == "https") return 443;
  if (scheme == "socks5") return 1080;
  throw Error("the URL scheme {} is not supported", quote(excerpt(scheme)));
}

}  // namespace

bool Address::is_local() const {
  in_addr v4{};
  in6_addr v6{};
  if (inet_pton(AF_INET, host.c_str(), &v4) == 1) return ntohl(v4.s_addr) >> 24U == IN_LOOPBACKNET;
  if (inet_pton(AF_INET6, host.c_str(), &v6) == 1) return IN6_IS_ADDR_LOOPBACK(&v6);
  return !socket_path.empty();
}

std::string Address::text() const {
  if (!socket_path.empty()) return std::string{kUnixPrefix} + socket_path;
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

std::string Url::text() const {
  if (!address.socket_path.empty()) return address.text();
  return fmt::format("{}://{}{}", scheme, address.text(), path);
}

Address parse_address(std::string_view text, int default_port) {
  if (!is_one_line(text)) throw Error("an address must not hold a control character");
  if (text.starts_with(kUnixPrefix)) return parse_socket_path(text.substr(kUnixPrefix.size()));
  if (auto address = parse_host_and_port(text, default_port)) return std::move(*address);
  throw Error("{} is not an address; write HOST:PORT, [IPV6]:PORT or unix:PATH",
              quote(excerpt(text)));
}

// These messages don't repeat the URL, since it may hold a password.
Url parse_url(std::string_view text) {
  if (text.starts_with(kUnixPrefix)) return {.scheme = "http", .address = parse_address(text)};
  if (std::ranges::any_of(text, [](unsigned char c) { return c <= ' ' || c == '?' || c == '#'; })) {
    throw Error("the URL must not hold a space, a query or a fragment");
  }
  const std::size_t scheme_end = text.find("://");
  if (scheme_end == std::string_view::npos) {
    throw Error("the URL must start with a scheme, such as https:// or http://");
  }

  Url url{.scheme = to_lower(text.substr(0, scheme_end))};
  // The "h" asks that the proxy resolve host names, which ours always does.
  if (url.scheme == "socks5h") url.scheme = "socks5";
  const int default_port = default_port_of(url.scheme);
  text.remove_prefix(scheme_end + 3);
  auto authority = text.substr(0, text.find('/'));
  text.remove_prefix(authority.size());
  url.path = text.substr(0, text.find_last_not_of('/') + 1);
  if (const std::size_t at = authority.rfind('@'); at != std::string_view::npos) {
    const std::size_t colon = std::min(authority.find(':'), at);
    url.user = unescape(authority.substr(0, colon));
    if (colon < at) url.password = unescape(authority.substr(colon + 1, at - colon - 1));
    authority.remove_prefix(at + 1);
  }
  const auto address = parse_host_and_port(authority, default_port);
  if (!address || address->host.empty()) {
    throw Error("the URL needs a HOST or [IPV6], and any port must be from 1 to 65535");
  }
  url.address = *address;
  return url;
}

}  // namespace leasehold::http
