// Short texts: the values of flags, variables and parameters, and JSON as such.

#include <nlohmann/json.hpp>

#include "api/query.hpp"
#include "base/duration.hpp"
#include "base/json.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "http/proxy.hpp"
#include "target.hpp"

namespace leasehold::fuzz {
namespace {

void duration_reads_back(const std::string& input) {
  const auto span = parse_duration(input);
  if (!span) throw Error("refused");
  require(*span >= 0s);
  if (*span < 2'000'000h) require(parse_duration(format_duration(*span)) == span);
}

void time_reads_back(const std::string& input) {
  const auto time = parse_time(input);
  if (!time) throw Error("refused");
  require(parse_time(format_time(*time)) == time);
}

void parameter_stays_in_bounds(const std::string& input) {
  const http::QueryParameters given{{"it", input}};
  const api::Query query{given, {"it"}};
  if (input.ends_with('s')) {
    require(query.duration("it", 5min) <= 5min);
  } else if (input.starts_with('t')) {
    require(query.flag("it") == (input == "true"));
  } else {
    require(input.ends_with(std::to_string(query.number("it").value())));
  }
}

void address_reads_back(const std::string& input) {
  const http::Address address = http::parse_address(input);
  require(is_one_line(address.text()));
  require(accepted([&] { return http::parse_address(address.text()); }) == address);
}

// Neither can it add a line to a request, nor does its text hold the password.
void url_reads_back(const std::string& input) {
  http::Url url = http::parse_url(input);
  require(is_one_line(url.text()));
  url.user = url.password = "";
  require(accepted([&] { return http::parse_url(url.text()); }) == url);
}

// The first line is the server, and the rest is NO_PROXY.
void no_proxy_entries_only_add(const std::string& input) {
  const std::size_t line_end = input.find('\n');
  const http::Address server = http::parse_address(input.substr(0, line_end), 443);
  const std::string list = input.substr(line_end + 1);
  const std::size_t comma = list.find(',');
  const bool bypasses = http::bypasses_proxy(server, list);
  require(bypasses == (http::bypasses_proxy(server, list.substr(0, comma)) ||
                       http::bypasses_proxy(server, list.substr(comma + 1))));
  require(bypasses || server.host.empty() || !server.is_local());
}

void json_stays_shallow(const std::string& input) {
  const Json document = parse_json(input);
  const auto check_depth = [](int depth, Json::parse_event_t /*event*/, const Json& /*value*/) {
    require(depth <= limits::kJsonDepth);
    return true;
  };
  require(Json::parse(to_text(document), check_depth) == document);
}

}  // namespace

std::vector<Target> text_targets() {
  const std::string deepest =
      fmt::format(R"({{"a":{0:[>{1}}{0:]>{1}}}})", "", limits::kJsonDepth - 1);
  return {
      {"duration", {"1h2m3.5s", "500ms", "2562046h", "+3µs"}, duration_reads_back},
      {"time",
       {"2023-11-14T22:13:20.120000Z", "0000-01-01T01:00:00+01:00", "9999-12-31T23:59:59Z"},
       time_reads_back},
      {"parameter", {"30s", "4m59s", "8123", "true"}, parameter_stays_in_bounds},
      {"address", {"127.0.0.1:4040", "[::1]:80", ":9", "unix:///run/a.sock"}, address_reads_back},
      {"url",
       {"HTTPS://me:p%40w@host.example:6443/k8s/c/", "socks5h://[::1]", "http://unix", "unix:/a"},
       url_reads_back},
      {"no-proxy",
       {"a.example.com\n*.example.com:443, .b,example.com", "10.1.2.3:1\n10.0.0.0/8,10.1.2.3:1",
        "[fd00::1]\nfd00::/8,[fd00::1]:443,*"},
       no_proxy_entries_only_add},
      {"json", {R"({"a":"\"[\\","b":[1,-2.5e3,{"c":null}]})", deepest}, json_stays_shallow},
  };
}

}  // namespace leasehold::fuzz
