// Seeded fuzzing of what we parse ourselves. Bad input may throw Error and nothing else.
// FUZZ_ROUNDS makes it longer; it is at its best under the address sanitizer.

#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

#include "../simulation/random.hpp"
#include "api/query.hpp"
#include "base/duration.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "http/lines.hpp"
#include "kube/lease.hpp"
#include "samples.hpp"

namespace leasehold::test::fuzzing {
namespace {

using simulation::Random;

std::string mangle_bytes(const std::string& sample, Random& random) {
  std::string text = sample;
  constexpr std::array kPieces{"0",
                               "9223372036854775807",
                               "18446744073709551616",
                               ".",
                               "-",
                               "h",
                               "ms",
                               "µ",
                               "\"",
                               "\\",
                               "{",
                               "]",
                               "[",
                               ":",
                               "/",
                               "@",
                               "%",
                               "\n",
                               "\xff",
                               "null"};
  for (std::size_t edits = random.below(4); edits > 0; --edits) {
    const std::size_t at = random.below(text.size() + 1);
    if (random.percent(60)) text.erase(at, random.below(4));
    if (random.percent(60)) text.insert(at, kPieces.at(random.below(kPieces.size())));
    if (random.percent(20)) text.insert(at, 1, static_cast<char>(random.next()));
  }
  return text;
}

// Mostly keeps it valid JSON, to get past the parser.
std::string mangle_json(const std::string& text, Random& random) {
  if (random.percent(30)) return mangle_bytes(text, random);
  static const auto odd_values =
      R"([null, true, "", "7", -1, 0, 1.5, 2147483647, 4e18, [], [null], [[]], {}, {"name": 1}])"_json;
  Json document = parse_json(text);
  for (std::size_t edits = 1 + random.below(2); edits > 0; --edits) {
    Json* node = &document;
    while (node->is_structured() && !node->empty() && (node == &document || random.percent(75))) {
      node = &*std::next(node->begin(), static_cast<std::ptrdiff_t>(random.below(node->size())));
    }
    *node = node->is_string() && random.percent(50)
                ? Json(mangle_bytes(*node, random))
                : odd_values.at(random.below(odd_values.size()));
  }
  return to_text(document);
}

// Both outcomes must come up, or the fuzzer isn't reaching much.
void fuzz(const std::vector<std::string>& samples,
          std::string (*mangle)(const std::string&, Random&),
          const std::function<void(const std::string&)>& parse) {
  const std::uint64_t rounds = parse_unsigned(environment("FUZZ_ROUNDS")).value_or(3000);
  std::uint64_t refused = 0;
  for (std::uint64_t seed = 0; seed < rounds; ++seed) {
    Random random{seed};
    const std::string input = mangle(samples.at(seed % samples.size()), random);
    CAPTURE(input);
    try {
      parse(input);
    } catch (const Error&) {
      ++refused;
    } catch (const std::exception& other) {
      FAIL(std::string{other.what()});
    }
  }
  CHECK(refused > rounds / 20);
  CHECK(refused < rounds * 19 / 20);
}

TEST_CASE("fuzz: a duration that is read is not negative, and reads back") {
  fuzz({"1h2m3.5s", "500ms", "2562047h"}, mangle_bytes, [](const std::string& input) {
    const auto span = parse_duration(input);
    if (!span) throw Error("refused");
    REQUIRE(*span >= 0s);
    if (*span < 2'000'000h) REQUIRE(parse_duration(format_duration(*span)) == span);
  });
}

TEST_CASE("fuzz: parameters stay within their bounds") {
  fuzz({"30s", "4m59s", "8123", "true"}, mangle_bytes, [](const std::string& input) {
    const http::QueryParameters given{{"it", input}};
    const api::Query parameters{given, {"it"}};
    if (input.ends_with('s')) {
      const auto wait = parameters.duration("it", 5min);
      REQUIRE(wait <= 5min);
    } else if (input.starts_with('t')) {
      const auto flag = parameters.flag("it");
      REQUIRE(flag == (input == "true"));
    } else {
      const auto number = parameters.number("it");
      REQUIRE(input.ends_with(std::to_string(number.value())));
    }
  });
}

TEST_CASE("fuzz: a URL that is read can't add a line to a request") {
  fuzz({"https://me:pw@host.example:6443/k8s/c", "http://[::1]:80"}, mangle_bytes,
       [](const std::string& input) {
         const http::Url url = http::parse_url(input);
         REQUIRE(is_one_line(url.text()));
       });
}

TEST_CASE("fuzz: times") {
  fuzz({"2023-11-14T22:13:20.120000Z", "2023-11-14T22:13:20+01:00"}, mangle_bytes,
       [](const std::string& input) {
         const auto time = parse_time(input);
         if (!time) throw Error("refused");
         REQUIRE(parse_time(format_time(*time)) == time);
       });
}

TEST_CASE("fuzz: a Lease that is read can be written back") {
  Json released = parse_json(kLease);
  released["spec"].erase("holderIdentity");
  fuzz({kLease, to_text(released)}, mangle_json, [](const std::string& input) {
    const auto record = kube::decode_lease(parse_json(input), lease_name());
    const election::Request request{.operation = election::Operation::acquire,
                                    .base = record,
                                    .holder = "b_lh-2",
                                    .duration = 20s,
                                    .transition = record.transition};
    election::Record again;
    REQUIRE_NOTHROW(again = kube::decode_lease(
                        parse_json(kube::encode_lease(request, lease_name())), lease_name()));
    REQUIRE(again.holder == "b_lh-2");
    REQUIRE(again.uid == record.uid);
    REQUIRE(again.version == record.version);
  });
}

TEST_CASE("fuzz: a Pod never shows an app that both runs and has ended") {
  fuzz({kPod}, mangle_json, [](const std::string& input) {
    const auto facts = kube::decode_pod(parse_json(input), own_pod());
    REQUIRE((!facts.view.app_runs || facts.view.ended == election::PodView::Ended::nothing));
  });
}

TEST_CASE("fuzz: a watch gives the same events however it is cut") {
  const std::string event = fmt::format(R"({{"type":"MODIFIED","object":{}}})", kLease);
  fuzz({event, R"({"type":"ERROR","object":{"code":410}})"}, mangle_json,
       [&](const std::string& input) {
         const std::string stream = event + "\n" + input + "\r\n\n" + event + "\n";
         const auto versions_in_pieces = [&](std::size_t size) {
           std::vector<election::Version> versions;
           const auto handlers =
               kube::lease_handlers(lease_name(), [&](const election::Event& seen) {
                 versions.push_back(std::get<election::Seen>(seen).version);
               });
           const auto on_line = [&](std::string_view line) {
             return dispatch_watch_line(line, handlers);
           };
           http::LineSplitter splitter;
           for (std::size_t at = 0;
                at < stream.size() && splitter.feed(stream.substr(at, size), on_line);)
             at += size;
           return versions;
         };
         const auto whole = versions_in_pieces(stream.size());
         REQUIRE_FALSE(whole.empty());
         REQUIRE(versions_in_pieces(1 + (input.size() % 37)) == whole);
       });
}

}  // namespace
}  // namespace leasehold::test::fuzzing
