"""Debian's python3 and redis, wrapped as docs/unmodified-apps.md says.

The journal's check for overlap reads only what the apps did: the worker's own log, and the writes
that each redis accepted.
"""

import os
import shlex
import signal
from pathlib import Path

import pytest

from chart.helm import WHOLE_POD
from chart.page import Reader, block, printed
from harness import eventually
from pods.journal import PATIENCE
from pods.site import LONG, RESTRICTED, container_status

SIGNAL = """
import glob, os, sys
for path in glob.glob('/proc/[0-9]*/comm'):
    pid = int(path.split('/')[2])
    try:
        if pid != os.getpid() and open(path).read().strip() == sys.argv[1]:
            os.kill(pid, int(sys.argv[2]))
    except OSError:
        pass
"""


@pytest.fixture
def reader(site):
    return Reader(site.helm, Path(os.environ["TEST_KUBECONFIG"]).resolve())


def stock(**fields):
    """Fields for a container of the stock image, with a uid that it has never heard of."""
    context = {**RESTRICTED, "readOnlyRootFilesystem": True, "runAsUser": 1000700000}
    return {"image": os.environ["TEST_STOCK_IMAGE"], "securityContext": context, **fields}


def manifest_for(site, name):
    """The page's manifest, with our image and shorter timings."""
    manifest = printed(name)
    spec = manifest["spec"]["template"]["spec"]
    spec |= {"nodeSelector": site.node_selector, "terminationGracePeriodSeconds": 5}
    (app,) = spec["containers"]
    app |= stock()
    for probe in ("livenessProbe", "readinessProbe"):
        # One failure counts, but only a hang outlasts this timeout, even on a busy node.
        app[probe] |= {"periodSeconds": 2, "timeoutSeconds": 10, "failureThreshold": 1}
    return manifest, spec


def values_for(site, *names, **more):
    values = {key: value for name in names for key, value in printed(name).items()}
    return {**values, **site.values, "lease": LONG, **more}


def run_in(reader, pod, container, *words):
    """Its output. The command may fail, or end with the container."""
    command = ["kubectl", "exec", pod, f"--container={container}", "--", *words]
    return reader.attempt(shlex.join(command)).stdout.strip()


def send(reader, pod, container, process, number):
    run_in(reader, pod, container, "python3", "-c", SIGNAL, process, str(number.value))


def endpoints(site, service):
    label = f"labelSelector=kubernetes.io/service-name={service}"
    slices = site.get(f"endpointslices?{label}", "apis/discovery.k8s.io/v1")["items"]
    found = (endpoint for each in slices for endpoint in each["endpoints"] or [])
    return [endpoint["targetRef"]["name"] for endpoint in found if endpoint["conditions"]["ready"]]


def wait_for_route(site, service, pod):
    eventually(lambda: endpoints(site, service) == [pod], f"{service} at {pod}", PATIENCE, 0.2)


def restarts(site, container):
    pods = site.journal.pods.copy().values()
    return sum(container_status(pod, container)["restartCount"] for pod in pods)


def go_through_everything(site, gap, reader, name, container, process, wait_until_serving):
    """Each fault moves the lead to another pod."""

    def settle(leader):
        wait_until_serving(leader)
        site.ready(2)
        wait_for_route(site, f"{name}-leader", leader.pod)
        assert site.holder(name) == leader.pod
        return leader

    def successor(what, old):
        new = site.journal.next_term(old.token)
        assert new.pod != old.pod, what
        gap(what, [line for line in site.journal.work() if line.token == old.token][-1], new)
        return new

    first = settle(site.journal.next_term())
    site.kubectl("annotate", "lease", name, "leasehold/handover-to=any")
    leader = settle(successor("handover", first))
    assert restarts(site, container) == 0

    for what, number in (("crash", signal.SIGKILL), ("hang", signal.SIGSTOP)):
        victim = leader.pod
        send(reader, victim, container, process, number)
        leader = successor(what, leader)
        site.wait_pod(
            victim, lambda pod: container_status(pod, container)["restartCount"], "to restart"
        )
        settle(leader)
    assert restarts(site, container) == 2

    site.evict(leader.pod)
    leader = settle(successor("eviction", leader))

    old_pods = site.ready(2)
    site.kubectl("rollout", "restart", f"deployment/{name}")
    while leader.pod in old_pods:
        leader = successor("rollout", leader)
    site.kubectl("rollout", "status", f"deployment/{name}")
    settle(leader)
    assert restarts(site, container) == 0


def wait_until_listening(site, leader):
    def has_begun():
        return any(x.time > leader.time for x in site.journal.lines("listening", leader.pod))

    eventually(has_begun, f"{leader.pod} to listen", PATIENCE)


def test_a_python_worker_by_injection(site, gap, reader):
    manifest, spec = manifest_for(site, "worker.yaml")
    reader.write("worker.yaml", manifest)
    values = values_for(site, "worker-values.yaml", "more for worker-values.yaml")
    reader.write("worker-values.yaml", values)
    site.callback(site.helm.run, "uninstall", "worker", "--ignore-not-found")
    assert "THE APP IS WRAPPED" in reader.follow("inject.selector.app=worker")
    site.wait_for_injection({"app": "worker"}, spec)
    reader.run("kubectl apply -f worker.yaml; kubectl expose deployment worker --port=8080")
    reader.follow("kubectl patch service")

    def wait_until_serving(leader):
        wait_until_listening(site, leader)
        wait_for_route(site, "worker", leader.pod)

    go_through_everything(site, gap, reader, "worker", "app", "python3", wait_until_serving)
    first = site.journal.next_term()
    finished = site.journal.wait_for("stopped", first.pod)  # only on the image's stop signal
    assert finished.time < site.journal.next_term(first.token).time


def test_redis_with_hooks_as_a_patch(site, gap, reader):
    manifest, spec = manifest_for(site, "redis.yaml")
    spec["containers"][0]["args"] += ["--repl-diskless-sync-delay", "0"]
    spec["containers"][0]["livenessProbe"]["initialDelaySeconds"] = 15
    spec["containers"].append(stock(name="app", args=["/app/writer.py"]))
    reader.write("redis-values.yaml", values_for(site, "redis-values.yaml", appContainer="redis"))
    install, _, deploy = block("patchFor=redis.yaml").partition("\n")
    assert "WITH HOOKS" in reader.run(install)
    address = site.get("services/redis-leader")["spec"]["clusterIP"]
    spec["hostAliases"] = [{"ip": address, "hostnames": ["redis-leader"]}]  # there may be no DNS
    reader.write("redis.yaml", manifest)
    reader.run(deploy)

    def ask(*words):
        """Through the Service. Empty while it leads nowhere."""
        return run_in(reader, site.ready(2)[0], "redis", "redis-cli", "-h", "redis-leader", *words)

    site.journal.next_term()
    eventually(lambda: ask("set", "kept", "yes") == "OK", "a write", PATIENCE, 0.5)

    def wait_until_serving(_):
        def has_a_replica():
            info = ask("info", "replication")
            return "role:master" in info and "state=online" in info

        eventually(has_a_replica, "a master with a replica", PATIENCE, 0.5)
        eventually(lambda: ask("get", "kept") == "yes", "the first write to be there", 30, 0.5)

    go_through_everything(site, gap, reader, "redis", "redis", "redis-server", wait_until_serving)


def test_an_unready_leader_gives_way_and_a_rollout_moves_the_lead_once(site, reader):
    """The chart is a dependency here."""
    _, spec = manifest_for(site, "worker.yaml")
    (app,) = spec["containers"]
    del app["livenessProbe"]
    app["env"] = [{"name": "PORT", "value": "8080"}]
    connect = ["python3", "-c", "import socket; socket.create_connection(('127.0.0.1', $(PORT)))"]
    app["startupProbe"] = {"exec": {"command": connect}, "timeoutSeconds": 5, "periodSeconds": 2}
    app["startupProbe"]["failureThreshold"] = 30
    more = {"unreadyTimeout": "2s", "prefer": {"newestRevision": True}}
    values = values_for(site, "worker-values.yaml", "more for worker-values.yaml", **more)
    notes = site.helm.install(
        {"leasehold": values, "pod": spec, "replicas": 3}, chart=site.helm.parent(WHOLE_POD)
    )
    assert "The Service demo-leader reaches only the leader" in notes
    first = site.journal.next_term()
    wait_until_listening(site, first)
    old_pods = site.ready(3)
    wait_for_route(site, "demo-leader", first.pod)
    assert site.journal.work()[-1].token == first.token, "it was given its time to start"

    send(reader, first.pod, "app", "python3", signal.SIGUSR1)
    second = site.journal.next_term(first.token)
    assert second.pod != first.pod
    site.journal.wait_for("unready", first.pod, "leasehold")
    wait_for_route(site, "demo-leader", second.pod)

    site.kubectl("rollout", "restart", "deployment/worker")
    third = site.journal.next_term(second.token)
    assert third.pod not in old_pods
    site.kubectl("rollout", "status", "deployment/worker")
    assert site.holder() == third.pod
    assert site.journal.work()[-1].token == third.token
