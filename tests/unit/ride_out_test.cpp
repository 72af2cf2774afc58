#include <doctest/doctest.h>

#include "election/deputies.hpp"
#include "election/long_wait.hpp"
#include "scene.hpp"

// At 3s/2s/500ms, with --ride-out 5m.
namespace leasehold::test::ride_out {
namespace {

using namespace election;

Settings riding(Settings settings = {}) {
  settings.lease_duration = 3s;
  settings.renew_deadline = settings.drain_timeout = 2s;
  settings.retry_period = 500ms;
  settings.ride_out.span = 5min;
  return settings;
}

// "a" leads, with "b" and "c" as its deputies.
struct Trio : Scene {
  explicit Trio(const Settings& followers = {}) {
    join("a", riding());
    assume_new = false;
    join("b", riding(followers));
    join("c", riding(followers));
    after(5s);
    REQUIRE(record().ride->deputies.size() == 2);
  }
  void stop_api_server() {
    for (const char* name : {"a", "b", "c"}) cut_off(name);
  }
};

TEST_CASE_FIXTURE(Trio, "a term rides out an outage as long as the setting, and no longer") {
  const Token first = token("a");
  CHECK(record().duration == 453s);
  stop_api_server();
  CHECK(after(5min) == "a leader, b candidate, c candidate");
  CHECK((*this)["a"].status().ride.is_riding);
  SUBCASE("the API server comes back") {
    for (const char* name : {"a", "b", "c"}) heal(name);
    after(1min);
    CHECK(token("a") == first);
    CHECK_FALSE((*this)["a"].status().ride.is_riding);
  }
  SUBCASE("it does not") {
    CHECK(after(2s) == "a candidate:renew_failed, b candidate, c candidate");
  }
}

TEST_CASE_FIXTURE(Trio, "a lost leader is replaced within the short duration") {
  (*this)["a"].kill();
  CHECK(after(2s) == "a gone, b candidate, c candidate");
  CHECK(after(1010ms).find("leader") != std::string::npos);
}

TEST_CASE_FIXTURE(Trio, "it takes the word of every deputy") {
  cut_off("a");
  (*this)["a"].peer_link.cut_from = "c";
  CHECK(after(2s) == "a candidate:renew_failed, b candidate, c candidate");
  CHECK(after(1010ms) == "a candidate:renew_failed, b candidate, c leader");
}

TEST_CASE_FIXTURE(Trio, "a leader whose term has lapsed no longer holds its last deputy back") {
  cut_off("a");
  (*this)["c"].kill();
  CHECK(after(5s) == "a candidate:renew_failed, b leader, c gone");
}

TEST_CASE_FIXTURE(Trio, "a drain rides on until the app has stopped") {
  send("a", Start{.attach = true});
  send("a", Telling{.token = token("a"), .via = Via::attachment});
  cut_off("a");
  send("a", Stopping{});
  CHECK(after(1min) == "a draining:stop_requested, b candidate, c candidate");
  send("a", Stop{});
  CHECK(after(3010ms).find("leader") != std::string::npos);
}

TEST_CASE("deputies that are standbys free the Lease for an active pod") {
  Trio trio{{.mode = Mode::standby}};
  trio.join("d", riding());
  trio["a"].kill();
  CHECK(trio.after(3300ms) == "a gone, b candidate, c candidate, d leader");
}

TEST_CASE_FIXTURE(Trio, "a handover's target gets the Lease from the deputies of a lost leader") {
  join("d", riding());
  (*this)["a"].kill();
  store.annotate("d");
  CHECK(after(3300ms) == "a gone, b candidate, c candidate, d leader");
}

TEST_CASE_FIXTURE(Trio, "a restarted leader takes up its Lease, and names deputies again") {
  (*this)["a"].kill();
  (*this)["a"].start(true);
  CHECK(after(0s) == "a leader, b candidate, c candidate");
  CHECK(record().duration == 3s);
  after(5s);
  CHECK(record().ride->deputies.size() == 2);
}

TEST_CASE_FIXTURE(Trio, "a deletion costs the long wait only if no insider sees it") {
  join("d", riding());
  SUBCASE("the holder sees it") {
    cut_off("b");
    cut_off("c");
    store.remove();
    CHECK(after(3010ms) == "a leader, b candidate, c candidate, d candidate");
    CHECK(send("a", Shutdown{}) == "a gone, b candidate, c candidate, d leader");
  }
  SUBCASE("the holder finds out by renewing") {
    stop_api_server();
    (*this)["a"].link = {.lost_events = 100, .longest_delay = 0s};
    store.remove();
    CHECK(after(3510ms) == "a leader, b candidate, c candidate, d candidate");
  }
  SUBCASE("a deputy sees it") {
    cut_off("a");
    cut_off("c");
    store.remove();
    CHECK(after(3010ms) == "a candidate:renew_failed, b leader, c candidate, d candidate");
  }
  SUBCASE("nobody does") {
    stop_api_server();
    store.remove();
    CHECK(after(5min) == "a leader, b candidate, c candidate, d candidate");
    CHECK(after(3min) == "a candidate:renew_failed, b candidate, c candidate, d leader");
  }
}

TEST_CASE("a deputy that is no candidate spares the others the long wait after a deletion") {
  Trio trio{{.manual = true}};
  trio.join("d", riding());
  trio["a"].kill();
  trio.store.remove();
  CHECK(trio.after(3300ms) == "a gone, b stopped, c stopped, d leader");
}

TEST_CASE("a newcomer waits long for a stranger that it has never seen renew") {
  Scene scene;
  scene.assume_new = false;
  const auto stranger_writes = [&](Operation operation, WallTime time) {
    scene.store.serve({.operation = operation,
                       .base = scene.store.current().record,
                       .holder = operation == Operation::release ? "" : "stranger",
                       .duration = 1s,
                       .time = time},
                      Author::unknown);
  };
  stranger_writes(Operation::acquire, WallTime{1h});
  scene.join("a", riding());
  SUBCASE("it stays silent") {
    CHECK(scene.after(5min) == "a candidate");
    CHECK(scene.after(3min) == "a leader");
  }
  SUBCASE("its record is edited") {
    Record edited = scene.record();
    edited.duration = 2s;
    scene.store.overwrite(edited, Author::unknown);
    CHECK(scene.after(5min) == "a candidate");
  }
  SUBCASE("it renews") {
    stranger_writes(Operation::renew, WallTime{2h});
    CHECK(scene.after(4s) == "a leader");
  }
  SUBCASE("it releases") {
    stranger_writes(Operation::release, WallTime{2h});
    CHECK(scene.after(0s) == "a leader");
  }
}

TEST_CASE_FIXTURE(Trio, "a pod without --ride-out can't talk the others out of the long wait") {
  join("d", riding());
  stop_api_server();
  store.remove();
  Settings plain = riding({.manual = true});
  plain.ride_out = {};
  join("e", plain);
  send("e", Start{});
  after(5s);
  send("e", Stop{.rejoin = false});
  CHECK(after(4min).starts_with("a leader, b candidate, c candidate, d candidate"));
}

TEST_CASE_FIXTURE(Trio, "a newcomer distrusts a Lease that was recreated by a pod that overslept") {
  store.remove();
  cut_off("a");
  REQUIRE(after(10s) == "a candidate:lease_lost, b leader, c candidate");
  stop_api_server();
  store.remove();
  (*this)["a"].link = {.lost_events = 100, .longest_delay = 0s};
  for (int step = 0; step < 500 && !store.current().record; ++step) after(10ms);
  REQUIRE(record().settling == 3s);
  (*this)["a"].kill();
  join("d", riding());
  CHECK(after(4min) == "a gone, b leader, c candidate, d candidate");
}

TEST_CASE_FIXTURE(Trio, "a newcomer waits long for a dead holder whose annotations were erased") {
  join("d", riding());
  stop_api_server();
  store.remove();
  after(5s);
  (*this)["d"].kill();
  Record erased = record();
  erased.settling = 0s;
  erased.ride.reset();
  store.overwrite(erased);
  join("e", riding());
  CHECK(after(4min) == "a leader, b candidate, c candidate, d gone, e candidate");
}

TEST_CASE("a vouch counts from its challenge, and only once") {
  const Settings settings = riding();
  Deputies deputies{settings};
  const Instant start{1h};
  CHECK(deputies.take_vouch(start + 1s, {"b", "", start}));
  CHECK(deputies.vouched_at("b") == start);
  CHECK_FALSE(deputies.take_vouch(start + 1s, {"b", "", start}));
  CHECK_FALSE(deputies.take_vouch(start + 1s, {"b", "", start + 2s}));
  CHECK_FALSE(deputies.take_vouch(start + 2s, {"c", "", start}));
  deputies.choose(start + 1s);
  CHECK(deputies.names().empty());
}

TEST_CASE("the wait for a gap ends when the watch shows that nobody led in it") {
  LongWait wait;
  const Instant until{1h};
  wait.impose_for_gap(until, 4, 6);
  wait.follow_watch({.version = 5, .is_next = true});
  CHECK(wait.until() == until);
  SUBCASE("nobody did") {
    wait.follow_watch({.record = Record{}, .version = 6, .is_next = true});
    CHECK(wait.until() == kLongAgo);
  }
  SUBCASE("a reply shows a second deletion first") {
    wait.impose_for_gap(until + 1s, 6, std::nullopt);
    wait.follow_watch({.version = 6, .is_next = true});
    CHECK(wait.until() == until);
  }
  SUBCASE("the watch skipped something") {
    wait.follow_watch({.record = Record{}, .version = 6});
    CHECK(wait.until() == until);
  }
}

}  // namespace
}  // namespace leasehold::test::ride_out
