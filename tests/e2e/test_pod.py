"""--pod and --app-container, on Pods whose status the test writes in place of a kubelet."""

import signal
import time

import pytest

from harness import FAST, eventually
from harness.account_dir import AccountDir
from harness.pods import CRASH_LOOPING, RUNNING, Pod, exited


@pytest.fixture(autouse=True)
def _may_read_pods(box):
    box.allow("pods", ["get", "list", "watch"])


@pytest.mark.core
def test_a_pod_campaigns_only_while_its_app_runs(box):
    pod = Pod(box, "a")
    pod.set_app({"waiting": {"reason": "PodInitializing"}})
    a = box.sidecar("a", pod.flag)
    a.stays(1, leader=False)
    assert box.holder() == ""
    assert "app" in a.status()["summary"]

    pod.set_app(RUNNING)
    old = a.wait_for(state="leader")["token"]
    pod.set_app(CRASH_LOOPING)
    a.wait_for(state="stopped", reason="app_down")
    eventually(lambda: box.holder() == "", "the release")

    pod.set_app(RUNNING, restarts=1)
    assert a.wait_for(state="leader")["token"] > old


def test_a_restart_of_the_app_ends_the_term(box):
    pod = Pod(box, "a")
    a = box.leader("a", pod.flag, timings=FAST)
    old = a.grant()["token"]
    pod.set_app(RUNNING, restarts=1)
    assert a.get(f"/stop?token={old}&wait=20s").json == {"stop": True, "reason": "app_down"}
    assert a.grant()["token"] > old


def test_a_silent_pod_watch_is_replaced(box):
    pod, relay = Pod(box, "a"), box.relay()
    a = box.leader("a", pod.flag, timings=FAST, via=relay)
    eventually(lambda: sum(each.is_watch for each in relay.requests) >= 2, "both watches")
    relay.stall_connections()
    pod.set_app(CRASH_LOOPING)
    a.wait_for(state="stopped", reason="app_down")


def test_app_container_picks_the_one_that_counts(box):
    pod = Pod(box, "a", apps=("logger", "controller"))
    pod.set_app(CRASH_LOOPING, name="logger")
    a = box.leader("a", pod.flag, "--app-container=controller")
    pod.set_app(CRASH_LOOPING, name="controller")
    a.wait_for(state="stopped", reason="app_down")


def test_an_app_container_that_the_pod_lacks_is_reported(box):
    a = box.sidecar("a", Pod(box, "a").flag, "--app-container=typo")
    a.wait_for_error("typo")
    assert not a.status()["leader"]


@pytest.mark.parametrize(("policy", "code"), [("Never", 1), ("OnFailure", 0)])
def test_an_app_that_has_ended_for_good_is_proof(box, policy, code):
    pod = Pod(box, "a", restart_policy=policy)
    box.leader("a", pod.flag).grant()
    pod.set_app(exited(code))
    eventually(lambda: box.holder() == "", "the release")


@pytest.mark.parametrize(("policy", "code"), [("Always", 0), ("OnFailure", 1)])
def test_an_app_that_will_be_restarted_is_no_proof(box, policy, code):
    pod = Pod(box, "a", restart_policy=policy)
    a = box.leader("a", pod.flag)
    a.grant()
    pod.set_app(exited(code))
    a.wait_for(state="draining", reason="app_down")
    a.stays(1, state="draining")


def test_the_app_is_the_container_that_was_given_the_address(box):
    """linkerd/linkerd2#7122"""
    pod = Pod(box, "a", apps=("proxy", "app", "logger"), clients=("app",), restart_policy="Never")
    a = box.leader("a", pod.flag)
    token = a.grant()["token"]
    pod.set_app(exited(137), name="proxy")
    a.stays(1, token=token)
    pod.set_app(exited(0))
    eventually(lambda: box.holder() == "", "the release")


def test_a_crash_looping_app_behind_a_proxy_does_not_lead(box):
    pod = Pod(box, "a", apps=("proxy", "app"), clients=("app",))
    a = box.leader("a", pod.flag)
    pod.set_app(CRASH_LOOPING)
    a.wait_for(state="stopped", reason="app_down")


@pytest.mark.parametrize("doubt", ["a guess", "two clients", "two programs ask"])
def test_one_containers_exit_is_no_proof_if_another_may_hold_a_grant(box, doubt):
    clients = {"a guess": (), "two clients": ("first", "second")}.get(doubt, ("first",))
    pod = Pod(box, "a", apps=("first", "second"), clients=clients, restart_policy="Never")
    a = box.leader("a", pod.flag)
    a.grant()
    if doubt == "two programs ask":
        assert a.get("/fence", {"User-Agent": "another"}).status == 200
    pod.set_app(exited(137), name="first")
    a.wait_for(state="draining")
    a.stays(1, state="draining")
    pod.set_app(exited(0), name="second")
    eventually(lambda: box.holder() == "", "the release")


def deleted_leader(box, pod, grace=60):
    a = box.leader("a", pod.flag)
    a.grant()
    b = box.follower("b")
    pod.delete(grace)
    box.wait_for_renewals(2)  # the app may still be at work
    return a, b


@pytest.mark.core
@pytest.mark.parametrize("grace", [60, 1])
def test_after_sigterm_in_a_deleted_pod_the_app_has_the_kubelets_last_seconds(box, grace):
    """The kubelet may be evicting the Pod, which the status shows only when all of it has ended."""
    a, b = deleted_leader(box, Pod(box, "a"), grace)
    signalled = time.monotonic()
    a.terminate()
    assert b.grant().received - signalled >= 3  # and in far less than the 45 s of a drain
    assert a.wait_exit() == 0


def test_a_sidecar_that_is_killed_in_those_seconds_leaves_a_short_record(box):
    a, b = deleted_leader(box, Pod(box, "a"))
    signalled = time.monotonic()
    a.terminate()
    eventually(lambda: box.lease()["spec"]["leaseDurationSeconds"] <= 4, "a short record")
    a.kill()
    assert b.grant().received - signalled >= 3


def test_an_app_that_confirms_does_not_wait_for_them(box):
    a, b = deleted_leader(box, Pod(box, "a"))
    a.terminate()
    eventually(lambda: "kubelet" in a.status()["summary"], "the wait")
    assert a.post("/stop?wait=20s")["released"]
    assert a.wait_exit() == 0
    b.grant()


@pytest.mark.parametrize("doubt", ["not deleted", "not native", "deleted afterwards", "SIGINT"])
def test_any_other_signal_is_no_proof(box, doubt):
    pod, relay = Pod(box, "a", native=doubt != "not native"), box.relay()
    a = box.leader("a", pod.flag, via=relay)
    a.grant()
    if doubt in ("not native", "SIGINT"):
        pod.delete(grace=60)
        box.wait_for_renewals(2)
    if doubt == "deleted afterwards":
        relay.refuse()
    a.process.send_signal(signal.SIGINT if doubt == "SIGINT" else signal.SIGTERM)
    a.wait_for(state="draining")
    if doubt == "deleted afterwards":
        pod.delete(grace=60)
        relay.heal()
    a.stays(4, state="draining")
    assert box.holder() == "a"


def test_a_pod_being_deleted_never_starts_a_term(box):
    other, pod = box.leader("other"), Pod(box, "a")
    a = box.follower("a", pod.flag)
    a.wait_for(state="candidate")
    pod.delete(grace=60)
    a.wait_for(state="stopped")
    other.post("/stop?rejoin=false&wait=20s")
    a.post("/start")
    a.stays(1, leader=False)
    assert box.holder() == ""


def test_a_new_pod_of_the_same_name_is_not_ours(box):
    pod = Pod(box, "a")
    a = box.leader("a", pod.flag)
    pod.delete(grace=0)
    a.wait_for(state="stopped")
    Pod(box, "a")
    a.stays(1, state="stopped")


def test_an_unreadable_pod_fails_closed_and_names_the_right(box):
    credentials = box.account("blind")
    verbs = ["get", "list", "watch", "create", "update"]
    box.allow("leases", verbs, group="coordination.k8s.io", account="blind")
    a = box.sidecar("a", Pod(box, "a").flag, credentials=credentials)
    assert "pods" in a.wait_for_error("403")
    assert not a.status()["leader"]
    box.allow("pods", ["get", "list", "watch"], account="blind")
    a.wait_for(state="leader", error="")


def test_a_missing_pod_is_reported(box):
    a = box.sidecar("a", f"--pod={box.namespace}/typo")
    a.wait_until(lambda status: "typo" in status["error"] + status["summary"], "the Pod's name")
    assert not a.status()["leader"]


def test_a_change_is_seen_after_the_pod_watch_broke(box):
    pod, relay = Pod(box, "a"), box.relay()
    a = box.leader("a", pod.flag, via=relay)
    relay.refuse()
    pod.set_app(CRASH_LOOPING)
    time.sleep(0.5)
    relay.heal()
    a.wait_for(state="stopped", reason="app_down")


def test_the_pod_is_read_in_the_local_cluster_wherever_the_lease_is(box):
    local, witness = box.relay(), box.relay()
    flags = [Pod(box, "a").flag, f"--kubeconfig={box.kubeconfig(witness)}"]
    AccountDir(box).sidecar("a", *flags, via=local).wait_for(state="leader")
    assert all("/pods" in request.path for request in local.requests)
    assert not any("/pods" in request.path for request in witness.requests)
