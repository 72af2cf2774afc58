"""One Lease shared with a stock client-go elector, the one inside kube-scheduler."""

import time

from harness import FAST, eventually, tools
from harness.scheduler import Scheduler


def test_clean_handovers_in_both_directions(box):
    a = box.leader("a", timings=FAST)
    old = a.grant()["token"]
    scheduler = Scheduler(box)
    a.stays(FAST.duration + 2, token=old)
    assert not scheduler.leads()

    a.post("/stop?rejoin=false")
    eventually(scheduler.leads, "client-go to lead")
    holder = box.holder()
    a.post("/start")
    a.wait_for(name=holder)
    a.stays(2 * FAST.duration + 1, leader=False, name=holder)

    scheduler.release()
    exited = time.monotonic()
    new = a.grant()
    assert new.received - exited < FAST.duration, "a release needs no wait for expiry"
    assert new["token"] > old


def test_takeovers_in_both_directions(box):
    a = box.leader("a", timings=FAST)
    scheduler = Scheduler(box)
    last = a.grant()
    a.kill()
    eventually(scheduler.leads, "client-go to lead")
    assert time.monotonic() > last.grant_end

    b = box.follower("b", timings=FAST)
    box.wait_for_renewals()
    scheduler.process.kill()
    killed = time.monotonic()
    assert b.grant().received - killed > FAST.duration + 1, "it gets twice its duration"


def test_a_newcomer_takes_client_gos_release_at_once_but_not_a_copy_of_it(box):
    scheduler = Scheduler(box)
    eventually(scheduler.leads, "client-go to lead")
    scheduler.release()
    saved = box.lease()
    a = box.sidecar("a", "--assume-new=false")
    a.grant()  # in far less than its 60 s

    a.kill()
    time.sleep(2)  # any sooner, a copy can't be told from the release
    written = time.monotonic()
    tools.replace(box, saved)
    assert box.sidecar("b", timings=FAST).grant().received - written >= FAST.duration
