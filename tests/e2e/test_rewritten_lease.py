"""A Lease is free only on proof, whatever a tool does to it.

The old leader is cut off where it could otherwise repair the record, so that only the rule under
test keeps the next one waiting. The sandbox checks the recorded grants for overlap.
"""

import json
import re
import time

import pytest

from chart.helm import Helm
from harness import BRISK, FAST, Response, Timings, eventually, tools
from harness.tools import manifest

NOT_NEW = "--assume-new=false"
# Starting a tool or a sidecar on a busy machine must not use the grant up.
SLOWER = Timings(7, 6, 0.4)


def cut_off_leader(box, name="holder", timings=SLOWER):
    """Its app holds a grant, and it hears of nothing from now on."""
    relay = box.relay()
    leader = box.leader(name, timings=timings, via=relay)
    box.ledger.record(leader, leader.grant())
    relay.cut()
    return leader


def released_copy(box):
    box.leader("earlier", timings=SLOWER).post("/stop?rejoin=false&wait=20s")
    return box.lease()


def held_copy(box):
    earlier = box.leader("earlier", timings=Timings(2, 1, 0.2))
    saved = box.lease()
    earlier.post("/stop?rejoin=false&wait=20s")
    return saved


def older_than_its_restore(saved):
    time.sleep(1)  # the API server's times are whole seconds
    return saved


def edit(**spec):
    return lambda box, _: box.write_lease(**spec)


def nothing(_):
    return None


# What is saved beforehand, and what is done with it under a live grant.
FAULTS = {
    "deleted": (nothing, lambda box, _: box.admin.delete(box.lease_path)),
    "replaced with no spec": (nothing, lambda box, _: tools.replace(box, manifest(box))),
    "holder blanked": (nothing, edit(holderIdentity="")),
    "holder removed": (nothing, edit(holderIdentity=None, leaseDurationSeconds=1)),
    "duration shortened": (nothing, edit(leaseDurationSeconds=1)),
    "another holder": (nothing, edit(holderIdentity="by-hand", leaseDurationSeconds=1)),
    "old release": (released_copy, tools.replace),
    "old release's spec": (
        released_copy,
        lambda box, saved: tools.replace(box, manifest(box, spec=saved["spec"])),
    ),
    "old holder": (held_copy, tools.replace),
    "restored release": (lambda box: older_than_its_restore(released_copy(box)), tools.restore),
}


@pytest.mark.parametrize("successor", ["follower", "newcomer"])
@pytest.mark.parametrize("fault", FAULTS)
def test_the_last_grant_is_waited_out(box, fault, successor):
    save, spoil = FAULTS[fault]
    saved = save(box)
    relay = box.relay()
    a = box.leader("a", timings=SLOWER, via=relay)
    b = box.sidecar("b", NOT_NEW, timings=SLOWER, start=successor == "follower")
    if successor == "follower":
        b.wait_for(name="a")
    box.ledger.record(a, a.grant())
    relay.cut()
    spoilt = time.monotonic()
    spoil(box, saved)
    if successor == "newcomer":
        b.start()
    assert box.ledger.record(b, b.grant()).received - spoilt >= SLOWER.duration


def test_helm_force_replaces_a_lease_that_is_in_the_manifests(box):
    """strimzi/strimzi-kafka-operator#8021"""
    chart = box.directory / "chart"
    (chart / "templates").mkdir(parents=True)
    (chart / "Chart.yaml").write_text("{apiVersion: v2, name: app, version: 1.0.0}")
    (chart / "templates/lease.yaml").write_text(json.dumps(manifest(box)))
    helm = Helm(box.directory, box.namespace, box.cluster.kubeconfig)
    helm.run("install", "app", chart, "--server-side=false")
    for name in "ab":
        box.app(box.sidecar(name, timings=Timings(7, 6, 2)), confirms=False)
    eventually(lambda: box.ledger.grants, "a leader")
    (old,) = box.ledger.tokens()
    helm.run("upgrade", "app", chart, "--force-replace")
    eventually(lambda: len(box.ledger.tokens()) > 1, "a new term")
    last = max(grant.start for grant in box.ledger.grants if grant.token == old)
    first = min(grant.start for grant in box.ledger.grants if grant.token > old)
    assert first - last >= SLOWER.deadline


@pytest.mark.core
@pytest.mark.parametrize("meanwhile", ["watching", "cut off", "restarted"])
def test_a_record_with_our_name_that_we_did_not_write(box, meanwhile):
    """vmware-tanzu/velero#4524"""
    relay = box.relay()
    a = box.leader("a", f"--state-dir={box.directory}", timings=FAST, via=relay)
    if meanwhile == "watching":
        saved = box.lease()
        box.annotate("leasehold/handover-to", "holder")
    else:  # it finds the very spec that it last saw
        relay.intercept = lambda e: Response.failure(403, "No") if e.is_lease_write else None
        a.wait_for_error("403")
        saved = box.lease()
        relay.refuse()
        a.wait_for(leader=False)
    if meanwhile == "restarted":
        a.kill()
    if meanwhile == "watching":
        a.post("/stop?rejoin=false&wait=20s")
    cut_off_leader(box, timings=FAST)
    written = time.monotonic()
    tools.replace(box, manifest(box, spec=saved["spec"]))
    relay.heal()
    if meanwhile == "restarted":
        a.start()
    a.post("/start")
    assert box.ledger.record(a, a.grant()).received - written >= FAST.duration


def test_a_spec_that_comes_back_while_a_follower_is_cut_off_is_a_change(box):
    relay = box.relay()
    dead = box.leader("dead", timings=FAST)
    b = box.follower("b", "--campaign=manual", timings=FAST, via=relay)
    dead.kill()
    b.wait_for(name="")  # it has seen this spec stand for a whole duration
    saved = box.lease()
    relay.refuse()
    cut_off_leader(box, timings=FAST)
    written = time.monotonic()
    tools.replace(box, saved)
    relay.heal()
    b.post("/start")
    assert box.ledger.record(b, b.grant()).received - written >= FAST.duration


def test_an_edit_that_keeps_the_holder_does_not_end_its_term(box):
    a = box.leader("a")
    token = a.grant()["token"]
    box.write_lease(leaseDurationSeconds=15)
    box.wait_for_renewals(2)
    assert a.grant()["token"] == token
    assert box.lease()["spec"]["leaseDurationSeconds"] == 60


@pytest.mark.parametrize("how", ["--server-side", "--server-side=false"])
def test_applying_manifests_that_leave_the_holder_alone_costs_nothing(box, how):
    a = box.leader("a", timings=BRISK)
    token = a.grant()["token"]
    b = box.follower("b", timings=BRISK)
    for version in range(3):
        lease = manifest(box, spec={"leaseDurationSeconds": BRISK.duration})
        lease["metadata"]["labels"] = {"version": f"v{version}"}
        tools.kubectl(box, "apply", how, "--validate=false", "-f-", body=lease)
    box.wait_for_renewals(2)
    assert a.grant()["token"] == token
    assert a.post("/stop?rejoin=false&wait=20s")["released"]
    b.grant()  # in far less than its 60 s


def test_a_webhook_that_shortens_our_record_gives_no_term(box):
    def shorten(exchange):
        exchange.body = re.sub(rb'(?<="leaseDurationSeconds":)\d+', b"1", exchange.body)

    relay = box.relay()
    relay.intercept = shorten
    a = box.sidecar("a", via=relay)
    a.wait_for_error("not the Lease that we wrote")
    a.stays(1, leader=False)


def test_a_draining_pod_takes_a_deleted_lease_back_until_its_app_has_stopped(box):
    a = box.sidecar("a", "--campaign=manual", timings=FAST)
    with a.send("POST", "/start?attach=true") as attachment:
        attachment.until(leader=True)
        a.terminate()
        attachment.until(state="draining")
        box.admin.delete(box.lease_path)
        eventually(lambda: box.holder() == "a", "the Lease to be recreated")
        b = box.follower("b", NOT_NEW, timings=FAST)
        b.stays(2 * FAST.duration, leader=False)
        a.post("/stop")
    assert a.wait_exit() == 0
    b.grant()


def test_a_restart_keeps_the_wait_that_a_tool_has_taken_off_the_record(box):
    cut_off_leader(box)
    b = box.follower("b", f"--state-dir={box.directory}", timings=FAST)
    deleted = time.monotonic()
    box.admin.delete(box.lease_path)
    eventually(lambda: box.holder() == "b", "the Lease to be recreated")
    b.kill()
    box.annotate("leasehold/settling", None)
    b.start()
    assert box.ledger.record(b, b.grant()).received - deleted >= SLOWER.duration


@pytest.mark.core
def test_the_first_term_waits_one_duration_and_says_why(box):
    started = time.monotonic()
    a = box.sidecar("a", NOT_NEW, timings=FAST)
    summary = eventually(lambda: re.search(r"new.*another (\d)s", a.status()["summary"]), "why")
    assert 0 < int(summary[1]) <= FAST.duration
    assert a.grant().received - started >= FAST.duration
    assert box.last_transition()["reason"] == "created"


@pytest.mark.parametrize("seen", ["blank", "held", "before a restart"])
def test_assume_new_never_applies_to_a_lease_that_was_seen(box, seen):
    flags = ["--assume-new", "--campaign=manual", f"--state-dir={box.directory}"]
    if seen == "blank":
        box.write_lease()
    else:
        box.leader("other", timings=FAST).kill()
    began = time.monotonic()
    a = box.sidecar("a", *flags, timings=FAST)
    if seen != "blank":
        a.wait_for(name="other")
        if seen == "before a restart":
            a.kill()
        began = time.monotonic()
        box.admin.delete(box.lease_path)
    if not a.running:
        a.start()
    a.post("/start")
    assert a.grant().received - began >= FAST.duration


@pytest.mark.parametrize("history", ["none", "replaced with no spec"])
def test_a_newcomer_takes_a_true_release_at_once(box, history):
    if history != "none":  # the API server then stops noting who writes, until we ask it to
        box.write_lease(holderIdentity="x")
        tools.replace(box, manifest(box))
        assert "managedFields" not in box.lease()["metadata"]
    box.leader("a", timings=FAST).post("/stop?rejoin=false&wait=20s")
    box.annotate("note", "an edit of the metadata changes nothing")
    box.sidecar("b", NOT_NEW).grant()  # in far less than its 60 s
