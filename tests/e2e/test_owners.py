"""Several programs share one sidecar, and each speaks only for its own grants."""

import json
import time

import pytest

from harness import BINARY, FAST, eventually
from harness.namespaces import unshare
from harness.versions import with_large_versions

ATTACH = "/start?attach=true&lifeline=true"


def named(name):
    return {"Leasehold-Owner": name}


def agent(name):
    return {"User-Agent": name}


each_kind = pytest.mark.parametrize("called", [named, agent])


@pytest.mark.core
@each_kind
def test_the_lease_is_released_when_every_owner_has_confirmed(box, called):
    a = box.leader("a")
    token = a.get("/fence", called("one"))["token"]
    a.get("/fence", called("two"))
    for _ in range(2):
        assert a.post(f"/stop?token={token}&wait=200ms", called("one")).status == 202
    assert a.post("/stop?wait=200ms", agent("stranger")).status == 202
    assert a.post(f"/stop?token={token}&wait=20s", called("two"))["released"]


def test_a_hook_stands_in_for_the_only_app_unless_that_has_a_name(box):
    a = box.leader("a")
    a.get("/fence", agent("app"))
    assert box.command("stop", f"--url={a.url}", "--wait=20s").returncode == 0

    b = box.sidecar("b", "--lease=other")
    b.wait_for(state="leader")
    assert box.command("check", f"--url={b.url}", "--owner=app").returncode == 0
    assert box.command("stop", f"--url={b.url}", "--wait=200ms").returncode == 1
    env = {"LEASEHOLD_OWNER": "app"}
    assert box.command("stop", f"--url={b.url}", "--wait=20s", env=env).returncode == 0


def test_the_commands_of_two_containers_are_two_owners(box):
    elsewhere = unshare("--mount")
    a = box.leader("a")
    assert box.spawn("check", [*elsewhere, BINARY, "check", f"--url={a.url}"]).wait(30) == 0
    assert box.command("check", f"--url={a.url}").returncode == 0
    assert box.command("stop", f"--url={a.url}", "--wait=200ms").returncode == 1


def test_owners_outlast_a_restart(box):
    a = box.leader("a", f"--state-dir={box.directory}")
    for name in ("one", "two"):
        a.get("/fence", named(name))
    a.kill()
    a.start()
    a.wait_for(state="leader")
    assert a.post("/stop?wait=200ms", named("one")).status == 202
    assert a.post("/stop?wait=20s", named("two"))["released"]


def test_a_restart_with_shorter_timings_still_covers_the_earlier_grant(box):
    a = box.leader("a", f"--state-dir={box.directory}")
    a.grant()
    a.kill()
    a.args += FAST.flags()
    a.start()
    a.wait_for(state="leader")
    assert box.lease()["spec"]["leaseDurationSeconds"] > 40
    box.annotate("leasehold/handover-to", "any")
    a.wait_for(state="draining")
    a.stays(FAST.duration + 1, state="draining")


@pytest.mark.parametrize(
    ("attached", "asker"), [(named("app"), {}), (agent("app"), agent("other")), ({}, {})]
)
def test_a_lifeline_does_not_speak_for_a_grant_that_may_be_anothers(box, attached, asker):
    a = box.sidecar("a", "--campaign=manual", timings=FAST)
    with a.send("POST", ATTACH, attached) as lifeline:
        lifeline.until(leader=True)
        b = box.follower("b", timings=FAST)
        box.ledger.record(a, a.get("/fence", asker))
    box.ledger.record(b, b.grant())


def test_a_lifeline_speaks_for_every_grant_in_its_name(box):
    a = box.sidecar("a", "--campaign=manual")
    with a.send("POST", ATTACH, named("app")) as lifeline:
        lifeline.until(leader=True)
        assert a.get("/fence", named("app")).status == 200
    eventually(lambda: box.holder() == "", "the release")


@each_kind
def test_a_stop_from_outside_ends_an_attached_apps_term_but_does_not_confirm(box, called):
    a = box.sidecar("a", "--campaign=manual", timings=FAST)
    with a.send("POST", ATTACH, called("app")) as attachment:
        token = attachment.until(leader=True)["token"]
        assert a.post(f"/stop?token={token}&rejoin=true&wait=0s").status == 202
        attachment.until(state="draining", reason="stop_requested")
        a.stays(FAST.deadline + 1, state="draining")
        assert a.post(f"/stop?token={token}&wait=20s", called("app"))["released"]


def test_an_unnamed_app_may_attach_with_one_client_and_do_the_rest_with_another(box):
    a = box.sidecar("a", "--campaign=manual", timings=FAST)
    with a.send("POST", "/start?attach=true&heartbeat=1s", agent("curl")) as attachment:
        token = attachment.until(leader=True)["token"]
        assert a.get(f"/stop?token={token}&wait=1200ms", agent("python"))["stop"] is False
        box.annotate("leasehold/handover-to", "any")
        attachment.until(state="draining", reason="handover")
        assert a.post("/stop?rejoin=true&wait=20s", agent("python"))["released"]


@pytest.mark.parametrize(
    ("attached", "path", "poller"),
    [({}, "/", {}), (named("app"), "/leader", {}), (agent("app"), "/fence", agent("other"))],
)
def test_another_program_is_no_heartbeat_for_a_hung_app(box, attached, path, poller):
    a = box.sidecar("a", "--campaign=manual", timings=FAST)
    with a.send("POST", f"{ATTACH}&heartbeat=2s", attached) as attachment:
        attachment.until(leader=True)
        a.get("/leader", attached)
        box.sidecar("b", timings=FAST)
        box.annotate("leasehold/handover-to", "b")
        eventually(lambda: a.get(path, poller) and box.holder() == "b", "b to take over")


def test_a_grant_that_ran_out_long_ago_holds_nothing_up(box):
    a = box.leader("a", timings=FAST)
    assert box.command("check", f"--url={a.url}").returncode == 0
    time.sleep(FAST.deadline + 0.1)
    a.terminate()
    assert a.wait_exit() == 0
    assert box.holder() == ""
    assert "POST /stop" not in a.log(), "it waited for the app"


def test_more_owners_than_the_limit_can_only_time_out(box):
    a = box.leader("a", timings=FAST)
    b = box.follower("b", timings=FAST)
    for number in range(40):
        box.ledger.record(a, a.get("/fence", named(f"owner-{number}")))
    for number in range(39):
        a.post("/stop?rejoin=false&wait=0s", named(f"owner-{number}"))
    box.ledger.record(b, b.grant())


def test_a_name_that_is_too_long_or_not_one_line_is_refused(box):
    a = box.leader("a")
    assert a.get("/fence", named("n" * 128)).status == 200
    assert a.get("/fence", named("n" * 129)).problem == (400, "bad_parameter")
    refused = box.command("check", f"--url={a.url}", "--owner=a\r\nOrigin: b")
    assert refused.returncode == 2
    assert "--owner" in refused.stderr


def test_an_app_that_has_begun_to_stop_is_told_how_long_the_lease_is_held(box):
    a = box.sidecar("a", "--campaign=manual", timings=FAST)
    with a.send("POST", ATTACH, named("app")) as attachment:
        first = attachment.until(leader=True)
        assert first["heldForMs"] == 0
        assert a.post(f"/drain?token={first['token'] - 1}", named("app"))["leader"]
        assert a.post(f"/drain?token={first['token']}").has(state="draining", heldForMs=0)
        began = attachment.until(state="draining", reason="stop_requested")
        while (event := attachment.event()).received < began.received + FAST.duration:
            assert event["state"] == "draining"
            assert 0 < event["heldForMs"] <= FAST.deadline * 1000
        assert a.post("/stop?wait=20s", named("app"))["released"]


def test_tokens_survive_a_reader_that_has_only_doubles(box):
    relay = box.relay()
    relay.intercept = with_large_versions
    a = box.sidecar("a", via=relay)
    grant = a.grant()
    assert grant["token"] > 2**53
    for answer in (grant, a.get("/leader")):
        text = json.loads(answer.body, parse_int=float)["tokenText"]
        assert text == str(grant["token"])
    assert a.get(f"/fence?token={text}").status == 200
    assert a.post(f"/stop?token={text}&wait=20s")["released"]
