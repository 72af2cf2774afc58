"""A pod is deleted, and its app only polls. The chart is mostly a dependency here."""

import pytest

from pods.site import LONG

# Seconds from the old sidecar's SIGTERM to the successor's first work.
SOONEST, LATEST = 2, 5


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
    gap("last work to successor", site.journal.work(old.pod)[-1], new)
    signalled = site.journal.wait_for("SIGTERM", old.pod, "leasehold")
    assert SOONEST <= gap("sidecar's SIGTERM to successor", signalled, new) < LATEST
    return new


def test_deletion(site, gap, leader):
    site.kubectl("delete", "pod", leader.pod, "--wait=false")
    successor_of(site, gap, leader)


def test_eviction(site, gap, leader):
    site.evict(leader.pod)
    successor_of(site, gap, leader)


def test_rolling_update(site, gap, leader):
    old_pods = site.ready(2)
    site.kubectl("rollout", "restart", "deployment/app")
    while leader.pod in old_pods:
        leader = successor_of(site, gap, leader)
    assert not set(site.ready(2)) & set(old_pods)
    assert site.holder() == leader.pod


def test_a_deletion_while_the_kubelet_evicts(site, gap):
    """The app's log outgrows its limit. The kubelet then gives it a grace that the Pod hides."""
    site.install(lease=LONG)
    limits = {"limits": {"ephemeral-storage": "64Ki"}}
    site.pod("a", site.app("work", "-stop-delay=1h", "-whole-grant", resources=limits))
    first = site.journal.next_term()
    site.pod("b", site.app("work"))
    site.journal.wait_for("started", "b")
    site.journal.wait_for("SIGTERM", "a")
    site.delete_pod("a")

    assert successor_of(site, gap, first).pod == "b"
    assert "Evicted" in site.kubectl("get", "events", "--field-selector=involvedObject.name=a")
    signalled = site.journal.wait_for("SIGTERM", "a", "leasehold")
    assert (
        gap("sidecar's SIGTERM to the app's last work", signalled, site.journal.work("a")[-1]) > 0
    )
