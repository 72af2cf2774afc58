"""This build beside the last release: its sidecar, its state file, its commands and its Go client.

The timings are long, so nothing here passes by running out.
"""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from chart.helm import Helm
from harness import BINARY, FAST, Timings, eventually, throughout, tools
from harness.fence import Pod, fence_values
from harness.operating import PATIENT, Operator, wait_for_entries
from harness.riders import Rider, wait_for_deputies

pytestmark = pytest.mark.released

RELEASED = Path(os.environ.get("TEST_RELEASED", ""))
NOT_NEW = "--assume-new=false"
SLOW_TO_STOP = """sleep 120 &
trap 'echo stopping; until [ -e finish ]; do sleep 0.02; done; exit' TERM
echo leading; wait"""


def sidecar(box, build, name, *flags, **options):
    made = box.sidecar(name, *flags, start=False, **options)
    made.binary = RELEASED / "leasehold" if build == "released" else BINARY
    made.start()
    return made


@pytest.mark.parametrize("successor", ["follower", "newcomer"])
@pytest.mark.parametrize(("old", "new"), [("released", "this"), ("this", "released")])
def test_a_release_is_taken_at_once(box, old, new, successor):
    a = sidecar(box, old, "a")
    box.ledger.record(a, a.grant())
    flags = [NOT_NEW] if new == "this" else []
    if successor == "follower":
        b = sidecar(box, new, "b", *flags)
        b.wait_for(name="a")
    box.ledger.stopped(a)
    assert a.post("/stop?rejoin=false&wait=20s")["released"]
    if successor == "newcomer":
        b = sidecar(box, new, "b", *flags)
    box.ledger.record(b, b.grant())


def test_a_follower_takes_its_release_of_a_lease_whose_writers_are_not_noted(box):
    tools.kubectl(box, "create", "-f-", body=tools.manifest(box))
    a = sidecar(box, "released", "a")
    a.grant()
    assert "managedFields" not in box.lease()["metadata"]
    b = box.follower("b")
    box.wait_for_renewals(2)
    a.post("/stop?rejoin=false")
    b.grant()


def test_its_sidecar_honours_the_wait_for_a_new_lease(box):
    started = time.monotonic()
    a = box.sidecar("a", NOT_NEW, timings=FAST)
    eventually(lambda: box.holder() == "a", "the Lease")
    b = sidecar(box, "released", "b")
    a.kill()
    assert b.grant().received - started >= FAST.duration


def test_its_state_file_is_resumed_whole(box):
    a = sidecar(box, "released", "a", f"--state-dir={box.directory}")
    old, holder = a.grant()["token"], box.lease()["spec"]["holderIdentity"]
    a.kill()
    a.binary = BINARY
    a.start()
    assert a.wait_for(state="leader")["token"] > old
    assert box.lease()["spec"]["holderIdentity"] == holder
    assert a.post(f"/stop?token={old - 1}").problem == (409, "stale_token")
    box.annotate("leasehold/handover-to", "any")
    a.wait_for(state="draining")
    a.stays(1, state="draining")  # for the grant that the release gave
    assert a.post(f"/stop?token={old}&wait=20s")["released"]


@pytest.mark.parametrize(("old", "new"), [("released", "this"), ("this", "released")])
def test_a_withdrawal_outlasts_a_change_of_build(box, old, new):
    a = sidecar(box, old, "a", f"--state-dir={box.directory}")
    a.grant()
    a.post("/stop?rejoin=false&wait=20s")
    a.kill()
    a.binary = RELEASED / "leasehold" if new == "released" else BINARY
    a.start()
    a.stays(1, state="stopped")


class Client:
    """An attached app of the release, leading beside a sidecar of this build."""

    def __init__(self, box, kind, **options):
        self.sidecar = box.sidecar("a", "--campaign=manual", **options)
        command = [RELEASED / "leasehold", "exec", "--heartbeat=1s", "--", "sh", "-c", SLOW_TO_STOP]
        argv = command if kind == "exec" else [RELEASED / "go-app"]
        self.process = box.spawn("app", argv, {"LEASEHOLD_URL": self.sidecar.url})
        self._log = box.directory / "app.log"
        self.wait_for("leading")
        self.successor = box.follower("b", **options)
        time.sleep(1)  # for a heartbeat, whose answer is a yes too

    def wait_for(self, word):
        eventually(lambda: word in self._log.read_text(), word)


each_client = pytest.mark.parametrize("kind", ["exec", "Go"])


@each_client
@pytest.mark.parametrize("cause", ["handover", "stop from outside"])
def test_its_clients_confirm_their_own_stop(box, kind, cause):
    app = Client(box, kind)
    if cause == "handover":
        box.annotate("leasehold/handover-to", "b")
    else:
        assert box.command("stop", "--rejoin", f"--url={app.sidecar.url}").returncode == 1
    app.wait_for("stopping")
    app.successor.stays(1, leader=False)
    (box.directory / "finish").touch()
    app.successor.grant()


@each_client
def test_its_clients_death_releases_at_once(box, kind):
    app = Client(box, kind)
    app.process.kill()
    app.successor.grant()


@each_client
def test_its_clients_do_not_speak_for_a_neighbour(box, kind):
    app = Client(box, kind, timings=FAST)
    (box.directory / "finish").touch()
    grant = app.sidecar.grant()
    box.annotate("leasehold/handover-to", "b")
    assert app.successor.grant().received > grant.grant_end


def test_a_neighbour_is_no_heartbeat_for_its_hung_go_client(box):
    app = Client(box, "Go", timings=FAST)
    app.process.send_signal(signal.SIGSTOP)
    eventually(lambda: app.sidecar.get("/leader") and box.holder() == "b", "b to take over")


def test_this_exec_runs_beside_its_sidecar(box):
    a = sidecar(box, "released", "a", "--campaign=manual")
    box.spawn("app", [BINARY, "exec", f"--url={a.url}", "--", "sh", "-c", SLOW_TO_STOP])
    eventually(lambda: "leading" in (box.directory / "app.log").read_text(), "the command")
    b = box.follower("b")
    box.annotate("leasehold/handover-to", "b")
    throughout(1, lambda: not b.status()["leader"], "b waits")
    (box.directory / "finish").touch()
    b.grant()


def test_its_fence_is_upgraded_under_a_live_leader(box):
    def start(build, pod):
        return sidecar(box, build, pod.name, "--admission-fence=true", credentials=pod.credentials)

    def hand_over(holder, to):
        box.annotate("leasehold/handover-to", to.identity)
        holder.wait_for(state="draining")
        holder.post("/stop")
        to.grant()

    box.allow("configmaps", ["create"])
    helm = Helm(box.directory, box.namespace, box.cluster.kubeconfig)
    helm.install(fence_values(), chart=RELEASED / "charts/leasehold")
    old, new = Pod(box, "old"), Pod(box, "new")
    leader = start("released", old)
    token = leader.grant()["token"]
    eventually(lambda: "held by old" in (new.write() or ""), "the release's policy")

    with ThreadPoolExecutor() as pool:
        upgrade = pool.submit(helm.install, {}, "--reuse-values")
        while not upgrade.done():
            assert old.write() is None
        upgrade.result()
    throughout(2, lambda: old.write() is None, "the leader writes")
    successor = start("this", new)
    eventually(lambda: ".fence" in (new.write() or ""), "the new policy to refuse the new pod")
    assert (leader.status()["token"], old.write()) == (token, None)

    hand_over(leader, successor)
    assert (new.write(), "held by new" in old.write()) == (None, True)
    hand_over(successor, leader)
    eventually(lambda: new.write() and not old.write(), "the fence to follow")


def test_the_release_leaves_a_riding_leader_alone_and_takes_its_release(box):
    a = Rider(box, "a")
    token = box.app(a.sidecar).wait_for(leader=True)["token"]
    deputy = Rider(box, "b", "--ha-mode=standby", "--standby-delay=5m")
    old = box.app(sidecar(box, "released", "c", timings=FAST))
    wait_for_deputies(box, "b")
    for rider in (a, deputy):
        rider.api.cut()
    a.sidecar.stays(2 * FAST.duration + 1, token=token)
    for rider in (a, deputy):
        rider.api.heal()
    a.sidecar.terminate()
    assert a.sidecar.wait_exit() == 0
    old.wait_for(leader=True)
    assert deputy.sidecar.wait_for(name="c")["rideOut"]["deputies"] == []


def test_the_operators_commands_know_what_it_obeys(box):
    operator = Operator(box)
    timings = Timings(60, 45, 8)  # it leaves the Lease to the named pod for seconds
    sidecar(box, "released", "old", timings=timings).wait_for(state="leader")
    box.follower("new", timings=timings)
    wait_for_entries(box, "new")
    assert [item["holder"] for item in operator.json("list")["items"]] == ["old"]
    assert "ignores a pause" in operator.problems()["older_holder"]
    assert "old holds the Lease and ignores the pause" in operator.refusal("pause", "demo", PATIENT)
    operator.succeeds("resume", "demo")

    assert operator.json("handover", "demo", "--to=new", PATIENT)["to"] == "new"
    assert "Warning: old may take part" in operator.run("pause", "demo", PATIENT).stderr


def test_it_believes_a_forced_release(box):
    a = box.leader("a")
    old = sidecar(box, "released", "old")
    old.wait_for(name="a")
    wait_for_entries(box, "a")
    a.kill()
    Operator(box).succeeds("release", "demo", "--force", "--yes", "--wait=200ms")
    old.wait_for(state="leader")
