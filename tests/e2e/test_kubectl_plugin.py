"""The operator's commands under the real kubectl, and their completion."""

import json
import os
import shutil
import subprocess

import pytest

from harness import BINARY, clean_env
from harness.operating import Operator, wait_for_entries
from harness.process import PATIENCE


@pytest.fixture
def shell(box):
    """Runs a line of bash, with the three names on PATH and the operator's ~/.kube/config."""
    for name in ("leasehold", "kubectl-leasehold", "kubectl_complete-leasehold"):
        (box.directory / name).symlink_to(BINARY)
    (box.directory / ".kube").mkdir()
    shutil.copy(Operator(box).env["KUBECONFIG"], box.directory / ".kube/config")
    env = clean_env(box.directory, {"PATH": f"{box.directory}:{os.environ['PATH']}"})
    box.leader("a")
    for name in ("b-1", "b-2", "b;reboot"):
        box.follower(name)
    wait_for_entries(box, "a", "b-1", "b-2", "b;reboot")

    def run(line):
        return subprocess.check_output(["bash", "-c", line], env=env, text=True, timeout=PATIENCE)

    return run


def test_it_is_a_kubectl_plugin(box, shell):
    def names(line):
        return [item["name"] for item in json.loads(shell(f"{line} -o json"))["items"]]

    admin = f"--kubeconfig {box.cluster.kubeconfig}"
    assert names("kubectl leasehold list") == ["demo"]
    assert names(f"kubectl leasehold list {admin} -n=nowhere") == []
    assert names(f"kubectl leasehold {admin} -n {box.namespace} list --context test") == ["demo"]
    # As for kubectl, ~/.kube/config goes before the pod's own cluster, and the sidecar's variables
    # mean nothing.
    in_pod = "KUBERNETES_SERVICE_HOST=127.0.0.1 LEASEHOLD_NAMESPACE=other"
    assert names(f"{in_pod} kubectl leasehold list") == ["demo"]
    usage = shell("kubectl leasehold --help")
    assert "kubectl leasehold" in usage
    assert "exec" not in usage

    def completes(words):
        return shell(f"kubectl __complete leasehold {words}").split()

    assert completes("re") == ["resume", "release", ":4"]
    assert completes("describe ''") == ["demo", ":4"]
    assert completes("handover demo --to b") == ["b-1", "b-2", ":4"]
    assert completes("list --kubeconfig ''") == [":0"]


def test_bash_completes_commands_flags_leases_and_pods(box, shell):
    def completes(line):
        ask = f"COMP_LINE='{line}' COMP_POINT={len(line)} _leasehold leasehold"
        return shell(
            f'source <(leasehold completion bash); {ask}; echo "${{COMPREPLY[@]}}"'
        ).split()

    assert completes("leasehold ha") == ["handover"]
    assert completes("leasehold run --lease-d") == ["--lease-duration"]
    assert completes("leasehold pause -o json ") == ["demo"]
    assert completes("leasehold pause demo ") == []
    assert completes("leasehold pause -n forbidden ") == []
    assert completes(f"leasehold handover -n{box.namespace} demo --to=") == ["b-1", "b-2"]
    assert completes("leasehold completion z") == ["zsh"]
