// Requests to the sidecar, and the replies of servers and proxies.

#include <sys/socket.h>

#include <array>
#include <thread>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "http/client.hpp"
#include "http/listen.hpp"
#include "http/server_request.hpp"
#include "target.hpp"

namespace leasehold::fuzz {
namespace {

// Where a request ends must not depend on how it arrives, or on what follows it.
void request_has_one_end(const std::string& input) {
  const http::ParseResult result = http::parse_request(input);
  if (std::holds_alternative<http::IncompleteRequest>(result)) {
    require(input.size() < limits::kRequestHead + (2 * limits::kRequestBody));
  }
  const auto* request = std::get_if<http::ServerRequest>(&result);
  if (request == nullptr) throw Error("refused");
  require(request->size > 0 && request->size <= input.size());
  const auto alone =
      std::get<http::ServerRequest>(http::parse_request(input.substr(0, request->size)));
  require(alone.size == request->size && alone.path == request->path &&
          alone.query == request->query);
  for (const std::size_t cut : {request->size / 2, request->size - 1}) {
    require(
        std::holds_alternative<http::IncompleteRequest>(http::parse_request(input.substr(0, cut))));
  }
}

const http::Address& peer_address() {
  static const http::Address address{.socket_path = scratch_path("peer")};
  return address;
}

// Sends the next connection these bytes, and reads from it until it closes.
std::jthread answer_with(const std::string& bytes) {
  static const std::vector<Fd> listeners = http::listen_on(peer_address(), 0600);
  return std::jthread{[&bytes] {
    poll_until(listeners.front().get(), POLLIN, kNever);
    const Fd connection{accept(listeners.front().get(), nullptr, nullptr)};
    send(connection.get(), bytes.data(), bytes.size(), 0);
    shutdown(connection.get(), SHUT_WR);
    std::array<char, 1024> ignored{};
    while (read(connection.get(), ignored.data(), ignored.size()) > 0) {
    }
  }};
}

// With no deadline, a client that waits beyond the end of the input trips libFuzzer's timeout.
void request_from(const http::Endpoint& endpoint, const std::string& reply) {
  const std::jthread peer = answer_with(reply);
  http::Client{endpoint}.stream({.target = "/"}, kNever, 1h, [](std::string_view line) {
    require(line.find('\n') == std::string_view::npos);
    return line != "stop";
  });
}

void reply_is_read_to_an_end(const std::string& input) {
  request_from({.url = {.scheme = "http", .address = peer_address()}}, input);
}

void socks_reply_is_read_to_an_end(const std::string& input) {
  const http::Url proxy{.scheme = "socks5", .user = "me", .address = peer_address()};
  request_from({.url = http::parse_url("http://api.test"), .proxy = proxy}, input);
}

}  // namespace

std::vector<Target> http_targets() {
  using std::string_literals::operator""s;
  const std::string empty_reply = "HTTP/1.1 204 No Content\r\n\r\n";
  return {
      {"request",
       {"GET /fence?wait=5s&for=%31s HTTP/1.1\r\nHost: a\r\nConnection: TE, Close\r\n\r\nGET",
        "\r\nHEAD http://a/healthz#b HTTP/1.0\r\nConnection: keep-alive\r\n\r\n",
        fmt::format("GET /{:a>{}} HTTP/1.1\r\n\r\n", "", limits::kRequestHead - 20),
        "POST /stop HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n{}",
        "POST /stop HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2;a\r\n{}\r\n0\r\nA: b\r\n\r\n"},
       request_has_one_end},
      {"reply",
       {"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 429 Slow\r\nRetry-After: 1\r\nContent-Length: "
        "2\r\n\r\n{}",
        "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3\r\na\nb\r\n1\r\n\n\r\n0\r\n\r\n",
        "HTTP/1.0 200 OK\r\nConnection: close\r\n\r\na\nstop\n"},
       reply_is_read_to_an_end},
      {"socks-reply",
       {"\5\0\5\0\0\1abcdPP"s + empty_reply, "\5\2\1\0\5\0\0\3\4hostPP"s + empty_reply},
       socks_reply_is_read_to_an_end},
  };
}

}  // namespace leasehold::fuzz
