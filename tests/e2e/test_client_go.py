"""One Lease shared with a stock client-go elector, the one inside kube-scheduler."""

import time

from harness import FAST, eventually


class Scheduler:
    def __init__(self, box):
        self.log = box.directory / "scheduler.log"
        self.process = box.spawn(
            "scheduler",
            [
                "kube-scheduler",
                f"--kubeconfig={box.cluster.kubeconfig}",
                "--secure-port=0",
                f"--leader-elect-resource-name={box.lease_name}",
                f"--leader-elect-resource-namespace={box.namespace}",
                *(flag.replace("--", "--leader-elect-") for flag in FAST.flags()),
            ],
        )
        eventually(lambda: self.said("attempting to acquire leader lease"), "it to campaign", 90)

    def said(self, text):
        return text in self.log.read_text().lower()

    def leads(self):
        return self.said("successfully acquired lease")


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

    scheduler.process.terminate()
    scheduler.process.wait()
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
