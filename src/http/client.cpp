#include "http/client.hpp"

#include <array>

#include "base/text.hpp"
#include "http/httplib_internals.hpp"
#include "http/socks.hpp"

namespace leasehold::http {
namespace {

// One request and its reply, bounded in time and in bytes.
class ClientExchange final : public internals::Stream {
 public:
  ClientExchange(Channel& channel, const WaitLimit& limit) : channel_(channel), limit_(limit) {}

  // Held back until the first read, so that head and body leave in one packet.
  ssize_t write(const char* bytes, size_t size) override {
    unsent_.append(bytes, size);
    return static_cast<ssize_t>(size);
  }

  ssize_t read(char* into, size_t size) override {
    if (unread_.empty()) refill();
    const std::size_t count = unread_.copy(into, size);
    unread_.remove_prefix(count);
    return static_cast<ssize_t>(count);
  }

  // A stream starts afresh with each line.
  void extend(Duration silence) {
    const Instant now = BootClock::now();
    limit_.deadline = now + std::min(silence, kNever - now);
    received_ = 0;
  }

 private:
  void refill() {
    channel_.send(std::exchange(unsent_, {}), limit_);
    unread_ = {buffer_.data(), channel_.receive(buffer_, limit_)};
    received_ += unread_.size();
    if (received_ > limits::kReply) {
      throw Error("the reply is larger than {} MiB", limits::kReply / limits::kMiB);
    }
  }

  Channel& channel_;
  WaitLimit limit_;
  std::string unsent_;
  std::array<char, 4096> buffer_{};
  std::string_view unread_;
  std::size_t received_ = 0;
};

httplib::Request encode(const Request& request, const Url& url) {
  httplib::Request encoded;
  encoded.method = request.method;
  encoded.path = url.path + request.target;
  encoded.body = request.body;
  encoded.headers = {{"Host", url.address.socket_path.empty() ? url.address.text() : "localhost"},
                     {"Accept", "application/json"},
                     {"User-Agent", request.user_agent}};
  if (!request.owner.empty()) encoded.headers.emplace(kOwnerHeader, request.owner);
  if (!request.body.empty()) encoded.headers.emplace("Content-Type", request.content_type);
  if (!request.bearer.empty()) encoded.headers.emplace("Authorization", "Bearer " + request.bearer);
  return encoded;
}

}  // namespace

class Client::Protocol {
 public:
  // False if the request's own receiver cut the reply short.
  bool run(ClientExchange& exchange, httplib::Request& request, httplib::Response& response) {
    const httplib::Error error = codec_.exchange(exchange, request, response);
    if (error == httplib::Error::Success) return true;
    if (error == httplib::Error::Canceled) return false;
    if (error == httplib::Error::InvalidHeaders) throw Error("the token is not a single line");
    throw Error("the reply was cut short or is not HTTP");
  }

  void open_tunnel(Channel& channel, const Url& proxy, const Address& target,
                   const WaitLimit& limit) {
    httplib::Request request =
        encode({.method = "CONNECT", .target = target.text()}, {.address = target});
    if (!proxy.user.empty()) {
      request.headers.insert(
          httplib::make_basic_authentication_header(proxy.user, proxy.password, true));
    }
    ClientExchange exchange{channel, limit};
    httplib::Response response;
    run(exchange, request, response);
    if (response.status != 200) {
      throw Error("the proxy refused the tunnel (HTTP {}); check its URL and what it allows",
                  response.status);
    }
  }

 private:
  internals::ClientCodec codec_;
};

Client::Client(Endpoint endpoint, const Flag* cancel)
    : endpoint_(std::move(endpoint)), cancel_(cancel), protocol_(std::make_unique<Protocol>()) {}

Client::~Client() = default;

Response Client::send(const Request& request, Instant deadline) {
  return stream(request, deadline, {}, nullptr);
}

Response Client::stream(const Request& request, Instant deadline, Duration silence,
                        const LineHandler& on_line, const std::function<void()>& on_open) {
  const WaitLimit limit{.deadline = deadline, .cancel = cancel_};
  try {
    if (!channel_ || !channel_->is_reusable()) {
      channel_ = connect(limit);
      connected_at_ = BootClock::now();
    }
    ClientExchange exchange{*channel_, limit};
    httplib::Request outgoing = encode(request, endpoint_.url);
    httplib::Response incoming;
    Response response;
    LineSplitter splitter;
    const auto streaming = [&] { return on_line && incoming.status == 200; };
    const LineHandler on_timely_line = [&](std::string_view line) {
      exchange.extend(silence);
      return on_line(line);
    };
    outgoing.response_handler = [&](const httplib::Response&) {
      if (streaming()) exchange.extend(silence);
      if (streaming() && on_open) on_open();
      return true;
    };
    outgoing.content_receiver = [&](const char* bytes, size_t size, size_t, size_t) {
      if (streaming()) return splitter.feed({bytes, size}, on_timely_line);
      response.body.append(bytes, size);
      return true;
    };

    if (!protocol_->run(exchange, outgoing, incoming) ||
        incoming.get_header_value("Connection") == "close") {
      channel_.reset();
    }
    response.status = incoming.status;
    response.retry_after = incoming.get_header_value("Retry-After");
    return response;
  } catch (...) {
    channel_.reset();
    throw;
  }
}

std::unique_ptr<Channel> Client::connect(const WaitLimit& limit) {
  const Address& target = endpoint_.url.address;
  const auto& proxy = endpoint_.proxy;
  auto channel = std::make_unique<Channel>(proxy ? proxy->address : target, limit);
  if (proxy && proxy->scheme == "socks5") {
    open_socks_tunnel(*channel, *proxy, target, limit);
  } else if (proxy) {
    if (proxy->scheme == "https") channel->start_tls(endpoint_.tls, proxy->address.host, limit);
    protocol_->open_tunnel(*channel, *proxy, target, limit);
  }
  if (endpoint_.url.scheme == "https") {
    const std::string& name = endpoint_.server_name.empty() ? target.host : endpoint_.server_name;
    channel->start_tls(endpoint_.tls, name, limit);
  }
  return channel;
}

}  // namespace leasehold::http
