"""Pods on the node's network."""

import yaml

from chart.helm import CHART
from pods.site import NEW

GLOBALNET = "submariner-globalnet"


def give_globalnets_rights(site):
    rbac = "rbac.authorization.k8s.io"
    verbs = ["get", "list", "watch", "create", "update", "delete"]
    rules = [
        {"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "verbs": verbs},
        {"apiGroups": [""], "resources": ["pods"], "verbs": ["get", "list", "watch"]},
    ]
    site.create("v1", "ServiceAccount", GLOBALNET)
    site.create(f"{rbac}/v1", "Role", GLOBALNET, rules=rules)
    site.create(
        f"{rbac}/v1",
        "RoleBinding",
        GLOBALNET,
        roleRef={"apiGroup": rbac, "kind": "Role", "name": GLOBALNET},
        subjects=[{"kind": "ServiceAccount", "name": GLOBALNET}],
    )


def test_an_injected_daemon_set_with_globalnets_rights(site, gap):
    site.allow_host_network()
    give_globalnets_rights(site)
    values = yaml.safe_load((CHART / "values-globalnet.yaml").read_text())
    site.helm.install({**site.values, **values, "lease": {**NEW, **values["lease"]}})
    spec = {
        "serviceAccountName": GLOBALNET,
        "hostNetwork": True,
        "terminationGracePeriodSeconds": 2,
        "nodeSelector": site.node_selector,
        "containers": [site.app("work", "-gateway")],
    }
    site.wait_for_injection({"app": GLOBALNET}, spec)

    # Two DaemonSets on one node stand in for one DaemonSet on two.
    for name in ("east", "west"):
        labels = {"app": GLOBALNET, "gateway": name}
        template = {"metadata": {"labels": labels}, "spec": spec}
        daemons = {"selector": {"matchLabels": labels}, "template": template}
        site.create("apps/v1", "DaemonSet", name, spec=daemons)
    for pod in site.ready(2):
        site.journal.wait_for("started", pod)
    first = site.journal.next_term()
    node = site.journal.pods[first.pod]["spec"]["nodeName"]
    assert site.holder("submariner-globalnet-lock") == f"{node}-submariner-gateway"

    site.kubectl("delete", "pod", first.pod, "--wait=false")
    second = site.journal.next_term(first.token)
    assert second.pod != first.pod
    stopped = site.journal.wait_for("stopped", first.pod)
    assert 0 < gap("app's stop to successor", stopped, second) < 15, "the Lease ran out instead"
    assert site.status(second.pod)["error"] == ""


def test_the_nodes_other_processes_need_the_secret(site):
    site.allow_host_network()
    site.install(hostNetwork=True)
    site.pod("a", site.app("work"), hostNetwork=True)
    site.journal.next_term()
    spec = {
        "serviceAccountName": "app",
        "hostNetwork": True,
        "restartPolicy": "Never",
        "nodeSelector": site.node_selector,
        "containers": [site.app("get", "http://127.0.0.1:4040/leader")],
    }
    site.create("v1", "Pod", "neighbour", spec=spec)
    assert site.journal.wait_for("", "neighbour").message.startswith("401 ")
