"""--leader-label: the label that a Service selects."""

import pytest

from harness import FAST, eventually
from harness.pods import Pod

KEY = "example.com/role"
FLAG = f"--leader-label={KEY}=leader"


@pytest.fixture
def pods(box):
    box.allow("pods", ["get", "list", "watch", "patch"])
    return {name: Pod(box, name) for name in "ab"}


def wait_for_label_on(pods, *names):
    def labelled():
        return tuple(name for name, pod in pods.items() if pod.labels().get(KEY) == "leader")

    eventually(lambda: labelled() == names, f"the label to be on {names} only", interval=0.1)


@pytest.mark.core
def test_the_label_follows_the_leader_and_other_labels_stay(box, pods):
    box.admin.patch(pods["a"].path, {"metadata": {"labels": {"app": "web"}}})
    a = box.leader("a", pods["a"].flag, FLAG)
    b = box.follower("b", pods["b"].flag, FLAG)
    wait_for_label_on(pods, "a")

    a.grant()
    a.terminate()
    wait_for_label_on(pods)  # a draining pod takes no traffic
    a.post("/stop")
    assert a.wait_exit() == 0
    wait_for_label_on(pods, "b")
    assert pods["a"].labels() == {"app": "web"}

    b.terminate()
    assert b.wait_exit() == 0
    wait_for_label_on(pods)


@pytest.mark.parametrize("fate", ["killed", "cut off"])
def test_the_new_leader_takes_the_label_from_one_that_cannot_remove_it(box, pods, fate):
    """hashicorp/vault#18117"""
    relay = box.relay()
    a = box.leader("a", pods["a"].flag, FLAG, timings=FAST, via=relay)
    box.follower("b", pods["b"].flag, FLAG, timings=FAST)
    wait_for_label_on(pods, "a")
    (a.kill if fate == "killed" else relay.cut)()
    wait_for_label_on(pods, "b")


def test_a_label_edited_by_hand_is_put_right(box, pods):
    box.leader("a", pods["a"].flag, FLAG)
    box.follower("b", pods["b"].flag, FLAG)
    wait_for_label_on(pods, "a")
    box.admin.patch(pods["a"].path, {"metadata": {"labels": {KEY: None}}})
    box.admin.patch(pods["b"].path, {"metadata": {"labels": {KEY: "leader"}}})
    wait_for_label_on(pods, "a")


def test_labelling_that_hangs_or_is_forbidden_delays_no_grant_and_no_renewal(box):
    box.allow("pods", ["get", "list", "watch"])
    pod, relay = Pod(box, "a"), box.relay()
    relay.intercept = lambda exchange: exchange.hold() if exchange.method == "PATCH" else None
    a = box.leader("a", pod.flag, FLAG, timings=FAST, via=relay)
    token = a.grant()["token"]
    a.stays(FAST.deadline + 0.5, token=token)

    relay.heal()
    assert "grant" in a.wait_for_log("403 to patch pods")
    box.allow("pods", ["patch"])
    wait_for_label_on({"a": pod}, "a")
    assert a.status().has(token=token)
