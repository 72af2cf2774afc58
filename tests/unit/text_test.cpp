#include <doctest/doctest.h>

#include "base/duration.hpp"
#include "base/text.hpp"
#include "http/url.hpp"
#include "kube/names.hpp"

namespace leasehold::test::text {
namespace {

TEST_CASE("durations read as in Go") {
  CHECK(parse_duration("0") == 0s);
  CHECK(parse_duration("1m30s") == 90s);
  CHECK(parse_duration("1.5h") == 90min);
  CHECK(parse_duration(".25s") == 250ms);
  CHECK(parse_duration("3µs") == 3us);
  CHECK(parse_duration("1.0000000019s") == 1s + 1ns);
  for (const char* bad :
       {"", "5", "s", ".s", "-1s", "1 s", "1d", "1e3s", "1.2.3s", "2562048h", "2000000h2000000h"}) {
    CAPTURE(bad);
    CHECK_FALSE(parse_duration(bad).has_value());
  }
  CHECK(format_duration(90s) == "1m30s");
  CHECK(format_duration(1500ms) == "1.5s");
}

TEST_CASE("times have six fractional digits, and any zone is read") {
  const WallTime time{1'700'000'000s + 120ms};
  CHECK(format_time(time) == "2023-11-14T22:13:20.120000Z");
  CHECK(parse_time("2023-11-14T22:13:20.12Z") == time);
  CHECK(parse_time("2023-11-14T23:13:20.120000999+01:00") == time);
  CHECK_FALSE(parse_time("2023-11-14T22:13:20").has_value());
  CHECK_FALSE(parse_time("9999-12-31T23:59:59-01:00").has_value());
}

TEST_CASE("quoted text can't break out of its line or its string") {
  CHECK(quote("a\"b\\c\n\x1b") == R"("a\"b\\c\n\u001b")");
  CHECK(quote("\xff") == "\"\uFFFD\"");
}

TEST_CASE("a URL keeps its path and hides its password") {
  const http::Url url = http::parse_url("https://me:p%40ss@[::1]/k8s/clusters/c-1/");
  CHECK(url.password == "p@ss");
  CHECK(url.text() == "https://[::1]:443/k8s/clusters/c-1");
  for (const char* bad : {"host:1", "https://", "https://h:0", "https://h:65536", "https://h/a b",
                          "ftp://h", "https://[h]", "unix:/a\nb"}) {
    CAPTURE(bad);
    CHECK_THROWS(http::parse_url(bad));
  }
}

TEST_CASE("only loopback and Unix sockets are local") {
  for (const char* local : {"127.0.0.1:1", "127.9.9.9:1", "[::1]:1", "unix:/a"}) {
    CHECK(http::parse_address(local).is_local());
  }
  for (const char* open : {":1", "0.0.0.0:1", "[::]:1", "127.0.0.1.example:1"}) {
    CHECK_FALSE(http::parse_address(open).is_local());
  }
}

TEST_CASE("names follow the API server's rules") {
  CHECK_NOTHROW(kube::check_object_name("a.b-c", "--lease"));
  CHECK_NOTHROW(kube::check_label("example.com/Role_1", "leader", "--leader-label"));
  for (const char* bad : {"", "A", "a/b", "a..b", "-a", "a?x=1"}) {
    CHECK_THROWS_WITH(kube::check_object_name(bad, "--lease"), doctest::Contains("--lease"));
  }
  CHECK_THROWS(kube::check_namespace("a.b", "--namespace"));
  CHECK_THROWS(kube::check_label("role", "a,b", "--leader-label"));
}

}  // namespace
}  // namespace leasehold::test::text
