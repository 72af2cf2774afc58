// Who leads next: priorities, pauses and readiness.

#include <doctest/doctest.h>

#include "kube/priorities.hpp"
#include "scene.hpp"

namespace leasehold::test {
namespace {

using Priorities = std::vector<election::Priority>;

election::PodSeen pod_is(bool ready, Duration time_to_start = 0s) {
  return {{.app_runs = true, .ready = ready, .time_to_start = time_to_start}};
}

election::Settings minding_readiness() { return {.watches_pod = true, .unready_timeout = 10s}; }

TEST_CASE("the highest priority gets a free Lease at once, and the next covers for it") {
  Scene scene;
  scene.join("a");
  scene.join("b");
  scene.join("c", {.priority = 3});
  scene.join("d", {.priority = 700});
  CHECK(scene.record().priorities == Priorities{700, 3});

  SUBCASE("it is there") {
    scene.store.annotate("any");
    CHECK(scene.after(0s) == "a candidate:handover, b candidate, c candidate, d leader");
    CHECK(scene.record().priorities == Priorities{3});
  }
  SUBCASE("it has died") {
    scene["d"].kill();
    scene.store.annotate("any");
    CHECK(scene.after(999ms) == "a candidate:handover, b candidate, c candidate, d gone");
    CHECK(scene.after(1ms) == "a candidate:handover, b candidate, c leader, d gone");
    CHECK(scene.record().priorities.empty());
  }
  SUBCASE("it has withdrawn") {
    scene.send("d", election::Stop{.rejoin = false});
    scene.store.annotate("any");
    CHECK(scene.after(0s) ==
          "a candidate:handover, b candidate, c leader, d stopped:stop_requested");
  }
  SUBCASE("a handover names another") {
    scene.store.annotate("b");
    CHECK(scene.after(0s) == "a candidate:handover, b leader, c candidate, d candidate");
    CHECK(scene.record().priorities == Priorities{700, 3});
  }
}

TEST_CASE("a follower announces itself only just after a renewal, and then no more") {
  Scene scene;
  scene.join("a");
  scene.after(1500ms);
  scene.join("b", {.priority = 1});
  CHECK(scene.record().priorities.empty());
  scene.after(500ms);
  CHECK(scene.record().priorities == Priorities{1});
  const int sent = scene["b"].requests_sent();
  scene.after(50s);
  CHECK(scene["b"].requests_sent() == sent);
}

TEST_CASE("a follower leaves the Lease of a slow holder alone") {
  Scene scene;
  scene.join("a");
  const election::Token token = scene.token("a");
  scene["a"].link.request_delay = 7s;
  scene.after(10s);
  scene.join("b", {.priority = 1, .take_over_after = 10s});
  scene.after(2min);
  CHECK(scene.record().priorities.empty());
  CHECK(scene.token("a") == token);
}

TEST_CASE("a renewal in a far-off year is not fresh") {
  Scene scene;
  scene.store.overwrite(
      {.holder = "a_lh-1", .duration = 20s, .renewed = WallTime{24h * 365 * 7000}},
      election::Author::leasehold);
  CHECK(scene.join("b", {.priority = 1}) == "b candidate");
  CHECK(scene.record().priorities.empty());
}

TEST_CASE("the first term on a new Lease goes to the highest priority") {
  Scene scene;
  scene.assume_new = false;
  scene.join("a");
  scene.join("b", {.priority = 1});
  CHECK(scene.after(20s) == "a candidate, b leader");
}

TEST_CASE("a higher pod takes over once it has been fit for long enough") {
  Scene scene;
  scene.join("a", {.mode = election::Mode::standby, .standby_delay = 4s});
  CHECK(scene.after(4s) == "a leader");
  scene.join("b", {.take_over_after = 1min});
  scene.after(40s);
  scene.send("b", election::Stop{.rejoin = false});
  scene.send("b", election::Start{});
  CHECK(scene.after(59s) == "a leader, b candidate");
  CHECK(scene.after(2s) == "a candidate:handover, b leader");
}

TEST_CASE("whoever asks, the lead moves once, to the highest") {
  Scene scene;
  scene.join("a");
  scene.join("b", {.priority = 1, .take_over_after = 1min});
  scene.join("c", {.priority = 2});
  CHECK(scene.after(10min) == "a candidate:handover, b candidate, c leader");
}

TEST_CASE("a pod that takes over and can't keep the lead waits twice as long") {
  Scene scene;
  scene.join("a");
  scene.join("b", {.priority = 1, .take_over_after = 1min});
  CHECK(scene.after(61s) == "a candidate:handover, b leader");
  CHECK(scene.send("b", election::Stop{}) == "a leader, b candidate:stop_requested");
  CHECK(scene.after(119s) == "a leader, b candidate:stop_requested");
  CHECK(scene.after(3s) == "a candidate:handover, b leader");
}

TEST_CASE("a pause drains the leader and keeps everyone out, and the order holds after it") {
  Scene scene;
  scene.join("a", {.priority = 1});
  scene.tell("a");
  scene.join("s", {.mode = election::Mode::standby});
  scene.store.set_paused(true);
  CHECK(scene.after(1s) == "a draining:paused, s candidate:paused");
  scene.send("a", election::Stop{});
  scene.join("b");
  CHECK(scene.after(5min) == "a candidate:paused, s candidate:paused, b candidate:paused");
  CHECK(scene.transition() == "a > : paused");
  scene["a"].link.event_delay = 100ms;
  scene.store.set_paused(false);
  CHECK(scene.after(100ms) == "a leader, s candidate, b candidate");
}

TEST_CASE("a leader that stays unready gives way, and is then the last resort") {
  Scene scene;
  scene.join("a", minding_readiness());
  scene.send("a", pod_is(true));
  scene.join("b");
  scene.after(1min);
  scene.send("a", pod_is(false));
  scene.after(9s);
  scene.send("a", pod_is(true));
  scene.send("a", pod_is(false));
  CHECK(scene.after(9s) == "a leader, b candidate");
  CHECK(scene.after(1s) == "a candidate:unready, b leader");
  scene.send("b", election::Stop{.rejoin = false});
  CHECK(scene.after(40s) == "a candidate:unready, b stopped:stop_requested");

  SUBCASE("nobody else comes") { CHECK(scene.after(1s) == "a leader, b stopped:stop_requested"); }
  SUBCASE("it recovers") {
    CHECK(scene.send("a", pod_is(true)) == "a leader, b stopped:stop_requested");
  }
}

TEST_CASE("an app that is ready only as leader gets its time to start, and more on each try") {
  Scene scene;
  scene.join("a", minding_readiness());
  scene.send("a", pod_is(false, 50s));
  CHECK(scene.after(500ms) == "a leader");
  CHECK(scene.after(59s) == "a leader");
  CHECK(scene.after(1s) == "a candidate:unready");
  CHECK(scene.after(42s) == "a leader");
  CHECK(scene.after(69s) == "a leader");
  scene.send("a", pod_is(true));
  scene.send("a", pod_is(false, 50s));
  CHECK(scene.after(9s) == "a leader");
  CHECK(scene.after(1s) == "a candidate:unready");
}

TEST_CASE("a ready follower goes before an unready one of higher priority") {
  Scene scene;
  scene.join("a");
  election::Settings higher = minding_readiness();
  higher.priority = 9;
  scene.join("b", higher);
  scene.send("b", pod_is(false));
  scene.join("c");
  scene.store.annotate("any");
  CHECK(scene.after(0s) == "a candidate:handover, b candidate, c leader");
}

TEST_CASE("spoilt priorities read as none") {
  CHECK(kube::decode_priorities("9,5,3") == Priorities{9, 5, 3});
  for (const char* text : {"", "3,5", "5,5", "0", "-1", "x", "5,4,3,2,1", "18446744073709551615"}) {
    CHECK(kube::decode_priorities(text).empty());
  }
  CHECK(kube::decode_holder_priority("-1 a b_lh-x", "a b_lh-x") == -1);
  CHECK(kube::decode_holder_priority("5 a_lh-x", "b_lh-x") == 0);
  CHECK(kube::decode_holder_priority("many a_lh-x", "a_lh-x") == 0);
}

}  // namespace
}  // namespace leasehold::test
