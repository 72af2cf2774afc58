"""Who leads next: priorities, failback, pauses and readiness."""

import json
import uuid

import pytest

from harness import FAST, eventually
from harness.pods import Pod


def annotation(box, key):
    return box.lease()["metadata"].get("annotations", {}).get(f"leasehold/{key}")


def await_priorities(box, listed):
    eventually(lambda: annotation(box, "priorities") == listed, f"priorities {listed}")


def history(box):
    changes = json.loads(annotation(box, "history"))["changes"]
    return [(each["to"], each["reason"]) for each in changes]


@pytest.mark.core
def test_the_highest_priority_gets_a_free_lease(box):
    # Lower pods wait half of their own retry period, which here outlasts any delay of the test.
    a = box.leader("a")
    for name, priority in (("b", 0), ("c", 5)):
        box.follower(name, f"--priority={priority}", "--retry-period=30s")
    d = box.follower("d", "--priority=2000000000")
    await_priorities(box, "2000000000,5")
    assert a.status()["leader"], "a priority alone moves nothing"

    a.terminate()
    assert a.wait_exit() == 0
    assert d.wait_for(leader=True)["priority"] == 2_000_000_000
    assert history(box) == [("a", "created"), ("d", "shutdown")]


def test_a_crowd_with_priorities_leaves_the_term_alone(box):
    a = box.leader("a")
    token = a.status()["token"]
    for priority in range(1, 9):
        box.sidecar(f"p{priority}", f"--priority={priority}")
    await_priorities(box, "8,7,6,5")
    box.wait_for_renewals(2)
    assert a.status()["token"] == token


def test_a_higher_pod_takes_over_through_a_drain_and_keeps_the_lead(box):
    a = box.leader("a", "--priority=1", "--take-over-after=500ms")
    token = a.grant()["token"]
    b = box.follower("b", "--priority=2", "--take-over-after=500ms")
    a.wait_for(state="draining", reason="handover")
    b.stays(0.5, leader=False)
    a.post(f"/stop?token={token}")
    b.stays(2, token=b.wait_for(leader=True)["token"])
    assert "asking a holder of lower priority" in b.log()


def test_the_active_site_takes_the_lead_back_from_a_standby(box):
    box.leader("west", "--ha-mode=standby", "--standby-delay=1s")
    box.follower("east", "--take-over-after=500ms").wait_for(leader=True)
    assert history(box)[-1] == ("east", "handover")


def test_a_pause_outlasts_the_lease_and_holds_for_new_pods(box):
    a = box.leader("a", timings=FAST)
    box.annotate("leasehold/paused", "maintenance")
    a.wait_for(state="candidate", reason="paused")
    a.terminate()
    assert a.wait_exit() == 0
    b = box.sidecar("b", timings=FAST)
    assert "paused" in b.wait_for(reason="paused")["summary"]
    b.stays(FAST.duration + 0.5, leader=False)
    assert box.holder() == ""

    box.annotate("leasehold/paused", None)
    b.wait_for(leader=True)
    assert history(box)[-1] == ("b", "paused")


def test_the_history_is_bounded_and_survives_being_spoilt(box):
    a = box.leader("a", "--retry-period=50ms")
    box.annotate("leasehold/history", '{"changes": "none"}')
    for count in range(1, 11):
        token = a.status()["token"]
        a.post("/stop")
        eventually(lambda old=token: a.status()["token"] > old, "the next term")
        assert history(box) == [("a", "stop_requested")] * min(count, 8)
    assert box.lease()["metadata"]["labels"] == {"leasehold/election": "true"}


def test_an_unready_leader_gives_way_until_it_is_ready(box):
    box.allow("pods", ["get", "list", "watch"])
    pod = Pod(box, "a")
    pod.set_ready(True)
    a = box.leader("a", pod.flag, "--unready-timeout=1s")
    b = box.follower("b")
    a.stays(1.5, leader=True)

    pod.set_ready(False)
    b.wait_for(leader=True)
    assert history(box)[-1] == ("b", "unready")
    b.post("/stop?rejoin=false")
    eventually(lambda: "unready" in a.status()["summary"], "the reason for waiting")
    a.stays(1.5, leader=False)
    pod.set_ready(True)
    a.wait_for(leader=True)


def test_an_app_that_is_ready_only_as_leader_leads(box):
    box.allow("pods", ["get", "list", "watch"])
    pod = Pod(box, "a")
    pod.set_ready(False)
    a = box.leader("a", pod.flag, "--unready-timeout=4s")
    pod.set_ready(True)
    a.stays(4.5, token=a.status()["token"])


def test_the_priority_comes_from_the_revision_and_the_zone(box):
    box.allow("pods", ["get", "list", "watch"])
    node, zone = f"node-{uuid.uuid4()}", {"topology.kubernetes.io/zone": "east"}
    box.admin.post("/api/v1/nodes", {"metadata": {"name": node, "labels": zone}})
    box.callback(box.admin.delete, f"/api/v1/nodes/{node}")
    labels = {"app": "shop"}
    replica_set = box.admin.post(
        f"/apis/apps/v1/namespaces/{box.namespace}/replicasets",
        {
            "metadata": {"name": "shop", "annotations": {"deployment.kubernetes.io/revision": "7"}},
            "spec": {
                "selector": {"matchLabels": labels},
                "template": {
                    "metadata": {"labels": labels},
                    "spec": {"containers": [{"name": "app", "image": "app"}]},
                },
            },
        },
    )
    pod = Pod(box, "a", node=node)
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "shop"}
    owner["uid"] = replica_set["metadata"]["uid"]
    box.admin.patch(pod.path, {"metadata": {"ownerReferences": [owner]}})

    a = box.leader("a", pod.flag, "--prefer-newest-revision", "--prefer-zone=east")
    assert "replicasets" in a.wait_for_log("cannot work out the priority")
    rbac = "/apis/rbac.authorization.k8s.io/v1"
    rules = [{"apiGroups": [""], "resources": ["nodes"], "verbs": ["get"]}]
    box.admin.post(f"{rbac}/clusterroles", {"metadata": {"name": node}, "rules": rules})
    box.admin.post(
        f"{rbac}/clusterrolebindings",
        {
            "metadata": {"name": node},
            "roleRef": {"kind": "ClusterRole", "name": node},
            "subjects": [{"kind": "User", "name": box.user_name()}],
        },
    )
    box.allow("replicasets", ["get"], group="apps")
    a.wait_for(priority=71)
    box.follower("b", pod.flag, "--prefer-newest-revision", "--prefer-zone=west")
    await_priorities(box, "70")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--priority=-1"], "--priority"),
        (["--priority=2147483648"], "from 0 to"),
        (["--priority=1", "--ha-mode=standby"], "standby"),
        (["--priority=1", "--prefer-zone=a", "--pod=a/b"], "remove --priority"),
        (["--prefer-newest-revision"], "needs --pod"),
        (["--unready-timeout=30s"], "needs --pod"),
        (["--take-over-after=soon"], "--take-over-after"),
    ],
)
def test_a_bad_setting_is_named(box, flags, cause):
    refused = box.command("run", "--lease=demo", *flags)
    assert refused.returncode == 2
    assert cause in refused.stderr
