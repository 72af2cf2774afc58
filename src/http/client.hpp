#pragma once

#include <memory>
#include <optional>
#include <string>

#include "http/channel.hpp"
#include "http/lines.hpp"
#include "http/url.hpp"

namespace leasehold::http {

struct Endpoint {
  Url url;
  TlsContext tls;           // for an https URL
  std::string server_name;  // on the certificate, if that is not the URL's host
  std::optional<Url> proxy;

  bool operator==(const Endpoint&) const = default;
};

struct Request {
  std::string method = "GET";
  std::string target;  // already escaped; follows the URL's own path
  std::string bearer;
  std::string body;
  std::string content_type = "application/json";
  std::string user_agent = "leasehold/" LEASEHOLD_VERSION;
  std::string owner;
};

struct Response {
  int status = 0;
  std::string body;
  std::string retry_after;
};

// One kept-alive connection, for one thread. It never resends a request, and reconnects after any
// failure. Failures throw Error. The process must ignore SIGPIPE.
class Client {
 public:
  // While `cancel` is raised, every wait fails.
  explicit Client(Endpoint endpoint, const Flag* cancel = nullptr);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  Response send(const Request& request, Instant deadline);

  // Hands over the lines of a 200 reply until it ends, `on_line` returns false or `silence` passes
  // without one. Any other reply is returned whole. The deadline is for the reply's head.
  Response stream(const Request& request, Instant deadline, Duration silence,
                  const LineHandler& on_line, const std::function<void()>& on_open = nullptr);

  [[nodiscard]] const Endpoint& endpoint() const { return endpoint_; }
  // When the latest connection was ready for its first request.
  [[nodiscard]] Instant connected_at() const { return connected_at_; }
  // The open connection, or -1.
  [[nodiscard]] int socket() const { return channel_ ? channel_->socket() : -1; }

 private:
  class Protocol;

  std::unique_ptr<Channel> connect(const WaitLimit& limit);

  Endpoint endpoint_;
  const Flag* cancel_;
  std::unique_ptr<Protocol> protocol_;
  std::unique_ptr<Channel> channel_;
  Instant connected_at_ = kLongAgo;
};

}  // namespace leasehold::http
