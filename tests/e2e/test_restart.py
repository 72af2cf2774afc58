"""--state-dir: a sidecar that is restarted beside an app that kept running."""

import shutil
import time

import pytest

from harness import BINARY, FAST, eventually, free_port, throughout
from harness.account_dir import AccountDir
from harness.namespaces import unshare


@pytest.fixture
def state(box):
    (box.directory / "state").mkdir()
    return f"--state-dir={box.directory}/state"


@pytest.mark.core
def test_a_restarted_leader_leads_again_without_waiting_for_expiry(box, state):
    a = box.leader("a", state)
    box.follower("b")
    old, holder = a.grant()["token"], box.lease()["spec"]["holderIdentity"]
    a.kill()
    a.start()
    assert a.wait_for(state="leader")["token"] > old
    assert box.lease()["spec"]["holderIdentity"] == holder
    assert box.last_transition()["reason"] == "restarted"

    a.terminate()  # this process told the app nothing, but the last one did
    a.wait_for(state="draining")
    a.stays(1, state="draining")


def test_a_withdrawal_outlasts_a_restart(box, state):
    a = box.leader("a", state)
    assert a.post("/stop?rejoin=false&wait=20s")["released"]
    a.kill()
    a.start()
    a.stays(1, state="stopped")
    a.post("/start")
    a.wait_for(state="leader")


def test_without_it_a_restarted_leader_waits_like_any_other(box):
    a = box.leader("a", timings=FAST)
    last = a.grant()
    a.kill()
    a.start()
    assert a.grant().received > last.grant_end


def restarted_manual_leader(box, state, **options):
    a = box.sidecar("a", state, "--campaign=manual", **options)
    a.post("/start")
    last = a.grant()
    a.kill()
    a.start()
    a.wait_for(state="draining", reason="not_started")
    return a, last


def test_a_manual_sidecar_resumes_when_its_app_starts_it(box, state):
    a, last = restarted_manual_leader(box, state)
    box.follower("b")
    box.wait_for_renewals()
    a.post("/start")
    assert a.grant()["token"] > last["token"]


def test_a_manual_sidecar_that_is_not_started_drains(box, state):
    a, last = restarted_manual_leader(box, state, timings=FAST)
    assert box.sidecar("b").grant().received > last.grant_end
    a.wait_for(state="stopped")


@pytest.mark.core
def test_two_processes_cannot_share_the_directory(box, state):
    a = box.leader("a", state)
    flags = [f"--kubeconfig={box.kubeconfig()}", f"--listen=127.0.0.1:{free_port()}"]
    result = box.command("run", "--lease=demo", "--identity=a", state, *flags)
    assert result.returncode == 2
    assert "--state-dir" in result.stderr
    assert a.status()["leader"]


def test_damaged_state_makes_a_new_candidate(box, state):
    a = box.leader("a", state, timings=FAST)
    last = a.grant()
    a.kill()
    for file in (box.directory / "state").iterdir():
        file.write_bytes(b'\xff"\n' * 50)
    a.start()
    a.wait_for(state="leader")
    assert time.monotonic() > last.grant_end
    assert box.lease()["spec"]["holderIdentity"].removeprefix("a_lh-").isalnum()


def test_a_copy_of_the_directory_makes_no_second_leader(box, state):
    a = box.leader("a", state)
    token = a.grant()["token"]
    shutil.copytree(box.directory / "state", box.directory / "copy")
    box.sidecar("a", "--state-dir=copy").stays(1.5, leader=False)
    assert a.status().has(token=token)


def test_another_pod_does_not_resume_from_a_directory_on_the_node(box, state):
    in_another_pod = unshare("--ipc")
    a = AccountDir(box).sidecar("node", state)
    a.grant()
    a.kill()
    box.spawn("next", [*in_another_pod, BINARY, *a.args], a.env)
    eventually(lambda: "identity clash" in (box.directory / "next.log").read_text(), "its start")
    throughout(1, lambda: not a.status()["leader"], "it waits for the old record")
