"""Who leads, and what the Lease record says meanwhile."""

import re
import time

import pytest

from harness import FAST, ROOMY, Response, Timings, eventually
from harness.operating import wait_for_entries


@pytest.mark.core
def test_the_gateway_moves_only_after_the_old_app_has_stopped(box):
    relay = box.relay()
    a = box.sidecar("a", "--campaign=manual", timings=FAST, via=relay)
    b = box.sidecar("b", "--campaign=manual", timings=FAST)
    attachment = box.enter_context(a.send("POST", "/start?attach=true"))
    old = box.ledger.record(a, attachment.until(leader=True))
    new_app = box.app(b)

    assert b.post("/start")["state"] == "candidate"
    b.wait_for(name="a")
    b.stays(2 * FAST.duration + 0.5, state="candidate", name="a")

    box.ledger.stopped(a)
    stop = a.post("/stop?wait=20s")
    assert (stop.status, stop.json) == (200, {"released": True})
    new = new_app.wait_for(leader=True)
    assert new.received > stop.sent
    assert new["token"] > old["token"]
    assert a.status().has(state="stopped", reason="stop_requested")
    release = [r for r in relay.requests if r.is_lease_write][-1].json()["spec"]
    assert (release["holderIdentity"], release["leaseDurationSeconds"]) == ("", 1)


@pytest.mark.core
def test_a_cut_off_leader_says_no_before_the_next_says_yes(box):
    relay = box.relay()
    a = box.leader("a", timings=FAST, via=relay)
    b = box.follower("b", timings=FAST)
    old_app, new_app = box.app(a, confirms=False), box.app(b)
    old_app.wait_for(leader=True)

    relay.cut()
    no = old_app.wait_for(leader=False, reason="renew_failed")
    yes = new_app.wait_for(leader=True)
    assert no.received < yes.received
    assert no.has(name="", token=0, validForMs=0)
    assert a.status()["error"]

    relay.heal()
    a.wait_for(state="candidate", name="b", error="")
    new_app.close()
    b.post("/stop?rejoin=false")
    assert old_app.wait_for(since=yes.received, leader=True)["token"] > yes["token"]


def test_a_killed_leader_is_replaced_at_expiry(box):
    a = box.leader("a", timings=FAST)
    b = box.follower("b", timings=FAST)
    last = box.ledger.record(a, a.grant())
    a.kill()
    first = box.ledger.record(b, b.grant())
    # The Lease outlasts the last grant by the difference between duration and deadline.
    margin = FAST.duration - FAST.deadline
    assert margin - 0.01 < first.received - last.grant_end < margin + FAST.duration / 2
    assert box.last_transition().items() >= {"from": "a", "to": "b", "reason": "expired"}.items()


def test_the_expiry_clock_runs_while_stopped(box):
    timings = Timings(6, 5, 0.4)
    a = box.leader("a", timings=timings)
    b = box.follower("b", "--campaign=manual", timings=timings)
    a.kill()
    b.stays(timings.duration - 1, state="stopped")
    start = b.post("/start")
    assert b.grant().received - start.sent < timings.duration / 2 + 1


def test_a_follower_takes_a_released_lease_from_its_watch(box):
    a = box.leader("a")
    relay = box.relay()
    b = box.follower("b", "--events=false", via=relay)
    eventually(lambda: sum(r.is_lease for r in relay.requests) == 3, "a read, a list and a watch")
    wait_for_entries(box, "a", "b")
    before = len(relay.requests)
    assert sum(r.is_lease for r in relay.requests) == 3
    box.wait_for_renewals(4)
    assert len(relay.requests) == before, "a follower sends nothing in steady state"

    a.post("/stop?rejoin=false")
    b.wait_for(state="leader")
    assert relay.requests[before].method == "PUT"


def test_the_record_is_one_that_client_go_can_share(box):
    relay = box.relay()
    a = box.leader("a", "--campaign=auto", via=relay)
    first = box.lease()["spec"]
    assert re.fullmatch(r"a_lh-\w+", first["holderIdentity"])
    assert first["leaseDurationSeconds"] == ROOMY.duration

    box.wait_for_renewals()
    renewed = box.lease()["spec"]
    assert renewed["renewTime"] > first["renewTime"]
    assert renewed["acquireTime"] == first["acquireTime"]

    a.post("/stop?rejoin=false&wait=20s")
    released = box.lease()["spec"]
    assert (released["holderIdentity"], released["leaseDurationSeconds"]) == ("", 1)
    box.leader("b")
    assert box.lease()["spec"]["leaseTransitions"] == first.get("leaseTransitions", 0) + 1

    uid = box.lease()["metadata"]["uid"]
    for put in (r.json()["metadata"] for r in relay.requests if r.method == "PUT"):
        assert put["uid"] == uid
        assert put["resourceVersion"]


def test_the_token_is_the_resource_version_of_the_acquiring_write(box):
    a = box.leader("a", timings=Timings(60, 45, 30))
    assert a.grant()["token"] == int(box.lease()["metadata"]["resourceVersion"])


def test_edits_to_the_metadata_are_kept_and_end_no_term(box):
    a = box.leader("a")
    token = a.grant()["token"]
    for round_number in range(20):
        edit = {"labels": {"team": "net"}, "annotations": {"note": f'é "{round_number}"\n'}}
        box.admin.patch(box.lease_path, {"metadata": edit})
    box.wait_for_renewals(2)
    assert a.grant()["token"] == token
    a.post("/stop?rejoin=false&wait=20s")
    metadata = box.lease()["metadata"]
    assert metadata["labels"] == {"team": "net", "leasehold/election": "true"}
    assert metadata["annotations"]["note"] == 'é "19"\n'


def test_unknown_fields_are_written_back(box):
    def add_field(exchange):
        if exchange.is_watch:
            exchange.hold()
        reply = exchange.forward()
        return Response(reply.status, reply.body.replace(b'"spec":{', b'"spec":{"future":[1],'))

    relay = box.relay()
    relay.intercept = add_field
    box.leader("a", via=relay)
    renewal = eventually(lambda: [r for r in relay.requests if r.method == "PUT"], "a renewal")[0]
    assert renewal.json()["spec"]["future"] == [1]


def test_edits_to_the_metadata_do_not_keep_a_dead_holder_alive(box):
    box.leader("a", timings=FAST).kill()
    b = box.sidecar("b", timings=FAST)

    def edit_and_look():
        box.annotate("note", str(time.monotonic()))
        return b.status()["leader"]

    eventually(edit_and_look, "b to lead", timeout=3 * FAST.duration, interval=0.3)


def test_a_holder_that_is_not_leasehold_gets_twice_its_duration(box):
    box.write_lease(holderIdentity="other", leaseDurationSeconds=3)
    start = time.monotonic()
    assert box.sidecar("a", timings=FAST).grant().received - start > 6


@pytest.mark.core
def test_a_deleted_lease_ends_the_term_and_tokens_still_rise(box):
    a = box.leader("a", timings=FAST)
    app = box.app(a)
    old = app.wait_for(leader=True)
    deleted = time.monotonic()
    box.admin.delete(box.lease_path)
    app.wait_for(leader=False, reason="lease_lost")
    eventually(lambda: box.holder() == "a", "the Lease to be recreated")
    new = app.wait_for(since=deleted + FAST.deadline, leader=True)
    assert new["token"] > old["token"]
    assert min(g.start for g in box.ledger.grants if g.token > old["token"]) > (
        deleted + FAST.duration
    )


def test_a_newcomer_finishes_the_wait_after_a_deletion(box):
    a = box.leader("a", timings=FAST)
    deleted = time.monotonic()
    box.admin.delete(box.lease_path)
    eventually(lambda: box.holder() == "a", "the Lease to be recreated")
    a.terminate()
    assert a.wait_exit() == 0
    assert box.sidecar("b").grant().received - deleted > FAST.duration


def test_seeing_another_holder_ends_the_term(box):
    a = box.leader("a")
    a.grant()
    box.write_lease(holderIdentity="other")
    a.wait_for(state="candidate", reason="lease_lost", name="other")
    a.post("/stop")
    assert box.holder() == "other"


def test_the_name_is_empty_once_the_record_has_run_out(box):
    a = box.leader("a", timings=FAST)
    b = box.follower("b", "--campaign=manual")
    a.kill()
    b.wait_for(name="", state="stopped")
    assert box.holder() == "a"


def test_a_leader_that_cannot_confirm_its_writes_lets_another_lead(box):
    def lose_the_reply(exchange):
        if exchange.is_lease_write:
            exchange.forward()
            exchange.hold()

    relay = box.relay()
    a = box.leader("a", timings=FAST, via=relay)
    b = box.follower("b", timings=FAST)
    box.app(a).wait_for(leader=True)
    relay.intercept = lose_the_reply
    box.app(b).wait_for(leader=True)


@pytest.mark.core
def test_of_many_candidates_one_leads_at_a_time_and_each_gets_a_turn(box):
    waiting = [box.sidecar(f"pod-{number}") for number in range(6)]
    tokens = []
    while waiting:
        (leader,) = eventually(lambda: [s for s in waiting if s.status()["leader"]], "a leader")
        tokens.append(box.ledger.record(leader, leader.grant())["token"])
        waiting.remove(leader)
        for other in waiting:
            other.wait_for(name=leader.identity, leader=False)
        box.ledger.stopped(leader)
        leader.post("/stop?rejoin=false")
    assert tokens == sorted(set(tokens))


def test_a_pod_that_withdrew_and_comes_back_does_not_yield(box):
    a = box.sidecar("a", "--campaign=manual", timings=Timings(120, 100, 80))
    for _ in range(2):
        a.post("/start")
        a.grant()  # in far less than half a retry period
        assert a.post("/stop?wait=20s")["released"]
