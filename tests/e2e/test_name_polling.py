"""GET /, whose answer an app written for the leader-elector sidecar believes until it next asks."""

import time

import pytest

from harness import FAST, Timings, eventually

SHORT = Timings(3, 2, 0.2)
PAUSE = 4  # between polls: longer than the Lease


def duration(box):
    return box.lease()["spec"]["leaseDurationSeconds"]


@pytest.mark.parametrize("end", ["cut off", "handover", "restart, then handover"])
def test_a_yes_lasts_until_the_next_poll(box, end):
    relay = box.relay()
    a = box.leader("a", f"--state-dir={box.directory}", timings=SHORT, via=relay)
    b = box.follower("b", timings=SHORT)
    a.get("/")
    time.sleep(PAUSE)
    last = a.get("/")
    assert last.json == {"name": "a"}
    eventually(lambda: duration(box) < 30, "the record to follow the habit")
    if end == "cut off":
        relay.cut()
    else:
        if end != "handover":
            a.kill()
            a.start()
        box.annotate("leasehold/handover-to", "b")
    assert b.grant().received > last.received + PAUSE


@pytest.mark.core
def test_the_first_yes_waits_for_a_record_that_lasts_a_minute(box):
    a = box.leader("a", timings=Timings(20, 15, 10))
    assert a.get("/").json == {"name": "a"}
    assert duration(box) >= 60 * 20 / 15


def test_no_yes_is_given_that_the_record_does_not_cover(box):
    relay = box.relay()
    a = box.leader("a", timings=Timings(20, 15, 2), via=relay)
    relay.cut()
    assert a.get("/").json == {"name": ""}
    assert a.get("/fence").status == 200


def test_a_quick_poller_does_not_hide_a_slow_one(box):
    a = box.leader("a", timings=FAST)
    a.get("/", {"User-Agent": "app"})
    for _ in range(15):
        a.get("/", {"User-Agent": "kube-probe/1.34"})
        time.sleep(0.1)
    box.wait_for_renewals(2)
    assert duration(box) > 60


def test_a_quick_poller_alone_adds_little(box):
    a = box.leader("a", timings=FAST)
    a.get("/")
    eventually(lambda: a.get("/") and duration(box) < 2 * FAST.duration, "a short record")
