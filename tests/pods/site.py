"""One namespace of the cluster that the pod tests were handed."""

import contextlib
import json
import secrets
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from chart.helm import Helm, paste
from harness import Client, Json, clean_env, eventually, spawn
from harness.process import kill

from .journal import PATIENCE, Journal

DURATION = 7
NEW = {"assumeNew": True}  # each site has a new namespace
SHORT = {**NEW, "duration": f"{DURATION}s", "renewDeadline": "6s", "retryPeriod": "1s"}
LONG = {**NEW, "duration": "10m", "renewDeadline": "9m"}  # so that nothing passes by running out
RESTRICTED = {
    "runAsNonRoot": True,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}


class Site(contextlib.ExitStack):
    """Its pods all run on one node, so that their logs share a clock."""

    def __init__(self, kubeconfig: Path, image: str, app_image: str, home: Path) -> None:
        super().__init__()
        self.namespace = f"leasehold-test-{secrets.token_hex(4)}"
        self.helm = Helm(home, self.namespace, kubeconfig)
        self.helm.chart = self.helm.package(home)
        repository, _, tag = image.rpartition(":")
        self.values: Json = {
            "image": {"repository": repository, "tag": tag},
            "log": {"format": "json"},
            "lease": NEW,
        }
        self._app_image = app_image
        self._env = clean_env(home, {"KUBECONFIG": str(kubeconfig)})

    def __enter__(self) -> "Site":
        with contextlib.ExitStack() as stack:
            # kubectl knows every kind of credential, and a socket keeps them from other users.
            socket = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "proxy"
            argv = ["kubectl", "proxy", f"--unix-socket={socket}"]
            stack.callback(kill, spawn(argv, self._env, self.helm.home / "proxy.log"))
            eventually(socket.exists, "kubectl proxy")
            self._api = Client(f"unix:{socket}")

            labels = {"pod-security.kubernetes.io/enforce": "restricted"}
            self.create("v1", "Namespace", self.namespace, labels)
            stack.callback(
                self.kubectl,
                "delete",
                "namespace",
                self.namespace,
                "--wait=false",
                "--ignore-not-found",
            )
            stack.callback(self.helm.uninstall)
            self.journal = Journal(self._api, self.namespace)
            nodes = self._api.get("/api/v1/nodes")["items"]
            node = next(node for node in nodes if not node["spec"].get("taints"))
            hostname = node["metadata"]["labels"]["kubernetes.io/hostname"]
            self.node_selector = {"kubernetes.io/hostname": hostname}
            self.push(stack.pop_all())
        return self

    def kubectl(self, *args: str, body: Json | None = None) -> str:
        result = subprocess.run(
            ["kubectl", f"--namespace={self.namespace}", *args],
            env=self._env,
            input=json.dumps(body) if body else "",
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert result.returncode == 0, f"kubectl {' '.join(args)}: {result.stderr}"
        return result.stdout

    def create(
        self, version: str, kind: str, name: str, labels: Json | None = None, **fields: Any
    ) -> None:
        metadata = {"name": name, "labels": labels}
        body = {"apiVersion": version, "kind": kind, "metadata": metadata, **fields}
        self.kubectl("create", "--validate=false", "--filename=-", body=body)

    def get(self, path: str, group: str = "api/v1") -> Json:
        return self._api.get(f"/{group}/namespaces/{self.namespace}/{path}").json

    def delete_pod(self, name: str) -> None:
        """Sooner than kubectl could."""
        path = f"/api/v1/namespaces/{self.namespace}/pods/{name}"
        assert self._api.send("DELETE", path).reply().status == 200

    def evict(self, name: str) -> None:
        path = f"/api/v1/namespaces/{self.namespace}/pods/{name}/eviction"
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
        self.kubectl("create", f"--raw={path}", "--filename=-", body=eviction)

    def holder(self, lease: str = "demo") -> str:
        """The plain name in the record; empty if the Lease is free or missing."""
        spec = self.get(f"leases/{lease}", "apis/coordination.k8s.io/v1").get("spec", {})
        return str(spec.get("holderIdentity", "").split("_lh-")[0])

    def allow_host_network(self) -> None:
        label = "pod-security.kubernetes.io/enforce=privileged"
        self.kubectl("label", "--overwrite", "namespace", self.namespace, label)

    def app(self, *args: str, **fields: Any) -> Json:
        return {
            "name": "app",
            "image": self._app_image,
            "args": args,
            "securityContext": RESTRICTED,
            **fields,
        }

    def install(self, **values: Any) -> None:
        """The chart by itself. `pod` and `pod_spec` then paste its snippet."""
        account = {"name": "app", "create": True}
        self._snippet = self.helm.snippet({**self.values, "serviceAccount": account, **values})

    def pod_spec(self, app: Json, **spec: Any) -> Json:
        fixed = {"serviceAccountName": "app", "nodeSelector": self.node_selector}
        return paste(self._snippet, app, **{**fixed, **spec})

    def pod(self, name: str, app: Json, **spec: Any) -> None:
        self.create("v1", "Pod", name, {"app": "app"}, spec=self.pod_spec(app, **spec))

    def wait_pod(self, name: str, test: Callable[[Json], object], what: str) -> None:
        def passes() -> object:
            pod = self.journal.pods.get(name)
            return pod and test(pod)

        eventually(passes, f"{name} {what}", PATIENCE)

    def wait_for_injection(self, labels: Json, spec: Json) -> None:
        metadata = {"name": "trial", "labels": labels}
        trial = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
        dry_run = ("create", "--dry-run=server", "--output=json", "--filename=-")
        eventually(
            lambda: "initContainers" in self.kubectl(*dry_run, body=trial), "injection", 30, 0.5
        )

    def ready(self, count: int) -> list[str]:
        """Waits until there are just so many pods, all Ready, and names them."""

        def names() -> list[str] | None:
            pods = self.journal.pods.copy()
            return (
                sorted(pods) if len(pods) == count and all(map(is_ready, pods.values())) else None
            )

        return eventually(names, f"{count} Ready pods", PATIENCE)

    def run(self, pod: str, *argv: str, container: str = "app") -> str:
        return self.kubectl("exec", pod, f"--container={container}", "--", *argv)

    def status(self, pod: str) -> Json:
        text = self.run(pod, "leasehold", "status", "-o", "json", container="leasehold")
        status: Json = json.loads(text)
        return status

    def wait_status(self, pod: str, **fields: object) -> None:
        eventually(
            lambda: fields.items() <= self.status(pod).items(), f"{pod}: {fields}", PATIENCE, 0.5
        )


def is_ready(pod: Json) -> bool:
    conditions = pod["status"].get("conditions", [])
    ready = any(c["type"] == "Ready" and c["status"] == "True" for c in conditions)
    return ready and "deletionTimestamp" not in pod["metadata"]


def container_status(pod: Json, name: str) -> Json:
    status = pod["status"]
    runs = status.get("initContainerStatuses", []) + status.get("containerStatuses", [])
    return next((run for run in runs if run["name"] == name), {"restartCount": 0, "state": {}})
