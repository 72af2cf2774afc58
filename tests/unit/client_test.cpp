#include <doctest/doctest.h>

#include <string>
#include <vector>

#include "base/error.hpp"
#include "client/grpc_health.hpp"
#include "client/probe_spec.hpp"
#include "client/signals.hpp"
#include "client/words.hpp"
#include "http/visit.hpp"

namespace leasehold::test::commands {
namespace {

using namespace std::string_literals;
using Words = std::vector<std::string>;

TEST_CASE("a stop signal reads as in a Dockerfile") {
  for (const char* quit : {"SIGQUIT", "QUIT", "sigquit", "3"}) {
    CHECK(client::parse_stop_signal(quit) == SIGQUIT);
  }
  CHECK(client::parse_stop_signal("SIGKILL") == SIGKILL);
  CHECK(client::parse_stop_signal("SIGRTMIN+3") == SIGRTMIN + 3);
  CHECK(client::parse_stop_signal("RTMAX-1") == SIGRTMAX - 1);
  for (const char* bad : {"", "SIG", "0", "65", "-3", "SIG3", "RTMIN+99", "STOP", "CHLD", "SEGV"}) {
    CAPTURE(bad);
    CHECK_THROWS_AS(client::parse_stop_signal(bad), Error);
  }
}

TEST_CASE("a hook is split as a shell would, and nothing is expanded") {
  CHECK(client::split_words(" a\tb  c\n") == Words{"a", "b", "c"});
  CHECK(client::split_words(R"(a' 'b "" '\$"' * ~)") == Words{"a b", "", R"(\$")", "*", "~"});
  CHECK(client::split_words(R"("a\"\$\n'|" \ \|)") == Words{R"(a"$\n'|)", " |"});
  CHECK(client::split_words("a \\\n b") == Words{"a", "b"});
  for (const char* bad : {"'a", "\"a", "a\\", "a | b", "a; b", "a > b", "$A", "\"$A\"", "`a`"}) {
    CAPTURE(bad);
    CHECK_THROWS_AS(client::split_words(bad), Error);
  }
}

TEST_CASE("a probe has Kubernetes' defaults") {
  const auto spec = client::parse_probe({"httpGet.port=80", "periodSeconds=0"}, "fd00::1");
  CHECK(spec.link.text() == "http://[fd00::1]:80/");
  CHECK(spec.timeout == 1s);
  CHECK(spec.allowance() == 30s);
  CHECK(client::parse_probe({"grpc.port=1", "initialDelaySeconds=5", "timeoutSeconds=20"}, "")
            .allowance() == 65s);
  CHECK(client::parse_probe({"exec.command=a=b", "exec.command="}, "").command == Words{"a=b", ""});
  for (const char* bad :
       {"port", "httpGet.prot=1", "httpGet.port=65536", "tcpSocket.port=1", "httpGet.scheme=ftp",
        "httpGet.httpHeaders=A", "periodSeconds=-1", "httpGet.httpHeaders=A: b\r\nC: d"}) {
    CAPTURE(bad);
    CHECK_THROWS_AS(client::parse_probe({"httpGet.port=80", bad}, ""), Error);
  }
  CHECK_THROWS_AS(client::parse_probe({"httpGet.path=/"}, ""), Error);
}

TEST_CASE("a redirect leads where a browser would go") {
  const http::Link from = http::parse_link("HTTP://a:1/b/c/d?e/f#g");
  const auto leads_to = [&](const char* location) { return http::follow(from, location).text(); };
  CHECK(from.text() == "http://a:1/b/c/d?e/f");
  CHECK(leads_to("https://x?y") == "https://x:443/?y");
  CHECK(leads_to("//x/y") == "http://x:80/y");
  CHECK(leads_to("/x y\r\n") == "http://a:1/x%20y%0D%0A");
  CHECK(leads_to("./x") == "http://a:1/b/c/x");
  CHECK(leads_to("../x") == "http://a:1/b/x");
  CHECK(leads_to("../../../x") == "http://a:1/x");
  CHECK(leads_to("?x") == "http://a:1/b/c/d?x");
  CHECK_THROWS_AS(http::parse_link("http://me:secret@a/"), Error);
}

std::string frame(char type, char flags, char stream, const std::string& payload) {
  return std::string{0, 0, static_cast<char>(payload.size()), type, flags, 0, 0, 0, stream} +
         payload;
}

TEST_CASE("a gRPC health check passes only on SERVING") {
  client::GrpcHealthCall call{"a:1", "test", ""};
  CHECK(call.take_output().starts_with("PRI * HTTP/2.0"));
  const std::string trailers = frame(1, 5, 1, "");
  const std::string head = "\0\0\0\0\2\x08"s;

  SUBCASE("in pieces, with padding, and with settings and a ping to answer") {
    const std::string reply = frame(4, 0, 0, "") + frame(6, 0, 0, "12345678") + frame(1, 4, 1, "") +
                              frame(0, 8, 1, "\2" + head + "..") + frame(0, 0, 1, "\1");
    for (const char byte : reply) CHECK_FALSE(call.receive({&byte, 1}));
    CHECK(call.take_output() == frame(4, 1, 0, "") + frame(6, 1, 0, "12345678"));
    CHECK(call.receive(trailers));
  }
  SUBCASE("not serving") {
    CHECK_THROWS_WITH(call.receive(frame(0, 0, 1, head + "\2") + trailers),
                      "the service is NOT_SERVING");
  }
  SUBCASE("an empty message") {
    CHECK_THROWS_WITH(call.receive(frame(0, 0, 1, "\0\0\0\0\0"s) + trailers),
                      "the service is UNKNOWN");
  }
  SUBCASE("no message") { CHECK_THROWS_AS(call.receive(trailers), Error); }
  SUBCASE("a reset") { CHECK_THROWS_AS(call.receive(frame(3, 0, 1, "\0\0\0\2"s)), Error); }
  SUBCASE("HTTP/1") { CHECK_THROWS_AS(call.receive("HTTP/1.1 400 Bad Request\r\n"), Error); }
}

}  // namespace
}  // namespace leasehold::test::commands
