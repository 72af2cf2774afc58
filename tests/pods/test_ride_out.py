"""With rideOut, a term outlasts an outage of the API server, and a lost leader is still replaced.

The record states over seven minutes, so whatever a test waits for has not come by running out.
"""

import contextlib
import itertools
import json
import os
import signal
import time
from datetime import datetime

import pytest

from harness import eventually
from pods.journal import PATIENCE, Line
from pods.network import API_SERVER, EVERYTHING, cut_off
from pods.site import NEW

OUTAGE = float(os.environ.get("TEST_OUTAGE_SECONDS", 12))
VALUES = {
    "rideOut": "5m",
    "securityContext": {"runAsUser": 1000},  # the app's, which may then freeze it
    "lease": {
        **NEW,
        "name": "demo",
        "duration": "3s",
        "renewDeadline": "2s",
        "retryPeriod": "500ms",
    },
}


@pytest.fixture
def api_server():
    if not (pid := os.environ.get("TEST_API_SERVER_PID")):
        pytest.skip("needs TEST_API_SERVER_PID, the process to freeze")
    return int(pid)


@pytest.fixture
def address(site):
    if not os.environ.get("TEST_CUT_PODS"):
        pytest.skip("needs TEST_CUT_PODS, and to run in the node's network namespace")
    return lambda pod: site.journal.pods[pod]["status"]["podIP"]


def deploy(site, *app_flags):
    values = {
        "leasehold": site.values | VALUES,
        "replicas": 3,
        "app": site.app("work", *app_flags),
        "nodeSelector": site.node_selector,
        "shareProcessNamespace": True,
    }
    site.helm.install(values, chart=site.helm.parent())
    return site.ready(3)


def deputies(site):
    lease = site.get("leases/demo", "apis/coordination.k8s.io/v1")
    terms = json.loads(lease["metadata"]["annotations"].get("leasehold/ride-out", "{}"))
    is_long = lease["spec"]["leaseDurationSeconds"] > 300
    return [name.split("_lh-")[0] for name in terms.get("deputies", []) if is_long]


def term_with_deputies(site, pods):
    """The latest work of a leader that has as many deputies as it can."""
    for pod in pods:
        site.journal.wait_for("started", pod)
    site.journal.next_term()

    def latest():
        work = site.journal.work()[-1]
        named, followers = set(deputies(site)), set(pods) - {work.pod}
        return named <= followers and len(named) == min(2, len(followers)) and work

    return eventually(latest, "the deputies", PATIENCE, 0.2)


def terms_since(site, line):
    return {(work.pod, work.token) for work in site.journal.work() if work.time >= line.time}


def lose_the_leader(site, gap, old):
    """Its sidecar falls silent, and its app works on for as long as its last grant allows."""
    frozen = json.loads(site.run(old.pod, "app", "signal", "run", str(signal.SIGSTOP.value)))
    lost = Line(datetime.fromisoformat(frozen["time"]).timestamp(), old.pod, "app", "lost", 0)
    try:
        new = site.journal.next_term(old.token)
    finally:
        site.run(old.pod, "app", "signal", "run", str(signal.SIGCONT.value))
    assert new.pod != old.pod
    gap("the leader's loss to successor", lost, new)
    assert gap("last work to successor", site.journal.work(old.pod)[-1], new) > 0
    site.wait_status(old.pod, leader=False, name=new.pod)


def test_a_deployment_works_through_an_outage_and_then_loses_its_leader(site, gap, api_server):
    pods = deploy(site)
    before = term_with_deputies(site, pods)

    with contextlib.ExitStack() as outage:
        os.kill(api_server, signal.SIGSTOP)
        outage.callback(os.kill, api_server, signal.SIGCONT)
        began = time.time()
        time.sleep(OUTAGE)
    ended = time.time()
    site.wait_status(before.pod, leader=True)
    site.journal.connect()

    def outage_is_over():
        lines = site.journal.lines("the outage is over", before.pod, "leasehold")
        return any(line.time > began for line in lines) and site.journal.work()[-1].time > ended

    eventually(outage_is_over, "a renewal, and work after it", PATIENCE, 0.2)
    assert terms_since(site, before) == {(before.pod, before.token)}
    work = [line for line in site.journal.work() if line.time >= before.time]
    longest = max(itertools.pairwise(work), key=lambda pair: pair[1].time - pair[0].time)
    assert gap(f"longest pause in {OUTAGE:g} s without the API server", *longest) < OUTAGE / 2

    lose_the_leader(site, gap, term_with_deputies(site, pods))


def test_a_leader_that_is_cut_off_leads_only_on_the_word_of_both_deputies(site, gap, address):
    pods = deploy(site, "-whole-grant")
    old = term_with_deputies(site, pods)
    with cut_off([address(pod) for pod in pods], API_SERVER):
        site.kubectl("scale", "deployment", "--all", "--replicas=4")
        (newcomer,) = set(site.ready(4)) - set(pods)
        site.wait_status(newcomer, name=old.pod)
        time.sleep(6)  # twice what it would wait for a leader with no deputies
        assert site.status(old.pod)["rideOut"]["riding"]
    assert terms_since(site, old) == {(old.pod, old.token)}

    for fate in ("one deputy", "everything"):
        old = term_with_deputies(site, [*pods, newcomer])
        peers = EVERYTHING if fate == "everything" else f"ip daddr {address(deputies(site)[0])}"
        with cut_off([address(old.pod)], API_SERVER, peers):
            cut = Line(time.time(), old.pod, "app", "cut off", 0)
            new = site.journal.next_term(old.token)
        last = site.journal.work(old.pod)[-1]
        gap(f"cut off from the API server and {fate}, to last work", cut, last)
        assert gap("that last work to successor", last, new) > 0


def test_injected_pods_on_the_nodes_network_lose_their_leader(site, gap):
    """Two releases with a port each stand in for one release on two nodes."""
    site.allow_host_network()
    site.create("v1", "ServiceAccount", "app")
    spec = {
        "serviceAccountName": "app",
        "hostNetwork": True,
        "shareProcessNamespace": True,
        "nodeSelector": site.node_selector,
        "containers": [site.app("work")],
    }
    ports = {"east": 4042, "west": 4043}
    for name, port in ports.items():
        values = {
            "inject": {"selector": {"side": name}},
            "serviceAccount": {"name": "app"},
            "listen": "unix:/run/leasehold/api.sock",
            "peers": {"port": port},
        }
        site.helm.run("install", name, site.helm.chart, values=site.values | VALUES | values)
        site.callback(site.helm.run, "uninstall", name)
    for name in ports:
        site.wait_for_injection({"side": name}, spec)
        site.create("v1", "Pod", name, {"side": name}, spec=spec)
    lose_the_leader(site, gap, term_with_deputies(site, site.ready(2)))

    site.create("v1", "Pod", "surge", {"side": "east"}, spec=spec)
    site.wait_pod("surge", lambda pod: "free ports" in str(pod["status"]), "to wait for a node")
