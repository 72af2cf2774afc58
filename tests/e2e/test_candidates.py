"""The list of candidates, as the sidecars keep it."""

import json

import pytest

from harness import Timings, eventually
from harness.operating import (
    LEASES,
    PATIENT,
    Operator,
    entries,
    entry_key,
    roster_path,
    wait_for_entries,
)


@pytest.mark.core
def test_a_sidecar_lists_itself_follows_its_willingness_and_leaves(box):
    box.leader("a")
    b = box.follower("b", "--campaign=manual", "--priority=7")
    wait_for_entries(box, "a", "b")
    assert entries(box)["b"].items() >= {"state": "stopped", "priority": 7}.items()
    owners = box.admin.get(roster_path(box))["metadata"]["ownerReferences"]
    assert [owner["uid"] for owner in owners] == [box.lease()["metadata"]["uid"]]

    b.post("/start")
    eventually(lambda: entries(box)["b"]["state"] == "candidate", "its entry to follow")

    def leaves():  # the farewell is short, and a loaded machine may miss it
        b.terminate()
        assert b.wait_exit() == 0
        if "b" not in entries(box):
            return True
        b.start()
        eventually(lambda: entries(box)["b"]["since"] > written, "it to join again")
        return False

    written = entries(box)["b"]["time"]
    eventually(leaves, "its entry to go with it")


def test_a_new_term_clears_out_the_dead_without_an_operator(box):
    a = box.leader("a")
    b, c = box.follower("b"), box.follower("c")
    wait_for_entries(box, "a", "b", "c")
    c.kill()
    a.post("/stop?rejoin=false")
    b.wait_for(state="leader")
    wait_for_entries(box, "a", "b")


def test_a_joining_pod_cuts_the_list_to_its_limit(box):
    timings = Timings(90, 75, 60)  # so that the leader's own sweep comes too late to help
    box.leader("a", timings=timings)
    wait_for_entries(box, "a")
    dead = {entry_key(f"x{n}"): json.dumps({"identity": f"x{n}"}) for n in range(200)}
    spoilt = {entry_key("y"): json.dumps({"identity": "y", "priority": "high"})}
    box.admin.patch(roster_path(box), {"metadata": {"annotations": dead | spoilt}})
    box.follower("b")
    eventually(lambda: len(entries(box)) <= 64, "the list to be cut")
    assert {"a", "b", "y"} & entries(box).keys() == {"a", "b"}

    # Entries that are up to date keep their places.
    alive = entries(box)["b"]
    full = {entry_key(name): json.dumps(alive | {"identity": name}) for name in entries(box)}
    box.admin.patch(roster_path(box), {"metadata": {"annotations": full}})
    before, relay = entries(box).keys(), box.relay()
    box.follower("c", via=relay)
    eventually(lambda: sum(request.is_roster for request in relay.requests) >= 2, "c's visit")
    wait_for_entries(box, *before)


def test_a_list_that_hangs_costs_no_term_and_no_exit(box):
    relay = box.relay()
    relay.intercept = lambda exchange: exchange.hold() if exchange.is_roster else None
    a = box.leader("a", via=relay)
    token = a.status()["token"]
    eventually(lambda: any(request.is_roster for request in relay.requests), "an attempt")
    box.wait_for_renewals(2)
    assert a.status().has(token=token, error="")
    a.terminate()
    assert a.wait_exit(10) == 0  # the request would take 15 s to time out


def test_a_role_from_the_last_release_costs_only_the_list(box):
    old = box.account("old")
    box.allow("leases", ["get", "list", "watch", "create", "update"], LEASES, account="old")
    a = box.leader("a", credentials=old)
    b = box.follower("b", credentials=old)
    a.wait_for_log("cannot join the list of candidates.*patch")
    operator = Operator(box)
    advice = f'"patch" on the Lease {box.namespace}/demo.leasehold-candidates'
    assert advice in operator.problems("--wait=100ms")["unlisted"]
    assert operator.json("list")["items"][0]["successors"] is None
    assert advice in operator.refusal("handover", "demo", "--to=b", "--wait=100ms")

    a.post("/stop?rejoin=false")
    b.wait_for(state="leader")
    a.post("/start")
    assert a.log().count("cannot join") == 1
    box.allow("leases", ["patch"], LEASES, account="old")
    assert operator.json("describe", "demo", PATIENT)["candidates"]
    wait_for_entries(box, "a", "b")


def test_the_longest_name_has_no_list(box):
    name = "x" * 233
    relay = box.relay()
    box.leader("a", f"--lease={name}", via=relay)
    assert "too long" in Operator(box).succeeds("describe", name, "--wait=100ms")
    assert not any(request.is_roster for request in relay.requests)
