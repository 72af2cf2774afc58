"""A pod goes in an orderly way, and its app only polls. The chart is a dependency here."""

import pytest

LIMIT = 0.1  # seconds from the old sidecar's SIGTERM to the successor's first work


@pytest.fixture
def leader(site):
    """The first work in a Deployment of two pods, at the default timings."""
    values = {"leasehold": site.values, "app": site.app("work"), "nodeSelector": site.node_selector}
    site.helm.install(values, chart=site.helm.parent())
    for pod in site.ready(2):
        site.journal.wait_for("started", pod)
    return site.journal.next_term()


def successor_of(site, gap, old):
    new = site.journal.next_term(old.token)
    assert new.pod != old.pod
    gap("app's exit to successor", site.journal.wait_for("stopped", old.pod), new)
    signalled = site.journal.wait_for("SIGTERM", old.pod, "leasehold")
    assert 0 <= gap("sidecar's SIGTERM to successor", signalled, new) < LIMIT
    return new


def test_deletion(site, gap, leader):
    site.kubectl("delete", "pod", leader.pod, "--wait=false")
    successor_of(site, gap, leader)


def test_eviction(site, gap, leader):
    path = f"/api/v1/namespaces/{site.namespace}/pods/{leader.pod}/eviction"
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": leader.pod}}
    site.kubectl("create", f"--raw={path}", "--filename=-", body=eviction)
    successor_of(site, gap, leader)


def test_rolling_update(site, gap, leader):
    old_pods = site.ready(2)
    site.kubectl("rollout", "restart", "deployment/app")
    while leader.pod in old_pods:
        leader = successor_of(site, gap, leader)
    assert not set(site.ready(2)) & set(old_pods)
    assert site.holder() == leader.pod
