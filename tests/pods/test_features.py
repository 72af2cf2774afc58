"""The demo, the binary in an app's image, routing, the witness and the admission fence."""

import json
import signal

from chart.helm import TWO_ELECTIONS
from harness import eventually
from pods.journal import PATIENCE
from pods.site import SHORT, container_status

PUBLIC_CAS = "/etc/ssl/certs/ca-certificates.crt"


def hand_over(site, to):
    site.kubectl("annotate", "lease", "demo", f"leasehold/handover-to={to}")


def test_the_demo_shows_who_leads(site):
    site.helm.install({**site.values, "demo": {"enabled": True}})
    pods = site.ready(3)
    first = eventually(site.holder, "a holder")
    second = next(pod for pod in pods if pod != first)
    site.journal.wait_for(first, second)
    hand_over(site, second)
    site.journal.wait_for(second, first)
    assert site.holder() == second


def test_a_copied_binary_runs_a_command_only_in_the_leader(site):
    site.install(securityContext={"runAsUser": 1000700000})  # as OpenShift would assign
    app = site.app("exec", "--", "app", "work", command=["leasehold"])
    site.pod("a", app)
    site.journal.next_term()
    site.pod("b", app)
    site.ready(2)
    site.wait_status("b", name="a")
    assert not site.journal.lines("started", "b")
    hand_over(site, "b")
    assert site.journal.wait_for("started", "b").time > site.journal.wait_for("stopped", "a").time


def test_the_service_reaches_only_the_leader(site):
    service = {"enabled": True, "ports": [{"port": 80, "targetPort": 8080}]}
    site.install(leaderLabel="example.com/role=leader", service=service, ops={"enabled": True})
    for name in "ab":
        site.pod(name, site.app("work", "-serve=:8080"))
    site.ready(2)
    first = site.journal.next_term()
    (other,) = {"a", "b"} - {first.pod}
    address = site.get("services/demo-leader")["spec"]["clusterIP"]

    def routes_to(pod):
        def endpoints():
            slices = site.get("endpointslices", "apis/discovery.k8s.io/v1")["items"]
            return [e["targetRef"]["name"] for s in slices for e in s["endpoints"] or []]

        def answer():
            return site.run(other, "app", "get", f"http://{address}")

        eventually(lambda: endpoints() == [pod], f"only {pod} behind the Service", PATIENCE, 0.2)
        eventually(lambda: answer() == f"200 {pod}", f"an answer from {pod}", PATIENCE, 0.5)

    routes_to(first.pod)
    metrics = f"http://{site.journal.pods[first.pod]['status']['podIP']}:4041/metrics"
    assert 'leader_election_master_status{name="demo"} 1' in site.run(other, "app", "get", metrics)

    site.run(first.pod, "leasehold", "stop", "--wait=1m")
    routes_to(other)
    reasons = {event["reason"] for event in site.get("events")["items"]}
    assert {"LeaderElected", "LeaderStopped"} <= reasons


def test_a_witness_secret_is_read_again_and_may_use_a_plugin_and_public_cas(site):
    """This cluster plays the witness too, under an account that the pod doesn't run as."""
    witness_values = {"lease": {"name": "demo"}, "watchPod": False}
    site.helm.run("install", "witness", site.helm.chart, values=witness_values)
    server = site.kubectl(
        "get", "service/kubernetes", "-n=default", "-o=jsonpath={.spec.clusterIP}"
    )
    plugin = {
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": "/plugins/plugin",
        "args": ["credential", "/etc/leasehold/witness/token"],
        "interactiveMode": "Never",
    }
    kubeconfig = {
        "clusters": [{"name": "w", "cluster": {"server": f"https://{server}"}}],
        "users": [{"name": "w", "user": {"exec": plugin}}],
        "contexts": [{"name": "w", "context": {"cluster": "w", "user": "w"}}],
    }
    token = site.kubectl("create", "token", "witness-leasehold").strip()
    revoked = {**kubeconfig, "users": [{"name": "w", "user": {"token": "revoked"}}]}
    files = {"kubeconfig": json.dumps(revoked), "token": token}
    site.create("v1", "Secret", "witness", stringData=files)

    plugins = {"name": "plugins", "mountPath": "/plugins"}
    # The whole directory: a subPath can vanish while the kubelet refreshes its volume.
    directory, _, file = PUBLIC_CAS.rpartition("/")
    cas = {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": file}]}
    site.install(
        lease={"namespace": site.namespace},
        witness={"secretName": "witness", "context": "w", "clusterName": "east"},
        extraVolumes=[{"name": "plugins", "emptyDir": {}}, {"name": "cas", "configMap": cas}],
        extraVolumeMounts=[plugins, {"name": "cas", "mountPath": directory}],
    )
    spec = site.pod_spec(site.app("work"))
    copy = site.app("copy", "/plugins/plugin", name="copy", volumeMounts=[plugins])
    spec["initContainers"] = [copy, *spec["initContainers"]]
    site.create("v1", "Pod", "a", spec=spec)
    site.journal.wait_for("401", "a", "leasehold")
    site.ready(1)

    mended = {"stringData": {"kubeconfig": json.dumps(kubeconfig)}}
    site.kubectl("patch", "secret/witness", f"--patch={json.dumps(mended)}")
    site.kubectl("annotate", "pod/a", "example.com/nudge=1")  # or the kubelet takes a minute
    site.journal.next_term()
    assert site.holder() == "east-a"
    sidecar = container_status(site.journal.pods["a"], "leasehold")
    assert sidecar["restartCount"] == 0, str(sidecar["lastState"])


def test_the_api_server_refuses_an_app_that_froze_after_its_check(site):
    rules = [
        {"apiGroups": [""], "resources": ["configmaps"], "resourceNames": ["a", "b"]},
        {"apiGroups": [""], "resources": ["events"]},
    ]
    site.install(admissionFence={"enabled": True, "rules": rules}, lease=SHORT)
    site.kubectl("create", "role", "app", "--verb=create", "--resource=configmaps")
    account = f"--serviceaccount={site.namespace}:app"
    site.kubectl("create", "rolebinding", "app", "--role=app", account)
    shared = {"shareProcessNamespace": True, "terminationGracePeriodSeconds": 1}  # PID 1 can't stop

    site.pod("a", site.app("write", "a"), **shared)
    site.journal.wait_for("fenced", "a")
    site.pod("b", site.app("write", "b"), **shared)
    site.ready(2)
    hand_over(site, "b")
    site.journal.wait_for("fenced", "b")
    assert not site.journal.lines("wrote")

    for pod in "ab":
        site.run(pod, "app", "signal", "write", str(signal.SIGCONT.value))
    late = site.journal.wait_for("wrote", "a").message
    assert "403" in late
    assert "is held by b, and this write is from a" in late
    assert "201" in site.journal.wait_for("wrote", "b").message
    assert site.get("configmaps/a")["code"] == 404

    def messages():
        return [event["message"] for event in site.get("events")["items"]]

    eventually(lambda: "a released the Lease" in messages(), "the old sidecar's last Event")


def test_one_pod_holds_two_elections_under_a_quota(site):
    site.create("v1", "ResourceQuota", "cpu", spec={"hard": {"limits.cpu": "4"}})
    limits = {"limits": {"cpu": "500m", "memory": "64Mi"}}
    values = {**site.values, "cpuLimit": "100m"}
    site.helm.install(
        {
            "orders": values,
            "backups": values,
            "app": site.app("work", resources=limits),
            "nodeSelector": site.node_selector,
        },
        chart=site.helm.parent(TWO_ELECTIONS),
    )
    pods = site.ready(2)
    assert {site.journal.pods[pod]["status"]["qosClass"] for pod in pods} == {"Guaranteed"}
    worker = site.journal.next_term().pod
    first = eventually(lambda: site.holder("backups"), "a holder")
    second = next(pod for pod in pods if pod != first)
    site.kubectl("annotate", "lease", "backups", f"leasehold/handover-to={second}")
    eventually(lambda: site.holder("backups") == second, "the handover")
    assert {line.pod for line in site.journal.work()} == {site.holder("orders")} == {worker}


def test_the_app_starts_only_once_the_sidecar_answers(site):
    site.install(auth={"enabled": True})
    site.pod("a", site.app("status", command=["leasehold"]), restartPolicy="Never")
    site.wait_pod("a", lambda pod: pod["status"]["phase"] in ("Succeeded", "Failed"), "to end")
    assert site.journal.pods["a"]["status"]["phase"] == "Succeeded"


def test_the_fence_refuses_no_new_namespace_and_no_deletion(site):
    rules = [{"apiGroups": [""], "resources": ["configmaps", "secrets"]}]
    site.install(admissionFence={"enabled": True, "rules": rules})
    site.pod("a", site.app("work"))
    site.journal.next_term()
    site.kubectl("delete", "pod", "a")
    site.kubectl("delete", "lease", "demo")
    site.kubectl("delete", "configmap", "kube-root-ca.crt")
    eventually(lambda: site.get("configmaps/kube-root-ca.crt").get("data"), "the CA to come back")
    site.kubectl("delete", "namespace", site.namespace, "--timeout=90s")
