#pragma once

#include <string>
#include <string_view>

namespace leasehold::http {

// Names the program that a request to the sidecar comes from.
inline constexpr const char* kOwnerHeader = "Leasehold-Owner";

// Where to connect or listen: a host and a port, or a Unix socket.
struct Address {
  std::string host;  // without brackets; empty to listen everywhere
  int port = 0;
  std::string socket_path;

  [[nodiscard]] bool is_local() const;
  [[nodiscard]] std::string text() const;
  bool operator==(const Address&) const = default;
};

struct Url {
  std::string scheme;
  std::string user;
  std::string password;
  Address address;
  std::string path;  // without a trailing slash

  // Leaves out the user and the password.
  [[nodiscard]] std::string text() const;
  bool operator==(const Url&) const = default;
};

// "HOST:PORT", "[IPV6]:PORT", ":PORT" or "unix:PATH". Throws Error.
Address parse_address(std::string_view text, int default_port = 0);

// "SCHEME://[USER:PASSWORD@]HOST[:PORT][/PATH]" or "unix:PATH". Throws Error.
Url parse_url(std::string_view text);

}  // namespace leasehold::http
