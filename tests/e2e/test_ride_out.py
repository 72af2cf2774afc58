"""Leading through an outage of the API server, on the word of deputies.

The record states over five minutes, so whatever a test waits for has not come by running out.
"""

import contextlib
import http.client
import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import FAST, ControlPlane, Sandbox, Timings, eventually, free_port, tools
from harness.riders import EVERYONE, Rider, ride_terms, wait_for_deputies
from harness.scheduler import Scheduler
from harness.sidecar import ops_flag

OUTAGE = 2 * FAST.duration
NOT_NEW = "--assume-new=false"


def trio(box, leader=(), followers=()):
    """Each has an app, so the sandbox checks that no two grants overlap."""
    a = Rider(box, "a", *leader)
    a.sidecar.wait_for(state="leader")
    b, c = (Rider(box, name, *followers) for name in "bc")
    for rider in (a, b, c):
        box.app(rider.sidecar)
    wait_for_deputies(box, "b", "c")
    return a, b, c


def next_leader(*riders):
    return eventually(
        lambda: next((r for r in riders if r.sidecar.status()["leader"]), None), "a leader"
    )


def test_one_term_lasts_through_a_stop_of_the_api_server(tmp_path):
    plane = ControlPlane(tmp_path / "cluster")
    with plane as cluster, Sandbox(cluster, tmp_path) as box:
        box.allow("events", ["create"])
        a, _, _ = trio(box, leader=[ops_flag()])
        token = a.sidecar.grant()["token"]
        assert box.lease()["spec"]["leaseDurationSeconds"] > 300
        assert a.sidecar.status()["rideOut"]["riding"] is False

        plane.kill_api_server()
        a.sidecar.stays(OUTAGE, token=token)
        status = a.sidecar.status()
        assert sorted(status["rideOut"]["deputies"]) == ["b", "c"]
        assert status["rideOut"]["riding"]
        assert 0 < status["rideOut"]["remainingMs"] <= (300 + FAST.deadline - OUTAGE) * 1000
        assert "riding out an outage on the word of" in status["summary"]
        metrics = a.sidecar.ops.metrics()
        assert metrics["leasehold_riding_out"] == metrics['leasehold_deputy_info{deputy="b"}'] == 1
        assert 0 < metrics["leasehold_ride_out_remaining_seconds"] < 300

        plane.start_api_server()
        a.sidecar.wait_for_log("the outage is over")
        assert box.ledger.tokens() == [token]

        def told():
            events = box.admin.get(f"{box.core}/events")["items"]
            return [event["message"] for event in events if event["reason"] == "OutageRiddenOut"]

        assert "a rode out an outage of" in eventually(told, "the Event")[0]


def test_a_term_ends_when_the_outage_outlasts_the_setting(box):
    a, b, c = trio(box, leader=["--ride-out=2s"])
    for rider in (a, b, c):
        rider.api.cut()
    cut = time.monotonic()
    a.sidecar.wait_for(leader=False, reason="renew_failed")
    assert max(grant.end for grant in box.ledger.grants) <= cut + 2 + FAST.deadline + 0.01
    assert "riding out an outage" in a.sidecar.log()


@pytest.mark.core
@pytest.mark.parametrize("fate", ["lost", "cut off from everything", "cut off from one deputy"])
def test_a_deputy_takes_over_after_the_short_duration(box, fate):
    a, b, c = trio(box)
    if fate == "lost":
        a.sidecar.kill()
    else:
        a.api.cut()
        a.peers.cut_from.add("b" if fate == "cut off from one deputy" else EVERYONE)
    next_leader(b, c)
    assert box.last_transition().items() >= {"from": "a", "reason": "expired"}.items()


def test_deputies_that_are_no_candidates_free_the_lease_for_one_that_is(box):
    a, _, _ = trio(box, followers=["--campaign=manual"])
    outsider = box.follower("outsider", timings=FAST)
    a.cut_off_from_everything()
    box.app(outsider).wait_for(leader=True)


def test_a_dead_deputy_costs_nothing_while_the_api_server_is_up(box):
    a, b, c = trio(box)
    token = a.sidecar.grant()["token"]
    b.sidecar.kill()
    wait_for_deputies(box, "c")
    c.sidecar.kill()
    wait_for_deputies(box)
    assert box.lease()["spec"]["leaseDurationSeconds"] == FAST.duration
    assert a.sidecar.grant()["token"] == token


def test_a_newcomer_and_client_go_leave_a_riding_leader_alone(box):
    a, b, c = trio(box)
    token = a.sidecar.grant()["token"]
    for rider in (a, b, c):
        rider.api.cut()
    scheduler = Scheduler(box)
    box.app(box.follower("newcomer", NOT_NEW, timings=FAST))
    a.sidecar.stays(OUTAGE, token=token)
    assert not scheduler.leads()
    assert box.holder() == "a"


@pytest.mark.parametrize("in_contact", ["the holder", "a deputy"])
def test_a_deleted_lease_costs_the_short_wait(box, in_contact):
    a, b, c = trio(box)
    outsider = Rider(box, "d", NOT_NEW)
    box.app(outsider.sidecar).wait_for(name="a")
    eventually(lambda: any(request.is_watch for request in outsider.api.requests), "its watch")
    token = a.sidecar.grant()["token"]
    survivor = a if in_contact == "the holder" else b
    for rider in {a, b, c} - {survivor}:
        rider.api.cut()
    box.admin.delete(box.lease_path)
    assert survivor.sidecar.wait_until(lambda s: s["token"] > token, "a new term")

    survivor.sidecar.terminate()
    assert survivor.sidecar.wait_exit() == 0
    outsider.sidecar.wait_for(leader=True)


def test_a_lease_deleted_behind_the_backs_of_all_three_costs_the_long_wait(box):
    a, b, c = trio(box)
    token = a.sidecar.grant()["token"]
    for rider in (a, b, c):
        rider.api.cut()
    box.admin.delete(box.lease_path)
    newcomer = Rider(box, "d", NOT_NEW)
    box.app(newcomer.sidecar)
    a.sidecar.stays(OUTAGE, token=token)
    assert box.holder() == "d"
    assert int(box.lease()["metadata"]["annotations"]["leasehold/settling"]) > 300


def test_a_holder_whose_watch_is_dead_still_spares_everyone_the_long_wait(box):
    a, b, c = trio(box)
    token = a.sidecar.grant()["token"]
    for rider in (b, c):
        rider.api.cut()
    a.api.intercept = lambda exchange: exchange.hold() if exchange.is_watch else None
    a.api.drop_connections()
    box.wait_for_renewals(2)
    box.admin.delete(box.lease_path)
    assert a.sidecar.wait_until(lambda status: status["token"] > token, "a new term")


def test_a_script_that_renews_behind_their_backs_does_not_fool_an_outsider(box):
    a, b, c = trio(box)
    outsider = Rider(box, "d", NOT_NEW)
    box.app(outsider.sidecar).wait_for(name="a")
    token = a.sidecar.grant()["token"]
    for rider in (a, b, c):
        rider.api.cut()
    spec = {"holderIdentity": "by-hand", "leaseDurationSeconds": 1, "leaseTransitions": 9}
    spec["acquireTime"] = "2030-01-01T00:00:00.000000Z"
    for second in (1, 2):
        spec["renewTime"] = f"2030-01-01T00:00:0{second}.000000Z"
        tools.replace(box, tools.manifest(box) | {"spec": spec})
    eventually(lambda: box.holder() == "d", "the outsider to take it")
    a.sidecar.stays(OUTAGE, token=token)
    assert not outsider.sidecar.status()["leader"]


@pytest.mark.core
def test_a_rolling_update_hands_over_and_names_new_deputies(box):
    a, b, c = trio(box)
    d = Rider(box, "d")
    box.app(d.sidecar)
    a.sidecar.terminate()
    assert a.sidecar.wait_exit() == 0
    leader = next_leader(b, c, d).sidecar.identity
    wait_for_deputies(box, *({"b", "c", "d"} - {leader}))


def test_a_successor_without_the_flag_leaves_no_trace_of_it(box):
    a = Rider(box, "a")
    a.sidecar.wait_for(leader=True)
    b = box.follower("b")
    a.sidecar.post("/stop?rejoin=false")
    assert "rideOut" not in b.wait_for(leader=True).json
    assert "leasehold/ride-out" not in box.lease()["metadata"]["annotations"]


def test_deputies_are_on_other_nodes_where_they_can_be(box):
    trio(box, leader=["--node=one"], followers=["--node=one"])
    Rider(box, "d", "--node=two")
    Rider(box, "e", "--node=three")
    wait_for_deputies(box, "d", "e")


def test_peers_that_cannot_reach_each_other_say_so_and_work_as_without_it(box):
    a = Rider(box, "a")
    a.peers.cut_from.add(EVERYONE)
    box.app(a.sidecar).wait_for(leader=True)
    b = Rider(box, "b")
    assert "--peer-listen port" in b.sidecar.wait_for_log("cannot be a deputy")
    assert "can't reach the holder" in b.sidecar.status()["summary"]
    assert "can't ride out an outage" in a.sidecar.status()["summary"]
    assert box.lease()["spec"]["leaseDurationSeconds"] == FAST.duration
    a.api.cut()
    box.app(b.sidecar).wait_for(leader=True)


@pytest.mark.core
def test_forged_replayed_and_misdirected_vouches_are_refused(box):
    a, b, _ = trio(box)
    vouch = next(call for call in reversed(a.peers.calls) if "challenge=&" not in call)
    assert a.peer_port.post(vouch).problem == (409, "vouch_refused")
    assert b.peer_port.post(vouch).problem == (403, "bad_proof")
    for part in ("peer=", "node=", "nonce=", "challenge=", "proof="):
        assert a.peer_port.post(vouch.replace(part, part + "1")).problem == (403, "bad_proof")
    for path in ("/stop", "/start", "/drain"):
        assert a.peer_port.post(path).problem == (404, "not_found")
    assert a.peer_port.get("/fence").problem == (404, "not_found")


def test_terms_that_a_tool_has_put_on_another_write_count_for_nothing(box):
    a, b, c = trio(box)
    terms = ride_terms(box)
    box.wait_for_renewals()
    a.sidecar.kill()
    box.annotate("leasehold/ride-out", json.dumps(terms))
    for rider in (b, c):
        rider.sidecar.kill()
    newcomer = Rider(box, "d")
    assert newcomer.sidecar.wait_for(name="a")["rideOut"]["deputies"] == []


def test_terms_count_for_nothing_once_a_tool_has_changed_the_wait(box):
    for rider in trio(box):
        rider.sidecar.kill()
    box.annotate("leasehold/settling", "1")
    assert Rider(box, "d").sidecar.wait_for(name="a")["rideOut"]["deputies"] == []


def test_a_flood_on_the_peer_port_changes_nothing(box):
    timings = Timings(6, 5, 0.4)
    ports = {name: free_port() for name in "ab"}
    relay = box.relay()
    flags = {name: ("--ride-out=5m", f"--peer-listen=127.0.0.1:{ports[name]}") for name in "ab"}
    a = box.leader("a", *flags["a"], timings=timings, via=relay)
    box.follower("b", *flags["b"], timings=timings)
    wait_for_deputies(box, "b")
    token = a.grant()["token"]
    relay.cut()
    end = time.monotonic() + timings.duration + 1

    def flood():
        with contextlib.ExitStack() as held:
            for count in range(600):
                with contextlib.suppress(OSError, http.client.HTTPException):
                    peer = held.enter_context(socket.create_connection(("127.0.0.1", ports["a"])))
                    peer.sendall(
                        [b"", b"\0" * 9000, b"POST /vouch HTTP/1.1\r\n\r\n" * 50][count % 3]
                    )
            time.sleep(max(end - time.monotonic(), 0))

    with ThreadPoolExecutor() as pool:
        flooding = pool.submit(flood)
        a.stays(timings.duration + 1, token=token)
        flooding.result()
