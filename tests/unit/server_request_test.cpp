#include "http/server_request.hpp"

#include <doctest/doctest.h>

namespace leasehold::http {
namespace {

ServerRequest parsed_request(const std::string& line, const std::string& headers = "") {
  return std::get<ServerRequest>(parse_request(line + "\r\n" + headers + "\r\n"));
}

TEST_CASE("a request is incomplete until its last byte, and takes no byte of the next") {
  for (const std::string request :
       {"GET /fence HTTP/1.1\r\n\r\n", "\r\nGET /fence HTTP/1.1\r\nHost: x\r\n\r\n",
        "POST /stop HTTP/1.1\r\nContent-Length: 2\r\n\r\n{}",
        "POST /stop HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n0\r\n\r\n"}) {
    for (std::size_t size = 0; size < request.size(); ++size) {
      CAPTURE(request.substr(0, size));
      CHECK(std::holds_alternative<IncompleteRequest>(parse_request(request.substr(0, size))));
    }
    CHECK(std::get<ServerRequest>(parse_request(request)).size == request.size());
    CHECK(std::get<ServerRequest>(parse_request(request + request)).size == request.size());
  }
}

TEST_CASE("the framing of a chunked body is bounded too") {
  const std::string endless =
      "POST /stop HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n" + std::string(3000, '0');
  CHECK(std::get<ServerResponse>(parse_request(endless)).status == 413);
}

TEST_CASE("a target may name a scheme and a host") {
  CHECK(parsed_request("GET HTTP://localhost:4040/fence HTTP/1.1").path == "/fence");
  CHECK(parsed_request("GET http://localhost HTTP/1.1").path == "/");
  CHECK(parsed_request("GET http://localhost?a=/b HTTP/1.1").query == QueryParameters{{"a", "/b"}});
  CHECK(parsed_request("GET /a?b=http://c/d HTTP/1.1").path == "/a");
  CHECK(parsed_request("GET http HTTP/1.1").path == "http");
}

TEST_CASE("the version and the Connection options decide whether a connection stays open") {
  CHECK(parsed_request("GET / HTTP/1.1").keep_alive);
  CHECK(parsed_request("GET / HTTP/1.1", "Connection: closer\r\n").keep_alive);
  CHECK_FALSE(parsed_request("GET / HTTP/1.1", "connection: TE, CLOSE\r\n").keep_alive);
  CHECK_FALSE(parsed_request("GET / HTTP/1.0").keep_alive);
  CHECK(parsed_request("GET / HTTP/1.0", "Connection: Keep-Alive\r\n").keep_alive);
}

}  // namespace
}  // namespace leasehold::http
