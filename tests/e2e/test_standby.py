"""Two sites and a witness. The API server is the witness; each site reaches it by its own relay."""

import re
import time

import pytest

from harness import BINARY, FAST, ROOT, Timings, eventually

DELAY = 2


class Site:
    def __init__(self, box, name, *flags):
        self.link = box.relay()
        self.sidecar = box.sidecar(f"{name}.pod", *flags, timings=FAST, via=self.link)
        self.app = box.app(self.sidecar)


@pytest.fixture
def sites(box):
    east = Site(box, "east")
    east.app.wait_for(leader=True)
    west = Site(box, "west", "--ha-mode=standby", f"--standby-delay={DELAY}s")
    west.app.wait_for(name="east.pod")
    return east, west


def test_the_active_site_is_lost_and_its_return_moves_nothing(box, sites):
    east, west = sites
    east.sidecar.kill()
    promoted = west.app.wait_for(leader=True)
    last_write = max(grant.end for grant in box.ledger.of(east.sidecar)) - FAST.deadline
    assert promoted.received - last_write > FAST.duration + DELAY - 0.01

    east.sidecar.start()
    east.sidecar.wait_for(name="west.pod")
    west.sidecar.stays(DELAY + 1, token=promoted["token"])

    failback = time.monotonic()
    box.annotate("leasehold/handover-to", "east.pod")
    assert east.app.wait_for(since=failback, leader=True)["token"] > promoted["token"]


def test_the_active_site_is_cut_off_from_the_witness(sites):
    east, west = sites
    east.link.cut()
    no = east.app.wait_for(leader=False, reason="renew_failed")
    assert no.received < west.app.wait_for(leader=True).received
    east.link.heal()
    east.sidecar.wait_for(state="candidate", name="west.pod")


def test_without_the_witness_both_stop_and_the_active_site_resumes(box, sites):
    east, west = sites
    for site in sites:
        site.link.refuse()
    east.app.wait_for(leader=False, reason="renew_failed")
    east.sidecar.stays(FAST.duration + DELAY, leader=False)
    assert west.sidecar.status().has(leader=False, name="")

    healed = time.monotonic()
    for site in sites:
        site.link.heal()
    next_grant = eventually(lambda: [g for g in box.ledger.grants if g.start > healed], "a leader")
    assert next_grant[0].holder is east.sidecar


def test_a_standby_lets_an_active_go_first(box):
    standby = box.sidecar("standby", "--ha-mode=standby", "--standby-delay=50s")
    standby.stays(1, leader=False)
    assert "standby" in standby.status()["summary"]
    a, b = box.leader("a"), box.follower("b")
    a.post("/stop?rejoin=false")
    b.wait_for(state="leader")


def test_a_handover_that_names_a_standby_skips_its_delay(box):
    box.leader("a")
    standby = box.follower("standby", "--ha-mode=standby", "--standby-delay=5m")
    box.annotate("leasehold/handover-to", "standby")
    standby.wait_for(state="leader")


def test_an_app_declines_promotion_and_the_next_standby_takes_it(box):
    a = box.leader("a")
    lagging = box.follower("lagging", "--ha-mode=standby", "--standby-delay=1s")
    healthy = box.follower("healthy", "--ha-mode=standby", "--standby-delay=4s")
    a.post("/stop?rejoin=false")
    offered = lagging.grant()["token"]
    assert lagging.post(f"/stop?token={offered}&rejoin=false&wait=20s").has(released=True)
    assert healthy.grant()["token"] > offered
    assert lagging.post("/start").has(state="candidate")


def test_any_does_not_move_the_lease_to_a_standby(box):
    a = box.leader("a", timings=Timings(60, 45, 2))
    box.follower("standby", "--ha-mode=standby")
    old = a.status()["token"]
    box.annotate("leasehold/handover-to", "any")
    a.wait_until(lambda status: status["token"] > old, "a new term")


def test_the_documented_check_before_promotion(box):
    recipe = re.search(r"^leasehold exec .*", (ROOT / "docs/standby.md").read_text(), re.M)[0]
    (box.directory / "leasehold").symlink_to(BINARY)
    for name, script in [("check-replica", "test -e fresh"), ("serve", "touch served")]:
        (box.directory / name).write_text(f"#!/bin/sh\n{script}\n")
        (box.directory / name).chmod(0o755)
    west = box.sidecar("west", "--campaign=manual", "--ha-mode=standby", "--standby-delay=1s")
    env = {"PATH": f"{box.directory}:/usr/bin:/bin", "LEASEHOLD_URL": west.url}

    assert box.spawn("declines", ["sh", "-c", recipe], env).wait(30) == 1
    assert west.status().has(state="stopped")
    eventually(lambda: box.holder() == "", "the release")
    assert not (box.directory / "served").exists()

    (box.directory / "fresh").touch()
    assert box.spawn("accepts", ["sh", "-c", recipe], env).wait(30) == 0
    assert (box.directory / "served").exists()
