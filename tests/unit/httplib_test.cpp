// What src/http/httplib_internals.hpp relies on. A newer cpp-httplib must pass all of it.

#include <doctest/doctest.h>

#include "http/httplib_internals.hpp"

namespace leasehold::http::internals {
namespace {

class ScriptedStream final : public Stream {
 public:
  explicit ScriptedStream(std::string input) : unread(std::move(input)) {}

  ssize_t read(char* into, size_t size) override {
    const std::size_t count = unread.copy(into, size);
    unread.erase(0, count);
    return static_cast<ssize_t>(count);
  }
  ssize_t write(const char* bytes, size_t size) override {
    written.append(bytes, size);
    return static_cast<ssize_t>(size);
  }

  std::string unread;
  std::string written;
};

httplib::Request message_with(httplib::Headers headers) {
  httplib::Request request;
  request.method = "PUT";
  request.path = "/a?b=%26";
  request.headers = std::move(headers);
  return request;
}

TEST_CASE("httplib reads headers up to the empty line and no further") {
  ScriptedStream stream{"Accept: *; q=.2\r\nA:  b \r\n\r\nnext"};
  httplib::Request request;
  REQUIRE(read_headers(stream, request.headers));
  CHECK(request.get_header_value("accept") == "*; q=.2");
  CHECK(request.get_header_value("a") == "b");
  CHECK(stream.unread == "next");
}

TEST_CASE("httplib refuses malformed, contradictory and countless headers") {
  std::string countless;
  for (int count = 0; count < 101; ++count) countless += "A: b\r\n";
  for (const std::string& text : std::initializer_list<std::string>{
           "no colon\r\n", "A : b\r\n", "A: b\nC: d\r\n", "A: b\r\n folded\r\n",
           "Content-Length: 0\r\nContent-Length: 2\r\n", countless}) {
    CAPTURE(text);
    ScriptedStream stream{text + "\r\n"};
    httplib::Headers headers;
    CHECK_FALSE(read_headers(stream, headers));
  }
}

TEST_CASE("httplib reads a body and no further, within a limit") {
  const std::vector<std::pair<httplib::Headers, std::string>> framings{
      {{{"Content-Length", "3"}}, "abc"},
      {{{"Transfer-Encoding", "Chunked"}}, "1\r\na\r\n2\r\nbc\r\n0\r\n\r\n"}};
  for (const auto& [headers, body] : framings) {
    ScriptedStream stream{body + "next"};
    httplib::Request request = message_with(headers);
    CHECK(read_body(stream, request, 3) == 200);
    CHECK(request.body == "abc");
    CHECK(stream.unread == "next");

    ScriptedStream too_long{body};
    CHECK(read_body(too_long, request, 2) == 413);
    ScriptedStream cut_short{body.substr(0, 2)};
    CHECK(read_body(cut_short, request, 3) == 400);
  }
}

TEST_CASE("httplib decodes a query, and keeps a name that has two values") {
  CHECK(parse_query("a=%2F+&b&a=2") == httplib::Params{{"a", "/ "}, {"a", "2"}, {"b", ""}});
}

TEST_CASE("httplib writes a request once and as given, and reads one reply") {
  httplib::Request request = message_with({{"Host", "there"}});
  request.body = std::string(2000, 'x');
  httplib::Response response;
  ScriptedStream stream{"HTTP/1.1 409 Conflict\r\nContent-Length: 2\r\n\r\nnonext"};
  REQUIRE(ClientCodec{}.exchange(stream, request, response) == httplib::Error::Success);
  CHECK(stream.written.starts_with("PUT /a?b=%26 HTTP/1.1\r\n"));
  CHECK(stream.written.ends_with("\r\n\r\n" + request.body));
  for (const char* unwanted : {"Expect", "gzip", "Connection: close"}) {
    CHECK(stream.written.find(unwanted) == std::string::npos);
  }
  CHECK(response.status == 409);
  CHECK(response.body == "no");
  CHECK(stream.unread == "next");

  ScriptedStream closed{""};
  CHECK(ClientCodec{}.exchange(closed, request, response) == httplib::Error::Read);
  CHECK(closed.written.rfind("PUT ") == 0);
}

TEST_CASE("httplib tells a cancelled reply and an unsafe header from other failures") {
  httplib::Request request = message_with({});
  request.content_receiver = [](const char*, size_t, size_t, size_t) { return false; };
  httplib::Response response;
  ScriptedStream stream{"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"};
  CHECK(ClientCodec{}.exchange(stream, request, response) == httplib::Error::Canceled);

  request = message_with({{"Authorization", "a\r\nB: c"}});
  ScriptedStream unused{""};
  CHECK(ClientCodec{}.exchange(unused, request, response) == httplib::Error::InvalidHeaders);
}

TEST_CASE("httplib lets an error from our stream through") {
  struct FailingStream final : Stream {
    ssize_t read(char* /*into*/, size_t /*size*/) override { throw std::range_error("timed out"); }
    ssize_t write(const char* /*bytes*/, size_t size) override {
      return static_cast<ssize_t>(size);
    }
  } stream;
  httplib::Request request = message_with({});
  httplib::Response response;
  CHECK_THROWS_AS(ClientCodec{}.exchange(stream, request, response), std::range_error);
}

}  // namespace
}  // namespace leasehold::http::internals
