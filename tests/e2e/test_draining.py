"""When the Lease is let go: signals, the drain timeout, attachments and heartbeats."""

import signal
import time

import pytest

from harness import FAST, eventually, throughout


@pytest.mark.core
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_releases_at_once_if_the_app_was_never_told(box, number):
    a = box.leader("a")
    a.process.send_signal(number)
    assert a.wait_exit() == 0
    assert box.holder() == ""


@pytest.mark.core
def test_a_signal_drains_until_the_app_confirms(box):
    a = box.leader("a")
    a.grant()
    a.terminate()
    a.wait_for(state="draining", reason="shutdown", leader=False, name="", token=0)
    assert a.get("/fence").problem == (409, "not_leader")
    box.wait_for_renewals(2)
    assert box.holder() == "a"

    assert a.post("/stop?wait=20s").json == {"released": True}
    assert a.wait_exit() == 0
    assert box.holder() == ""


@pytest.mark.core
def test_a_second_signal_exits_without_releasing(box):
    a = box.leader("a")
    a.grant()
    a.terminate()
    a.wait_for(state="draining")
    a.terminate()
    assert a.wait_exit() == 0
    assert box.holder() == "a"


@pytest.mark.core
def test_a_follower_exits_at_once_whoever_is_connected(box):
    box.leader("a")
    b = box.follower("b")
    stream = box.enter_context(b.send("GET", "/sse"))
    stream.event()
    box.enter_context(b.send("GET", "/fence?wait=5m"))
    box.enter_context(b.connect())
    b.terminate()
    assert b.wait_exit() == 0
    assert box.holder() == "a"


def test_start_cannot_undo_a_shutdown(box):
    a = box.leader("a")
    a.grant()
    a.terminate()
    a.wait_for(state="draining")
    a.post("/start")
    a.stays(1, state="draining", reason="shutdown")


@pytest.mark.parametrize(("flags", "timeout"), [([], FAST.deadline), (["--drain-timeout=6s"], 6)])
def test_an_app_that_never_confirms_is_given_the_drain_timeout(box, flags, timeout):
    a = box.leader("a", *flags, timings=FAST)
    b = box.follower("b", timings=FAST)
    box.app(a, confirms=False).wait_for(leader=True)
    signalled = time.monotonic()
    a.terminate()
    assert box.app(b).wait_for(leader=True).received - signalled >= timeout
    assert a.wait_exit() == 0
    assert box.last_transition()["reason"] == "shutdown"


def test_a_cut_off_leader_still_exits(box):
    relay = box.relay()
    a = box.leader("a", timings=FAST, via=relay)
    a.grant()
    relay.cut()
    a.terminate()
    assert a.wait_exit() == 0


@pytest.mark.core
def test_only_one_app_may_attach(box):
    a = box.sidecar("a", "--campaign=manual")
    with a.send("POST", "/start?attach=true&lifeline=true") as attachment:
        attachment.until(leader=True)
        assert a.post("/start?attach=true").problem == (409, "already_attached")
        attachment.until(leader=True)
    a.wait_for(state="stopped")
    with a.send("POST", "/start?attach=true") as attachment:
        attachment.until(leader=True)


@pytest.mark.core
def test_a_closed_lifeline_releases_at_once(box):
    a = box.sidecar("a", "--campaign=manual")
    with a.send("POST", "/start?attach=true&lifeline=true") as lifeline:
        lifeline.until(leader=True)
        b = box.follower("b")
    b.wait_for(state="leader")
    a.wait_for(state="stopped", reason="app_down")


def test_a_closed_attachment_is_no_proof_that_the_app_has_stopped(box):
    a = box.sidecar("a", "--campaign=manual", timings=FAST)
    with a.send("POST", "/start?attach=true") as attachment:
        attachment.until(leader=True)
        b = box.follower("b", timings=FAST)
        closed = time.monotonic()
    a.wait_for(state="draining", reason="app_down")
    assert b.grant().received - closed >= FAST.deadline
    a.wait_for(state="stopped")


@pytest.mark.core
def test_a_withdrawing_stop_ends_the_attachment_and_a_rejoining_one_does_not(box):
    a = box.sidecar("a", "--campaign=manual")
    with a.send("POST", "/start?attach=true&lifeline=true") as attachment:
        old = attachment.until(leader=True)["token"]
        a.post("/stop?rejoin=true")
        while attachment.until(leader=True)["token"] == old:
            pass

        a.post("/stop")
        with a.send("POST", "/start?attach=true") as successor:
            assert successor.response.status == 200
            eventually(lambda: attachment.event() is None, "the first stream to end", interval=0)
            successor.until(leader=True)
            attachment.close()  # the old socket's end says nothing about the new app
            a.stays(0.5, state="leader")


@pytest.mark.core
def test_a_missed_heartbeat_ends_the_term_until_the_app_is_back(box):
    a = box.sidecar("a", "--heartbeat=2s")
    old = a.grant()["token"]
    with a.send("GET", "/sse") as stream:  # neither streams, probes nor /status count
        eventually(
            lambda: a.get("/healthz") and a.status().has(state="draining", reason="app_down"),
            "the heartbeat to be missed",
        )
        stream.until(state="draining")
    a.post("/stop")
    assert a.grant()["token"] > old


def test_requests_and_open_long_polls_are_heartbeats(box):
    a = box.sidecar("a", "--campaign=manual")
    a.post("/start?heartbeat=2s")
    token = a.grant()["token"]
    throughout(2.5, lambda: a.get(f"/fence?token={token}").status == 200, "the term lasts")
    revision = a.status()["revision"]
    assert a.get(f"/leader?after={revision}&wait=2500ms").has(token=token)
    a.wait_for(state="draining", reason="app_down")


def test_an_attached_app_that_hangs_loses_the_lease(box):
    a = box.sidecar("a", "--campaign=manual", timings=FAST)
    with a.send("POST", "/start?attach=true&lifeline=true&heartbeat=2s") as attachment:
        box.ledger.record(a, attachment.until(leader=True))
        b = box.sidecar("b", timings=FAST)
        while (event := attachment.event())["leader"]:
            box.ledger.record(a, event)
        assert event["reason"] == "app_down"
        box.ledger.record(b, b.grant())
