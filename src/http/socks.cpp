#include "http/socks.hpp"

#include <climits>

#include "base/error.hpp"

// RFC 1928, with the passwords of RFC 1929.
namespace leasehold::http {
namespace {

constexpr char kVersion = 5;
constexpr char kAnonymous = 0;
constexpr char kPassword = 2;
constexpr char kPasswordVersion = 1;
constexpr char kConnect = 1;
constexpr char kIpv4 = 1;
constexpr char kHostName = 3;

std::string with_length(const std::string& text) {
  if (text.size() > UCHAR_MAX) throw Error("a name or password is too long for SOCKS5");
  return static_cast<char>(text.size()) + text;
}

}  // namespace

void open_socks_tunnel(Channel& channel, const Url& proxy, const Address& target,
                       const WaitLimit& limit) {
  const auto receive = [&](std::size_t size) {
    std::string bytes(size, '\0');
    for (std::span<char> rest{bytes}; !rest.empty();) {
      const std::size_t count = channel.receive(rest, limit);
      if (count == 0) throw Error("the proxy closed the connection");
      rest = rest.subspan(count);
    }
    return bytes;
  };

  std::string methods{kAnonymous};
  if (!proxy.user.empty()) methods += kPassword;
  channel.send(kVersion + with_length(methods), limit);
  const std::string greeting = receive(2);
  if (greeting[0] != kVersion) throw Error("the proxy does not speak SOCKS5; check its URL");
  const char method = greeting[1];
  if (method == kPassword) {
    channel.send(kPasswordVersion + with_length(proxy.user) + with_length(proxy.password), limit);
  }
  if (method != kAnonymous && (method != kPassword || receive(2)[1] != 0)) {
    throw Error("the proxy refused to let us in; check the user and password in its URL");
  }

  channel.send(std::string{kVersion, kConnect, 0, kHostName} + with_length(target.host) +
                   static_cast<char>(target.port / 256) + static_cast<char>(target.port % 256),
               limit);
  const std::string reply = receive(4);
  if (reply[1] != 0) {
    throw Error("the proxy could not or would not connect to the server (SOCKS5 code {:d})",
                static_cast<unsigned char>(reply[1]));
  }
  std::size_t bound_host = reply[3] == kIpv4 ? 4 : 16;
  if (reply[3] == kHostName) bound_host = static_cast<unsigned char>(receive(1)[0]);
  receive(bound_host + 2);
}

}  // namespace leasehold::http
