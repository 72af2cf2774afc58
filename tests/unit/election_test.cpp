#include <doctest/doctest.h>

#include "scene.hpp"

namespace leasehold::test::rules {
namespace {

using namespace election;

TEST_CASE_FIXTURE(Pair, "a stop hands over at once, with a higher token") {
  const Token first = token("a");
  CHECK(after(1min) == "a leader, b candidate");
  CHECK(send("a", Stop{}) == "a candidate:stop_requested, b leader");
  CHECK(token("b") > first);
  CHECK(transition() == "a > b: stop_requested");
}

TEST_CASE_FIXTURE(Pair, "a cut-off leader says no five seconds before the next says yes") {
  cut_off("a");
  CHECK(after(14999ms) == "a leader, b candidate");
  CHECK(after(1ms) == "a candidate:renew_failed, b candidate");
  CHECK(after(4999ms) == "a candidate:renew_failed, b candidate");
  CHECK(after(1ms) == "a candidate:renew_failed, b leader");
  CHECK(transition() == "a > b: expired");
}

TEST_CASE_FIXTURE(Scene, "regaining the Lease is a new term") {
  join("a");
  const Token first = token("a");
  cut_off("a");
  CHECK(after(16s) == "a candidate:renew_failed");
  heal("a");
  CHECK(after(7s) == "a leader");
  CHECK(token("a") > first);
  CHECK(transition() == "a > a: renew_failed");
}

TEST_CASE_FIXTURE(Pair, "a frozen leader's first answer is no") {
  const Token first = token("a");
  (*this)["a"].freeze(1min);
  after(30s);
  CHECK(send("a", Telling{first}) == "refused");
}

TEST_CASE_FIXTURE(Scene, "a stopped pod's expiry clock is already running") {
  join("a");
  join("b", {.manual = true});
  (*this)["a"].kill();
  CHECK(after(19s) == "a gone, b stopped");
  CHECK(send("b", Start{}) == "a gone, b candidate");
  CHECK(after(1s) == "a gone, b leader");
}

TEST_CASE_FIXTURE(Pair, "editing annotations does not keep a dead holder alive") {
  (*this)["a"].kill();
  after(19s);
  store.annotate("");
  CHECK(after(1s) == "a gone, b leader");
}

TEST_CASE_FIXTURE(Scene, "a holder that is not leasehold gets twice its duration") {
  store.serve({.operation = Operation::acquire, .holder = "node_1f3a", .duration = 15s},
              Author::unknown);
  CHECK(join("a") == "a candidate");
  CHECK(after(29s) == "a candidate");
  CHECK(after(1s) == "a leader");
}

TEST_CASE_FIXTURE(Scene, "a twin follows, and does not give the shared name") {
  join("a", {.identity = "same"});
  CHECK(join("b", {.identity = "same"}) == "a leader, b candidate");
  CHECK((*this)["b"].status().role.name.empty());
}

TEST_CASE_FIXTURE(Pair, "a deleted Lease is recreated at once, and grants nothing for a duration") {
  cut_off("a");
  store.remove();
  CHECK(after(0s) == "a leader, b candidate");
  CHECK(plain_name(record().holder) == "b");

  SUBCASE("then it leads") {
    CHECK(after(19s) == "a candidate:renew_failed, b candidate");
    CHECK(after(1s) == "a candidate:renew_failed, b leader");
    CHECK(record().settling == 0s);
  }
  SUBCASE("nor is it released") {
    CHECK(send("b", Stop{.rejoin = false}) == "a leader, b draining:stop_requested");
    CHECK(after(20s) == "a candidate:renew_failed, b stopped:stop_requested");
    CHECK(record().holder.empty());
  }
  SUBCASE("nor does a restart forget") {
    (*this)["b"].kill();
    (*this)["b"].start(true);
    CHECK(after(19s) == "a candidate:renew_failed, b candidate");
  }
}

TEST_CASE_FIXTURE(Pair, "the wait after a deletion holds whoever recreates the Lease") {
  cut_off("a");
  (*this)["b"].freeze(1s);
  store.remove();
  store.serve({.operation = Operation::acquire, .duration = 1s});
  CHECK(after(20s) == "a candidate:renew_failed, b candidate");
  CHECK(after(2s) == "a candidate:renew_failed, b leader");
}

TEST_CASE_FIXTURE(Pair, "a drain renews until the app has stopped") {
  CHECK(send("a", Shutdown{}) == "a draining:shutdown, b candidate");
  CHECK(after(14s) == "a draining:shutdown, b candidate");
  SUBCASE("it confirms") { CHECK(send("a", Stop{}) == "a gone, b leader"); }
  SUBCASE("it is overdue") { CHECK(after(1s) == "a gone, b leader"); }
}

TEST_CASE_FIXTURE(Scene, "an app that was never told needs no drain") {
  join("a");
  CHECK(send("a", Shutdown{}) == "a gone");
  CHECK(record().holder.empty());
  CHECK(record().duration == 1s);
}

TEST_CASE_FIXTURE(Scene, "an attached app takes as long as it needs") {
  join("a");
  join("b");
  send("a", Start{.attach = true});
  send("a", Telling{.token = token("a"), .via = Via::attachment});
  CHECK(send("a", Start{.attach = true}) == "refused");
  store.annotate("any");
  CHECK(after(1h) == "a draining:handover, b candidate");
  SUBCASE("its lifeline closes") {
    CHECK(send("a", Detached{1, true}) == "a stopped:app_down, b leader");
  }
  SUBCASE("a plain attachment closes") {
    CHECK(send("a", Detached{1, false}) == "a draining:handover, b candidate");
    send("a", Start{.attach = true});
    CHECK(after(15s) == "a candidate:handover, b leader");
  }
}

TEST_CASE_FIXTURE(Pair, "a late stop for an older term is refused, also after a restart") {
  const Token first = token("a");
  (*this)["a"].kill();
  (*this)["a"].start(true);
  CHECK(after(0s) == "a leader, b candidate");
  tell("a");
  CHECK(send("a", Stop{.token = first}) == "refused");
  (*this)["a"].kill();
  (*this)["a"].start(true);
  CHECK(send("a", Stop{.token = first}) == "refused");
}

TEST_CASE_FIXTURE(Scene, "a restart remembers that the app withdrew") {
  join("a");
  send("a", Stop{.rejoin = false});
  (*this)["a"].kill();
  (*this)["a"].start(true);
  CHECK(after(1min) == "a stopped");
  CHECK(send("a", Start{}) == "a leader");
}

TEST_CASE_FIXTURE(Pair, "a signal bounds the app's life only in a Pod already seen to be deleted") {
  const PodSeen deleted{{.app_runs = true, .deleting = true, .sidecar_stops_last = true}};
  const Shutdown sigterm{.may_be_kubelet = true};
  SUBCASE("the deletion, then the signal") {
    send("a", deleted);
    send("a", sigterm);
    CHECK(record().duration == 4s);
    CHECK(after(2999ms) == "a draining:shutdown, b candidate");
    CHECK(after(1ms) == "a gone, b leader");
  }
  SUBCASE("the signal, then the deletion") {
    send("a", sigterm);
    send("a", deleted);
    CHECK(after(14s) == "a draining:shutdown, b candidate");
  }
  SUBCASE("an attached app is plainly still there") {
    send("a", Start{.attach = true});
    send("a", deleted);
    send("a", sigterm);
    CHECK(after(1min) == "a draining:shutdown, b candidate");
  }
}

TEST_CASE_FIXTURE(Scene, "the first term on a new Lease waits one duration") {
  assume_new = false;
  CHECK(join("a") == "a candidate");
  CHECK(record().settling == 20s);
  CHECK(after(19999ms) == "a candidate");
  CHECK(after(1ms) == "a leader");
}

TEST_CASE_FIXTURE(Scene, "a release is proof, and a copy of it is not") {
  join("a");
  send("a", Stop{.rejoin = false});
  const Record released = record();
  CHECK(join("b") == "a stopped:stop_requested, b leader");
  cut_off("b");
  store.overwrite(released);
  CHECK(join("c") == "a stopped:stop_requested, b leader, c candidate");
  CHECK(transition() == " > c: blank");
  CHECK(after(19s) == "a stopped:stop_requested, b candidate:renew_failed, c candidate");
  CHECK(after(1s) == "a stopped:stop_requested, b candidate:renew_failed, c leader");
}

TEST_CASE_FIXTURE(Pair, "each owner confirms for itself") {
  const Owner script = Owner::named("script");
  tell("a", script);
  CHECK(send("a", Stop{}) == "a draining:stop_requested, b candidate");
  SUBCASE("the other confirms") {
    CHECK(send("a", Stop{.owner = script}) == "a candidate:stop_requested, b leader");
  }
  SUBCASE("or is overdue") {
    CHECK(after(14999ms) == "a draining:stop_requested, b candidate");
    CHECK(after(1ms) == "a candidate:stop_requested, b leader");
  }
}

TEST_CASE_FIXTURE(Pair, "a grant that has run out holds nothing up") {
  after(15s);
  CHECK(send("a", Shutdown{}) == "a gone, b leader");
}

TEST_CASE_FIXTURE(Scene, "a missed heartbeat ends the term, but an open long-poll counts") {
  join("a", {.heartbeat = 3s});
  send("a", Heard{.polls = 1});
  CHECK(after(1min) == "a leader");
  send("a", Heard{.polls = -1});
  CHECK(after(3s) == "a stopped:app_down");
  CHECK(send("a", Heard{}) == "a candidate:app_down");
  CHECK(after(1s) == "a leader");
}

TEST_CASE_FIXTURE(Scene, "the Pod decides whether we campaign") {
  CHECK(join("a", {.watches_pod = true}) == "a stopped");
  CHECK(send("a", PodSeen{}) == "a stopped:app_down");
  CHECK(send("a", PodSeen{{.app_runs = true}}) == "a leader");
  tell("a");
  SUBCASE("a restart") {
    CHECK(send("a", PodSeen{{.app_runs = true, .restarts = 1}}) == "a draining:app_down");
  }
  SUBCASE("a Job's end") {
    CHECK(send("a", PodSeen{{.ended = PodView::Ended::app}}) == "a stopped:app_down");
  }
  SUBCASE("a deletion keeps the term, and begins no other") {
    CHECK(send("a", PodSeen{{.app_runs = true, .deleting = true}}) == "a leader");
    send("a", Stop{});
    CHECK(after(1min) == "a stopped:shutdown");
  }
}

TEST_CASE_FIXTURE(Pair, "a handover goes to its target, or soon to another") {
  join("c", {.mode = Mode::standby});
  SUBCASE("even a standby") {
    store.annotate("c");
    after(0s);
    CHECK(send("a", Stop{}) == "a candidate:handover, b candidate, c leader");
    CHECK(record().handover_to.empty());
  }
  SUBCASE("an absent one") {
    store.annotate("nobody");
    after(0s);
    CHECK(send("a", Stop{}) == "a candidate:handover, b candidate, c candidate");
    CHECK(after(1s) == "a candidate:handover, b leader, c candidate");
  }
  SUBCASE("the leader itself") {
    store.annotate("a");
    CHECK(after(2s) == "a leader, b candidate, c candidate");
    CHECK(record().handover_to.empty());
  }
}

TEST_CASE_FIXTURE(Scene, "a standby leaves a free Lease alone for its delay") {
  join("a");
  join("b", {.mode = Mode::standby});
  send("a", Stop{.rejoin = false});
  CHECK(after(29s) == "a stopped:stop_requested, b candidate");
  CHECK(after(1s) == "a stopped:stop_requested, b leader");
}

TEST_CASE_FIXTURE(Pair, "a holder whose replies are lost lets another take over") {
  (*this)["a"].link.lost_write_replies = 100;
  CHECK(after(15s) == "a candidate:renew_failed, b candidate");
  // Its writes land unconfirmed from 2 s to a deadline later, and the last is waited out.
  CHECK(after(21s) == "a candidate:renew_failed, b candidate");
  CHECK(after(3s) == "a candidate:renew_failed, b leader");
}

TEST_CASE_FIXTURE(Scene, "a term waits for the admission policy's cache") {
  CHECK(join("a", {.admission_fence = true}) == "a candidate");
  store.policy_version = record().version;
  CHECK(after(1ms) == "a leader");
}

TEST_CASE_FIXTURE(Scene, "with HA disabled nothing is sent and nothing ends the term") {
  CHECK(join("a", {.mode = Mode::disabled}) == "a leader");
  CHECK(send("a", Stop{.rejoin = false}) == "a leader");
  CHECK(token("a") == 0);
  CHECK_FALSE(store.current().record.has_value());
}

TEST_CASE("timings that would break the guarantee are refused") {
  const auto refuses = [](const Settings& settings, const char* flag) {
    CHECK_THROWS_WITH(settings.validate(), doctest::Contains(flag));
  };
  CHECK_NOTHROW(Settings{}.validate());
  refuses({.lease_duration = 20500ms}, "whole seconds");
  refuses({.lease_duration = 16s, .renew_deadline = 15001ms}, "at least 1s above");
  refuses({.retry_period = 12500ms}, "1.2 times");
  refuses({.retry_period = 0s}, "--retry-period");
  refuses({.drain_timeout = 14s}, "--drain-timeout");
}

}  // namespace
}  // namespace leasehold::test::rules
