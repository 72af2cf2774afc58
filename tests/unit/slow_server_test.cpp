#include <doctest/doctest.h>

#include "scene.hpp"

// What a term survives at the default 20s/15s/2s.
namespace leasehold::test::slow_server {
namespace {

using namespace election;
using simulation::Link;

// Every way to share 7 s between a request and its reply, with a watch that is quick or slow.
std::vector<Link> steady_delays() {
  std::vector<Link> links;
  for (const Duration request : {0ms, 1000ms, 3500ms, 7000ms}) {
    for (const Duration event : {0s, 3s, 7s}) {
      links.push_back({.longest_delay = 20ms,
                       .request_delay = request,
                       .reply_delay = 7s - request,
                       .event_delay = event});
    }
  }
  return links;
}

TEST_CASE("a term survives steady delays of 7 s, with no storm") {
  for (const Link& link : steady_delays()) {
    CAPTURE(link.request_delay / 1ms);
    CAPTURE(link.event_delay / 1ms);
    Pair pair;
    const Token first = pair.token("a");
    pair["a"].link = pair["b"].link = link;
    pair.after(1min);
    const int sent = pair["a"].requests_sent();
    CHECK(pair.after(70s) == "a leader, b candidate");
    CHECK(pair.token("a") == first);
    CHECK(pair["a"].requests_sent() - sent <= 10);
  }
}

TEST_CASE("a free Lease is gained under steady delays of 7 s") {
  for (const Link& link : steady_delays()) {
    for (const bool is_fenced : {false, true}) {
      CAPTURE(link.request_delay / 1ms);
      CAPTURE(link.event_delay / 1ms);
      Scene scene;
      scene.store.policy_version = UINT64_MAX;
      scene.join("a", {.admission_fence = is_fenced}, link);
      CHECK(scene.after(30s) == "a leader");
      const Token first = scene.token("a");
      scene.after(2min);
      CHECK(scene.token("a") == first);
    }
  }
}

TEST_CASE("a term survives any outage of 12 s, and is renewed soon after its end") {
  for (Duration phase = 0s; phase < 2s; phase += 50ms) {
    for (const Duration outage : {10'500ms, 12'000ms}) {
      for (const Link& link :
           {Link{.lost_requests = 100, .lost_events = 100}, Link{.refused = 100}}) {
        CAPTURE(phase / 1ms);
        Pair pair;
        const Token first = pair.token("a");
        pair.after(10s + phase);
        const Instant valid_until = pair["a"].status().valid_until;
        const int sent = pair["a"].requests_sent();
        pair["a"].link = link;
        pair.after(outage);
        pair.heal("a");
        CHECK(pair["a"].requests_sent() - sent <= 25);
        pair.after(600ms);
        CHECK(pair["a"].status().valid_until > valid_until);
        CHECK(pair.token("a") == first);
      }
    }
  }
}

TEST_CASE_FIXTURE(Pair, "a pod that is too slow to keep a term leaves the Lease to another") {
  (*this)["a"].link.reply_delay = 9s;
  CHECK(after(1min) == "a candidate:renew_failed, b leader");
  CHECK((*this)["a"].status().role.error.find("too long to keep a term") != std::string::npos);
}

TEST_CASE_FIXTURE(Scene, "a pod that was too slow leads as soon as the server is well") {
  join("a");
  (*this)["a"].link.reply_delay = 9s;
  CHECK(after(10min) == "a candidate:renew_failed");
  heal("a");
  CHECK(after(9s) == "a leader");
}

TEST_CASE_FIXTURE(Pair, "a follower's complaint of slowness ends with the slowness") {
  (*this)["b"].link = {.lost_events = 100, .reply_delay = 9s};
  after(15s);
  CHECK_FALSE((*this)["b"].status().role.error.empty());
  heal("b");
  after(9s);
  CHECK((*this)["b"].status().role.error.empty());
}

TEST_CASE_FIXTURE(Pair, "a follower whose watch is dead finds out by reading") {
  (*this)["b"].link.lost_events = 100;
  after(1min);
  send("a", Stop{.rejoin = false});
  CHECK(after(5s) == "a stopped:stop_requested, b leader");
}

}  // namespace
}  // namespace leasehold::test::slow_server
