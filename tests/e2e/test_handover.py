"""The leasehold/handover-to annotation."""

import pytest

from harness import Timings, eventually

ANNOTATION = "leasehold/handover-to"
TIMINGS = Timings(60, 45, 4)  # each rank yields for two seconds: enough on a slow machine


def assert_annotation_removed(box):
    assert ANNOTATION not in box.lease()["metadata"]["annotations"]


@pytest.mark.core
def test_kubectl_annotate_moves_the_lease_to_the_named_pod_through_a_drain(box):
    a = box.leader("a", timings=TIMINGS)
    _, c = (box.follower(name, timings=TIMINGS) for name in "bc")
    old = a.grant()["token"]
    kubectl = ["kubectl", f"--kubeconfig={box.cluster.kubeconfig}", "-n", box.namespace]
    annotate = box.spawn("kubectl", [*kubectl, "annotate", "lease", "demo", f"{ANNOTATION}=c"])
    assert annotate.wait() == 0

    a.wait_for(state="draining", reason="handover")
    c.stays(1, leader=False)
    a.post("/stop")
    assert c.grant()["token"] > old
    a.wait_for(state="candidate", name="c")
    assert_annotation_removed(box)
    assert box.last_transition().items() >= {"from": "a", "to": "c", "reason": "handover"}.items()


def test_any_means_any_other(box):
    box.leader("a", timings=TIMINGS)
    b = box.follower("b", timings=TIMINGS)
    box.annotate(ANNOTATION, "any")
    b.wait_for(state="leader")
    assert_annotation_removed(box)


@pytest.mark.parametrize("target", ["absent", "unwilling"])
def test_a_target_that_does_not_come_costs_only_a_delay(box, target):
    box.leader("a", timings=TIMINGS)
    box.follower("unwilling", "--campaign=manual", timings=TIMINGS)
    b = box.follower("b", timings=TIMINGS)
    box.annotate(ANNOTATION, target)
    b.wait_for(state="leader")
    assert_annotation_removed(box)


@pytest.mark.parametrize("target", ["any", "a"])
def test_a_lone_pod_leads_again(box, target):
    a = box.leader("a")
    box.app(a).wait_for(leader=True)
    box.annotate(ANNOTATION, target)
    eventually(lambda: ANNOTATION not in box.lease()["metadata"]["annotations"], "its removal")
    a.stays(1, token=a.grant()["token"])


def test_a_handover_leaves_a_manual_pod_a_candidate(box):
    a = box.sidecar("a", "--campaign=manual", timings=TIMINGS)
    a.post("/start")
    a.wait_for(state="leader")
    box.follower("b", timings=TIMINGS)
    box.annotate(ANNOTATION, "b")
    a.wait_for(state="candidate", reason="handover", name="b")
