#include "http/server.hpp"

#include <fmt/format.h>
#include <strings.h>

#include <thread>

#include "base/duration.hpp"
#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "http/stream.hpp"

namespace leasehold::http {
namespace {

class ServerExchange final : public OwnedStream {
 public:
  explicit ServerExchange(Peer& client) : peer(client) {}

  ssize_t read(char* into, size_t size) override {
    return static_cast<ssize_t>(peer.read({into, size}));
  }
  ssize_t write(const char* bytes, size_t size) override {
    return peer.write({bytes, size}) ? static_cast<ssize_t>(size) : -1;
  }
  [[nodiscard]] socket_t socket() const override { return peer.socket(); }

  Peer& peer;
  bool reusable = false;  // only after a well-formed request and a plain answer
};

// cpp-httplib's handlers have no argument for it.
thread_local ServerExchange* current_exchange = nullptr;

// cpp-httplib refuses Accept values that real clients send, such as Java's, and acts on Range.
// Renaming the headers leaves both to us.
constexpr const char* kRenamedAccept = "_ccept";

void rename_troublesome_headers(std::span<char> head) {
  const std::string_view text{head.data(), head.size()};
  for (std::size_t line = text.find('\n') + 1; line < text.size();
       line = text.find('\n', line) + 1) {
    for (const std::string_view name : {"accept:", "range:"}) {
      if (strncasecmp(&head[line], name.data(), name.size()) == 0) head[line] = '_';
    }
  }
}

std::string_view header_of(const httplib::Request& request, const char* name) {
  const auto found = request.headers.find(name);
  return found == request.headers.end() ? std::string_view{} : found->second;
}

// Reads the body that some clients insist on sending. Anything with meaning would be ignored, so
// it is refused.
std::optional<Answer> refuse_body(httplib::Request& request, ServerExchange& exchange) {
  const bool declared =
      request.has_header("Content-Length") || request.has_header("Transfer-Encoding");
  request.body_consumed_ = true;
  if (!declared || header_of(request, "Content-Length") == "0") return std::nullopt;

  int status = 400;
  const auto keep = [&](const char* bytes, size_t size, size_t, size_t) {
    request.body.append(bytes, size);
    return true;
  };
  if (request.get_header_value_u64("Content-Length") > limits::kRequestBody) {
    status = 413;
  } else if (httplib::detail::read_content(exchange, request, limits::kRequestBody, status, nullptr,
                                           keep, false)) {
    const std::string_view body = trim(request.body);
    if (body.empty() || body == "{}") return std::nullopt;
  }
  constexpr std::string_view kDetail = "requests have no body; put parameters in the URL";
  return status == 413 ? problem(413, "too_large", kDetail) : problem(400, "bad_request", kDetail);
}

void fill(httplib::Response& response, Answer answer) {
  response.status = answer.status;
  if (answer.header.first != nullptr) {
    response.headers.emplace(answer.header.first, std::move(answer.header.second));
  }
  if (!answer.stream) {
    response.body = std::move(answer.body);
    response.headers.emplace("Content-Type", answer.content_type);
    return;
  }
  response.set_chunked_content_provider(
      answer.content_type, [stream = std::move(answer.stream)](size_t, httplib::DataSink& sink) {
        try {
          stream([&](std::string_view bytes) { return sink.write(bytes.data(), bytes.size()); });
        } catch (const Error&) {
          return false;  // cpp-httplib catches nothing here
        }
        sink.done();
        return true;
      });
}

// For requests that never reach the parser.
void refuse(Peer& peer, const Answer& answer) {
  peer.write(fmt::format(
      "HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nCache-Control: no-store\r\n"
      "Connection: close\r\n\r\n{}",
      answer.status, httplib::status_message(answer.status), answer.content_type,
      answer.body.size(), answer.body));
}

}  // namespace

Answer problem(int status, std::string_view code, std::string_view detail) {
  return {.status = status,
          .content_type = "application/problem+json",
          .body = fmt::format(R"({{"status":{},"code":"{}","title":"{}","detail":{}}})", status,
                              code, httplib::status_message(status), quote(detail))};
}

// Opens up cpp-httplib's handling of one request on a given stream.
class Server::Protocol : private httplib::Server {
 public:
  explicit Protocol(http::Server::Handler handler) : handler_(std::move(handler)) {
    svr_sock_ = 0;  // it ends streams at once if it thinks that it isn't listening
    set_pre_routing_handler([this](const httplib::Request& request, httplib::Response& response) {
      // The request is cpp-httplib's own local variable, not a constant.
      fill(response, answer(const_cast<httplib::Request&>(request), *current_exchange));
      return HandlerResponse::Handled;
    });
    set_error_handler([](const httplib::Request&, httplib::Response& response) {
      if (!response.body.empty()) return HandlerResponse::Unhandled;
      fill(response, response.status == 500
                         ? problem(500, "internal", "the sidecar failed to answer")
                         : problem(400, "bad_request", "this is not an HTTP/1.1 request"));
      return HandlerResponse::Handled;
    });
    set_post_routing_handler([](const httplib::Request& request, httplib::Response& response) {
      response.headers.emplace("Cache-Control", "no-store");
      response.headers.erase("Keep-Alive");
      // A 409 is an everyday answer, and no reason to make the app reconnect.
      response.headers.erase("Connection");
      if (!current_exchange->reusable || header_of(request, "Connection") == "close") {
        response.headers.emplace("Connection", "close");
      }
    });
  }

  // False if the connection must close.
  bool run(Peer& peer) {
    rename_troublesome_headers(peer.head());
    ServerExchange exchange{peer};
    current_exchange = &exchange;
    bool closed = false;
    const bool answered = process_request(exchange, {}, 0, {}, 0, false, closed, nullptr);
    current_exchange = nullptr;
    return answered && exchange.reusable && !closed;
  }

 private:
  Answer answer(httplib::Request& request, ServerExchange& exchange) const {
    if (auto refusal = refuse_body(request, exchange)) return *std::move(refusal);
    // Keeps the listener from dropping the connection, which must never look like the app's close.
    if (exchange.peer.idle_since.exchange(kNever) == kNever) {
      return problem(503, "too_many_waiters", "too many connections are open");
    }
    Answer answer = handler_({.method = request.method,
                              .path = request.path,
                              .parameters = request.params,
                              .accept = header_of(request, kRenamedAccept),
                              .authorization = header_of(request, "Authorization"),
                              .owner = header_of(request, kOwnerHeader),
                              .user_agent = header_of(request, "User-Agent"),
                              .has_origin = request.has_header("Origin"),
                              .peer = exchange.peer});
    if (!answer.stream) exchange.peer.idle_since = BootClock::now();
    exchange.reusable = !answer.stream;
    return answer;
  }

  http::Server::Handler handler_;
};

Server::Server(Fd socket, int capacity, Handler handler)
    : protocol_(std::make_unique<Protocol>(std::move(handler))),
      listener_(std::move(socket), capacity, [this](Peer& peer) { serve(peer); }) {}

Server::~Server() = default;

void Server::await_answers(Instant deadline) const {
  while (answering_ > 0 && BootClock::now() < deadline) std::this_thread::sleep_for(200us);
}

void Server::serve(Peer& peer) {
  Peer::Head head = peer.await_head();
  for (; head == Peer::Head::complete; head = peer.await_head()) {
    ++answering_;
    const bool keep_open = protocol_->run(peer);
    --answering_;
    if (!keep_open) break;
  }
  if (head == Peer::Head::too_large) {
    refuse(peer, problem(431, "too_large",
                         fmt::format("a request's line and headers may take {} bytes",
                                     limits::kRequestHead)));
  } else if (head == Peer::Head::too_slow) {
    refuse(peer, problem(408, "request_timeout",
                         "a request must arrive within " + format_duration(limits::kRequestTime)));
  }
  if (head != Peer::Head::absent) peer.finish();
}

}  // namespace leasehold::http
