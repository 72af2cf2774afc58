// What `exec` and `probe` read: their flags, and the replies of the app.

#include <ranges>

#include "base/text.hpp"
#include "client/grpc_health.hpp"
#include "client/probe_spec.hpp"
#include "client/signals.hpp"
#include "client/words.hpp"
#include "http/visit.hpp"
#include "target.hpp"

namespace leasehold::fuzz {
namespace {

void signal_reads_back(const std::string& input) {
  const int number = client::parse_stop_signal(input);
  require(accepted([&] { return client::parse_stop_signal(std::to_string(number)); }) == number);
}

void quoted_words_read_back(const std::string& input) {
  const std::vector<std::string> words = client::split_words(input);
  std::string line;
  for (const std::string& word : words) {
    line += " '";
    for (const char letter : word) line += letter == '\'' ? R"('\'')" : std::string{letter};
    line += "'";
  }
  require(accepted([&] { return client::split_words(line); }) == words);
}

void require_one_request_line(const http::Link& link) {
  require(link.target.starts_with('/') && link.target.find(' ') == std::string::npos);
  require(is_one_line(link.text()));
}

// Commas part the words.
void probe_adds_no_line(const std::string& input) {
  std::vector<std::string> words;
  for (const auto word : std::views::split(input, ','))
    words.emplace_back(word.begin(), word.end());
  const client::ProbeSpec spec = client::parse_probe(words, "host");
  require_one_request_line(spec.link);
  for (const auto& [name, value] : spec.headers) require(is_one_line(name + value));
  require(spec.allowance() > spec.initial_delay);
}

// The first line is a URL, and the rest is a Location.
void redirect_adds_no_line(const std::string& input) {
  const std::size_t line_end = input.find('\n');
  const http::Link from = http::parse_link(input.substr(0, line_end));
  require_one_request_line(from);
  require_one_request_line(http::follow(from, input.substr(line_end + 1)));
}

void grpc_verdict_ignores_packet_bounds(const std::string& input) {
  const bool passes = client::GrpcHealthCall{"a:1", "fuzz", ""}.receive(input);
  client::GrpcHealthCall call{"a:1", "fuzz", ""};
  bool has_passed = false;
  for (const char byte : input) {
    has_passed = has_passed || accepted([&] { return call.receive({&byte, 1}); });
  }
  require(has_passed == passes);
}

}  // namespace

std::vector<Target> client_targets() {
  using namespace std::string_literals;
  return {
      {"signal", {"SIGQUIT", "usr1", "15", "SIGRTMIN+3"}, signal_reads_back},
      {"hook", {R"(sh -c 'echo "$A"' "b\"c" d\ e '')"}, quoted_words_read_back},
      {"probe",
       {"httpGet.port=80,httpGet.path=/a b?c,httpGet.scheme=HTTPS,httpGet.httpHeaders=A: b",
        "exec.command=cat,periodSeconds=2147483647,failureThreshold=30,initialDelaySeconds=5",
        "tcpSocket.host=::1,tcpSocket.port=1,timeoutSeconds=2", "grpc.port=1,grpc.service=a"},
       probe_adds_no_line},
      {"redirect", {"http://a/b/c?d\n../e", "https://[::1]:2\n//a/b#c"}, redirect_adds_no_line},
      {"grpc",
       {"\0\0\0\4\0\0\0\0\0"
        "\0\0\7\0\0\0\0\0\1\0\0\0\0\2\x08\1"
        "\0\0\0\1\5\0\0\0\1"s},
       grpc_verdict_ignores_packet_bounds},
  };
}

}  // namespace leasehold::fuzz
