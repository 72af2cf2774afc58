#include "http/server_request.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "http/httplib_internals.hpp"

namespace leasehold::http {
namespace {

constexpr std::string_view kLineEnd = "\r\n";
constexpr std::string_view kHeadEnd = "\r\n\r\n";
// Twice the body's limit leaves room for the framing of chunks.
constexpr std::size_t kFramedBody = 2 * limits::kRequestBody;

// Lets the library read from a buffer, and notes whether it wanted more.
class BufferReader final : public internals::Stream {
 public:
  explicit BufferReader(std::string_view bytes) : unread(bytes) {}

  ssize_t read(char* into, size_t size) override {
    ran_out = unread.empty();
    const std::size_t count = unread.copy(into, size);
    unread.remove_prefix(count);
    return static_cast<ssize_t>(count);
  }
  ssize_t write(const char* /*bytes*/, size_t /*size*/) override { return -1; }

  std::string_view unread;
  bool ran_out = false;
};

// Removes and returns what comes before the separator, or all of the text if there is none.
std::string_view take_until(std::string_view& text, std::string_view separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), taken.size() + separator.size()));
  return taken;
}

// A client that takes us for a proxy puts a scheme and a host first (RFC 9112, 3.2.2).
std::string_view without_origin(std::string_view target) {
  constexpr std::string_view kScheme = "http://";
  if (!equals_ignoring_case(target.substr(0, kScheme.size()), kScheme)) return target;
  return target.substr(std::min(target.find_first_of("/?", kScheme.size()), target.size()));
}

bool parse_request_line(std::string_view line, ServerRequest& request) {
  if (!is_one_line(line)) return false;
  request.method = take_until(line, " ");
  std::string_view target = take_until(line, " ");
  request.is_http_1_0 = line == "HTTP/1.0";
  if (request.method.empty() || target.empty() || (line != "HTTP/1.1" && !request.is_http_1_0)) {
    return false;
  }
  target = without_origin(take_until(target, "#"));
  const std::string_view path = take_until(target, "?");
  request.path = path.empty() ? "/" : httplib::decode_path_component(std::string{path});
  request.query = internals::parse_query(target);
  return true;
}

bool has_connection_option(const ServerRequest& request, std::string_view option) {
  return std::ranges::any_of(request.headers, [&](const auto& header) {
    if (!equals_ignoring_case(header.first, "Connection")) return false;
    for (std::string_view options = header.second; !options.empty();) {
      if (equals_ignoring_case(trim(take_until(options, ",")), option)) return true;
    }
    return false;
  });
}

ServerResponse refuse_malformed() {
  return problem(400, "bad_request", "This is not a well-formed HTTP/1.1 request.");
}

ServerResponse refuse_body(bool is_too_large) {
  constexpr std::string_view kDetail = "A request takes no body. Put its parameters in the URL.";
  return is_too_large ? problem(413, "too_large", kDetail) : problem(400, "bad_request", kDetail);
}

// Some clients insist on sending a body. One with a meaning would be ignored, so it is refused.
ParseResult skip_body(ServerRequest request, httplib::Request& message, std::string_view input) {
  const auto coding = request.header("Transfer-Encoding");
  if (!coding && !request.header("Content-Length")) return request;
  const std::size_t length = message.get_header_value_u64("Content-Length");
  if (coding && (length > 0 || !equals_ignoring_case(*coding, "chunked"))) {
    return refuse_malformed();
  }
  if (length > limits::kRequestBody) return refuse_body(true);

  input = input.substr(0, kFramedBody);
  BufferReader reader{input};
  const int status = internals::read_body(reader, message, limits::kRequestBody);
  if (reader.ran_out && input.size() < kFramedBody) {
    const bool expects =
        equals_ignoring_case(request.header("Expect").value_or(""), "100-continue");
    return IncompleteRequest{.expects_continue = expects && input.empty() && !request.is_http_1_0};
  }
  if (reader.ran_out || status != 200) return refuse_body(reader.ran_out || status == 413);
  const std::string_view body = trim(message.body);
  if (!body.empty() && body != "{}") return refuse_body(false);
  request.size += input.size() - reader.unread.size();
  return request;
}

}  // namespace

bool equals_ignoring_case(std::string_view left, std::string_view right) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  return std::ranges::equal(left, right, {}, lower, lower);
}

std::optional<std::string_view> ServerRequest::header(std::string_view name) const {
  for (const auto& [key, value] : headers) {
    if (equals_ignoring_case(key, name)) return value;
  }
  return std::nullopt;
}

ParseResult parse_request(std::string_view input) {
  const std::size_t head_end = input.substr(0, limits::kRequestHead).find(kHeadEnd);
  if (head_end == std::string_view::npos) {
    if (input.size() < limits::kRequestHead) return IncompleteRequest{};
    return problem(431, "too_large",
                   fmt::format("A request's line and headers may take at most {} bytes.",
                               limits::kRequestHead));
  }
  const std::size_t head_size = head_end + kHeadEnd.size();
  std::string_view head = input.substr(0, head_size);
  if (head.starts_with(kLineEnd)) head.remove_prefix(kLineEnd.size());  // RFC 9112, 2.2

  ServerRequest request{.size = head_size};
  if (!parse_request_line(take_until(head, kLineEnd), request)) return refuse_malformed();
  httplib::Request message;
  BufferReader reader{head};
  if (!internals::read_headers(reader, message.headers)) return refuse_malformed();
  request.headers.assign(message.headers.begin(), message.headers.end());
  request.keep_alive = !has_connection_option(request, "close") &&
                       (!request.is_http_1_0 || has_connection_option(request, "keep-alive"));
  return skip_body(std::move(request), message, input.substr(head_size));
}

}  // namespace leasehold::http
