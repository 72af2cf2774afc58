#include "http/proxy.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <bitset>
#include <climits>
#include <ranges>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace leasehold::http {
namespace {

constexpr std::size_t kIpBits = 128;
constexpr std::size_t kIpv4Bits = 32;
using IpBits = std::bitset<kIpBits>;

bool is_ipv6_text(std::string_view text) { return text.find(':') != std::string_view::npos; }

// An IPv4 address takes its place among the IPv6 ones, under ::ffff:0:0/96.
std::optional<IpBits> parse_ip(std::string_view text) {
  const std::string as_ipv6 = fmt::format("{}{}", is_ipv6_text(text) ? "" : "::ffff:", text);
  in6_addr address{};
  if (inet_pton(AF_INET6, as_ipv6.c_str(), &address) != 1) return std::nullopt;
  IpBits bits;
  for (const std::uint8_t byte : address.s6_addr) bits = (bits << CHAR_BIT) | IpBits{byte};
  return bits;
}

bool is_ipv4(const IpBits& ip) { return (ip >> kIpv4Bits) == IpBits{0xffff}; }

bool is_in_network(const IpBits& ip, std::string_view base_text, std::string_view prefix_text) {
  const auto base = parse_ip(base_text);
  const auto prefix = parse_unsigned(prefix_text);
  const std::size_t width = is_ipv6_text(base_text) ? kIpBits : kIpv4Bits;
  return base && prefix && *prefix <= width && is_ipv4(ip) == is_ipv4(*base) &&
         ((ip ^ *base) >> (width - *prefix)).none();
}

// "example.com" matches itself and its subdomains; ".example.com" and "*.example.com" only those.
bool is_in_domain(std::string_view host, std::string_view domain) {
  if (domain.starts_with("*.")) domain.remove_prefix(1);
  if (domain.starts_with('.')) return host.ends_with(domain);
  return !domain.empty() && (host == domain || host.ends_with(fmt::format(".{}", domain)));
}

bool matches_no_proxy_entry(const std::string& host, int port, std::string_view entry) {
  if (entry == "*") return true;
  const auto ip = parse_ip(host);
  if (const std::size_t slash = entry.find('/'); slash != std::string_view::npos) {
    return ip && is_in_network(*ip, entry.substr(0, slash), entry.substr(slash + 1));
  }
  // The colons of a bare IPv6 address start no port.
  if (const std::size_t colon = entry.rfind(':');
      colon != std::string_view::npos && !parse_ip(entry)) {
    const std::string_view only_port = entry.substr(colon + 1);
    if (!only_port.empty() && only_port != std::to_string(port)) return false;
    entry = entry.substr(0, colon);
    if (entry.starts_with('[') && entry.ends_with(']')) entry = entry.substr(1, entry.size() - 2);
  }
  return ip ? ip == parse_ip(entry) : is_in_domain(host, entry);
}

// The name in upper case, unless that variable is empty.
std::string spelling_in_use(const std::string& name) {
  return environment(name.c_str()).empty() ? to_lower(name) : name;
}

}  // namespace

bool bypasses_proxy(const Address& server, std::string_view no_proxy) {
  const std::string host = to_lower(server.host);
  const std::string entries = "127.0.0.0/8,::1," + to_lower(no_proxy);
  return host == "localhost" ||
         std::ranges::any_of(std::views::split(entries, ','), [&](const auto entry) {
           return matches_no_proxy_entry(host, server.port, trim({entry.begin(), entry.end()}));
         });
}

std::optional<Url> proxy_from_environment(const Url& server) {
  const std::string name = spelling_in_use(server.scheme == "https" ? "HTTPS_PROXY" : "HTTP_PROXY");
  std::string proxy = environment(name.c_str());
  const std::string no_proxy = environment(spelling_in_use("NO_PROXY").c_str());
  if (proxy.empty() || bypasses_proxy(server.address, no_proxy)) return std::nullopt;
  if (proxy.find("://") == std::string::npos) proxy.insert(0, "http://");
  return blaming(name, [&] { return parse_url(proxy); });
}

}  // namespace leasehold::http
