#include "http/exchange.hpp"

#include <fmt/format.h>

namespace leasehold::http {

Exchange::Exchange(Peer& peer, const ServerRequest& request, const Flag& wake)
    : peer_(peer),
      wake_(wake),
      is_head_(request.method == "HEAD"),
      is_http_1_0_(request.is_http_1_0),
      keep_alive_(request.keep_alive) {}

void Exchange::respond(const ServerResponse& response) {
  progress_ = Progress::finished;
  std::string bytes = format_head(response);
  bytes += connection_header();
  // A HEAD gets no length either, since its handler need not have made the body that a GET gets.
  bytes += is_head_
               ? "\r\n"
               : fmt::format("Content-Length: {}\r\n\r\n{}", response.body.size(), response.body);
  peer_.send(bytes);
}

// HTTP/1.0 has no chunks. There the close ends the stream.
void Exchange::begin_stream(const char* content_type) {
  progress_ = Progress::streaming;
  keep_alive_ = false;
  peer_.send(fmt::format("{}{}{}\r\n", format_head({.content_type = content_type}),
                         connection_header(),
                         is_http_1_0_ ? "" : "Transfer-Encoding: chunked\r\n"));
}

void Exchange::send(std::string_view bytes) {
  peer_.send(is_http_1_0_ ? bytes : fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes));
}

void Exchange::end_stream() {
  progress_ = Progress::finished;
  if (!is_http_1_0_) peer_.send("0\r\n\r\n");
}

void Exchange::suspend(Instant deadline, std::function<void()> resume) {
  resume_at_ = deadline;
  resume_ = std::move(resume);
}

void Exchange::fail() {
  resume_ = nullptr;
  keep_alive_ = false;
  if (progress_ != Progress::unanswered) return;
  respond(problem(500, "internal", "The sidecar failed to answer this request."));
}

std::string_view Exchange::connection_header() const {
  if (!keep_alive_) return "Connection: close\r\n";
  return is_http_1_0_ ? "Connection: keep-alive\r\n" : "";
}

}  // namespace leasehold::http
