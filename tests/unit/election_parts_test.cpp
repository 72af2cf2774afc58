#include <doctest/doctest.h>

#include "election/invariants.hpp"
#include "election/machine.hpp"

// Each part of the election on its own, at the default 20s/15s/2s.
namespace leasehold::test::parts {
namespace {

using namespace election;

constexpr Instant kStart{1h};

Record held_by(const std::string& holder, Version version) {
  return {.uid = "u",
          .version = version,
          .holder = holder,
          .duration = 20s,
          .author = Author::leasehold,
          .spec_digest = version};
}

struct Viewed {
  const Settings settings{.identity = "a", .suffix = "1"};
  void see(const Record& record, Instant now = kStart) {
    view.observe(now, {record, record.version, true}, LeaseView::Source::watch);
  }
  LeaseView view{settings};
};

TEST_CASE("a drain ends the term, and keeps its first reason") {
  Tenure tenure{false};
  Effects effects;
  tenure.begin_term({.token = 7}, effects);
  CHECK(tenure.begin_drain(kStart, Reason::handover, effects));
  CHECK_FALSE(tenure.leads());
  CHECK_FALSE(tenure.begin_drain(kStart + 1s, Reason::shutdown, effects));
  CHECK(tenure.in<Drain>()->reason == Reason::handover);
  CHECK(tenure.in<Drain>()->since == kStart);
  REQUIRE(effects.notices.size() == 2);
  CHECK(effects.notices[1].kind == Notice::Kind::term_ended);
  CHECK(effects.notices[1].token == 7);
}

TEST_CASE("only a drain that has lost the Lease answers the stops") {
  Tenure tenure{true};
  Effects effects;
  tenure.count_stop();
  tenure.begin_drain(kStart, Reason::stop_requested, effects);
  tenure.become_idle();
  CHECK(tenure.stops_done() == 0);
  tenure.finish_drain();
  CHECK(tenure.stops_done() == 1);
}

TEST_CASE("admission asks again at once, and complains only when the fence is late") {
  Admission admission{kStart, 2s, {}};
  admission.refused(kStart, "not yet");
  CHECK(admission.ask_at() == kStart);
  while (admission.error().empty()) admission.refused(kStart, "not yet");
  CHECK(admission.ask_at() == kStart + 256ms);
}

TEST_CASE_FIXTURE(Viewed,
                  "a grant is open until its own owner confirms its token, or it is overdue") {
  Grants grants{settings, kStart};
  const Owner app = Owner::named("app");
  grants.give(kStart, app, Via::request, 7, kStart + 15s);
  grants.confirm(Owner::named("other"), 7);
  grants.confirm(app, 6);
  CHECK(grants.any_open());
  SUBCASE("confirmed") { grants.confirm(app, 7); }
  SUBCASE("overdue") {
    CHECK_FALSE(grants.review(kStart + 14s, std::nullopt));
    CHECK(grants.review(kStart + 15s, std::nullopt));
  }
  CHECK_FALSE(grants.any_open());
}

TEST_CASE("a poller's habit is a minute until it is known, and forgets an old pause") {
  PollingHabit habit;
  Instant now{1h};
  const auto poll_for = [&](Duration span, Duration gap) {
    for (const Instant end = now + span; now < end;) habit.note_poll(now += gap);
    return habit.reach();
  };
  CHECK(poll_for(30ms, 10ms) == 1min);
  CHECK(poll_for(1min, 10s) == 13s);
  CHECK(poll_for(1min, 2s) == 13s);
  CHECK(poll_for(4min, 2s) == 3s);
  CHECK(poll_for(55s, 55s) == 1min);
  CHECK(habit.cover_wanted(now + 61s) == 0s);
}

TEST_CASE_FIXTURE(Viewed, "a claim counts from the sending, and allows for every later write") {
  const Deputies deputies{settings};
  Claim claim{settings, deputies};
  const Sent first{.at = kStart, .based_on = 1, .cover = 75s};
  claim.note_write(first);
  claim.note_write({.at = kStart + 1s, .based_on = 1, .cover = 15s});  // lost to the first
  claim.note_write({.at = kStart + 2s, .based_on = 2, .cover = 20s});
  const Record written = held_by(settings.holder(), 2);
  see(written);
  CHECK_FALSE(claim.stands(view));
  claim.confirm(first, written);
  CHECK(claim.stands(view));
  CHECK(claim.valid_until() == kStart + 15s);
  CHECK(claim.covered_until() == kStart + 22s);
}

TEST_CASE_FIXTURE(Viewed,
                  "a late answer to a renewal gives no claim while our release is on its way") {
  const Deputies deputies{settings};
  Claim claim{settings, deputies};
  const Sent renewal{.operation = Operation::renew, .at = kStart, .based_on = 1, .cover = 15s};
  claim.note_write(renewal);
  claim.note_write({.operation = Operation::release, .at = kStart + 2s, .based_on = 2});
  claim.confirm(renewal, held_by(settings.holder(), 2));
  CHECK(claim.valid_until() == kStart + 2s);
}

TEST_CASE("tries come closer as the deadline nears, unless every answer is slow") {
  InFlight requests{15s};
  const Sent sent{.operation = Operation::renew, .at = kStart};
  CHECK(requests.overdue_at(sent, kLongAgo) == kStart + 1875ms);
  CHECK(requests.overdue_at(sent, kStart + 8s) == kStart + 1s);
  CHECK(requests.overdue_at(sent, kStart + 1s) == kStart + 250ms);
  const auto answer_after = [&](Duration delay) {
    requests.take(kStart + delay, {.outcome = Outcome::done, .id = requests.add(sent)});
  };
  answer_after(4s);
  CHECK(requests.overdue_at(sent, kStart + 8s) == kStart + 1s);
  answer_after(8s);
  CHECK(requests.overdue_at(sent, kStart + 8s) == kStart + 5s);
  CHECK(requests.is_too_slow());
}

TEST_CASE("the first try on each version is not dropped for another") {
  InFlight requests{15s};
  for (const Version version : {1, 2, 3, 3})
    requests.add({.operation = Operation::renew, .based_on = version});
  CHECK_FALSE(requests.next_to_drop().has_value());
  requests.add({.operation = Operation::renew, .based_on = 3});
  CHECK(requests.next_to_drop() == 4);
  requests.remove(4);
  CHECK_FALSE(requests.take(kStart, {.id = 4}).has_value());
}

TEST_CASE_FIXTURE(Viewed, "a failed write is settled by later news, and Retry-After is capped") {
  Pacer pacer{settings};
  see(held_by("b_lh-1", 4));
  pacer.failed(kStart, {.operation = Operation::acquire, .based_on = 4}, {.retry_after = 1h}, 2s);
  CHECK(pacer.ready_at() == kStart + 20s);
  pacer.review(view, true);
  CHECK(pacer.write_unsettled());
  see(held_by("b_lh-1", 5));
  pacer.review(view, true);
  CHECK_FALSE(pacer.write_unsettled());
  CHECK_FALSE(pacer.must_read());
}

TEST_CASE_FIXTURE(Viewed, "writes that land unconfirmed for a whole deadline bring a quiet spell") {
  QuietSpell quiet{settings};
  quiet.note_landing(kStart, 20s);
  quiet.note_landing(kStart + 14s, 20s);
  CHECK(quiet.until() == kLongAgo);
  quiet.note_landing(kStart + 15s, 20s);
  CHECK(quiet.until() > kStart + 15s + (20s * 4 / 3));
  quiet.note_confirmation();
  CHECK(quiet.until() == kLongAgo);
}

TEST_CASE_FIXTURE(Viewed, "a silent watch is replaced only if it has missed something") {
  WatchHealth watch{2s, kStart};
  watch.hear(kStart, 4);
  see(held_by("b_lh-1", 4));
  CHECK(watch.read_at(kStart, view) == kStart + 5s);
  CHECK_FALSE(watch.check(kStart + 5s, kStart + 5s, view));
  CHECK(watch.read_at(kStart + 5s, view) == kStart + 10s);
  see(held_by("b_lh-1", 5), kStart + 10s);
  SUBCASE("it has") { CHECK(watch.check(kStart + 10s, kStart + 10s, view)); }
  SUBCASE("it spoke while we asked") {
    watch.hear(kStart + 11s, 4);
    CHECK_FALSE(watch.check(kStart + 12s, kStart + 10s, view));
  }
}

TEST_CASE_FIXTURE(Viewed, "a pod that stepped down yields until another has held the Lease") {
  const Readiness readiness{settings};
  Turn turn{settings, readiness};
  see(held_by(settings.holder(), 1));
  CHECK(turn.comes_at(view, kStart) == view.free_at());
  turn.step_down(view);
  CHECK(turn.comes_at(view, kStart) == view.free_at() + 1s);
  see(held_by("b_lh-1", 2));
  CHECK(turn.comes_at(view, kStart) == view.free_at());
}

TEST_CASE_FIXTURE(Viewed, "the times in the Lease advance on a stuck clock") {
  RenewClock clock;
  see(held_by(settings.holder(), 1));
  const WallTime stuck{1000h};
  CHECK(clock.next({kStart, stuck}, view) == stuck);
  CHECK(clock.next({kStart + 2s, stuck}, view) == stuck + 2s);
}

TEST_CASE_FIXTURE(Viewed, "a broken invariant says what is wrong") {
  Candidate candidate{settings, kStart};
  Effects effects;
  CHECK_NOTHROW(check_invariants(candidate, effects));
  SUBCASE("a term") {
    candidate.tenure.begin_term({}, effects);
    CHECK_THROWS_WITH(check_invariants(candidate, effects),
                      "we lead, but the Lease does not name us");
  }
  SUBCASE("a request") {
    effects.requests.push_back({.operation = Operation::release});
    CHECK_THROWS_WITH(check_invariants(candidate, effects), "we write a Lease that is not ours");
  }
}

}  // namespace
}  // namespace leasehold::test::parts
