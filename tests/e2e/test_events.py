"""What `kubectl describe lease` can tell after the pods are gone."""

import time
from datetime import UTC, datetime

import pytest

from harness import BRISK, FAST, Response, eventually


def wait_for_event(box, reason, text):
    def matches():
        events = box.admin.get(f"{box.core}/events")["items"]
        return [e for e in events if e["reason"] == reason and text in e["message"]]

    return eventually(matches, f"a {reason} Event with {text!r}", interval=0.2)[0]


@pytest.mark.core
def test_describe_tells_the_story(box):
    box.allow("events", ["create"])
    a, b = box.leader("pod-a"), box.follower("pod-b")
    assert box.last_transition().items() >= {"to": "pod-a", "reason": "created"}.items()
    a.terminate()
    assert a.wait_exit() == 0
    b.wait_for(state="leader")

    note = box.last_transition()
    assert abs(datetime.now(UTC) - datetime.fromisoformat(note.pop("time"))).total_seconds() < 60
    assert note == {"from": "pod-a", "to": "pod-b", "reason": "shutdown"}
    assert wait_for_event(box, "LeaderElected", "pod-a")["type"] == "Normal"
    assert "shutdown" in wait_for_event(box, "LeaderStopped", "pod-a")["message"]
    wait_for_event(box, "LeaseReleased", "pod-a")
    wait_for_event(box, "LeaderElected", "pod-b")

    kubectl = ["kubectl", f"--kubeconfig={box.cluster.kubeconfig}", "-n", box.namespace]
    assert box.spawn("describe", [*kubectl, "describe", "lease", "demo"]).wait() == 0
    description = (box.directory / "describe.log").read_text()
    assert description.count("LeaderElected") == 2
    assert "leasehold/last-transition" in description


def test_a_release_alone_says_why(box):
    box.leader("a").post("/stop?rejoin=false&wait=20s")
    expected = {"from": "a", "to": "", "reason": "stop_requested"}
    assert box.last_transition().items() >= expected.items()


def test_a_lasting_error_is_a_warning(box):
    box.allow("events", ["create"])
    relay = box.relay()
    box.leader("a", timings=FAST, via=relay)
    relay.intercept = lambda e: Response.failure(500, "etcd is full") if e.is_lease_write else None
    assert wait_for_event(box, "LeaseError", "etcd is full")["type"] == "Warning"
    assert wait_for_event(box, "LeaderStopped", "renew_failed")["type"] == "Warning"


def test_events_are_rate_limited(box):
    box.allow("events", ["create"])
    started = time.monotonic()
    a = box.sidecar("a", "--campaign=manual", timings=BRISK)
    for _ in range(40):
        a.post("/start")
        a.grant()
        a.post("/stop?wait=20s")
    time.sleep(1)
    assert (
        1
        <= len(box.admin.get(f"{box.core}/events")["items"])
        <= 17 + (time.monotonic() - started) / 10
    )


@pytest.mark.parametrize("fault", ["forbidden", "hung"])
def test_events_that_cannot_be_written_do_not_touch_the_election(box, fault):
    relay = box.relay()
    if fault == "hung":
        relay.intercept = lambda exchange: None if exchange.is_lease else exchange.hold()
    a = box.leader("a", via=relay)
    eventually(lambda: any("/events" in r.path for r in relay.requests), "an attempt")
    box.wait_for_renewals(2)
    assert a.status().has(leader=True, error="")
    a.terminate()
    assert a.wait_exit(10) == 0


def test_events_can_be_switched_off(box):
    relay = box.relay()
    box.leader("a", "--events=false", via=relay)
    box.wait_for_renewals(2)
    assert all(request.is_lease or request.is_roster for request in relay.requests)
