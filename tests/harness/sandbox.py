"""One namespace of a cluster, and everything that a test starts in it."""

import contextlib
import json
import secrets
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from .api import Api, Credentials, Json
from .cluster import Cluster
from .grants import App, Ledger
from .process import PATIENCE, clean_env, eventually, free_port, kill, spawn
from .relay import Relay
from .sidecar import BINARY, ROOMY, Sidecar, Timings, assert_no_sanitizer_report

LEASE_VERBS = ("get", "list", "watch", "create", "update", "patch")
RBAC = "rbac.authorization.k8s.io"


class Sandbox(contextlib.ExitStack):
    """Its service account, `app`, starts with the least rights on Leases and no others."""

    lease_name = "demo"

    def __init__(self, cluster: Cluster, directory: Path, namespace: str = "") -> None:
        super().__init__()
        self.cluster = cluster
        self.directory = directory
        self.admin = cluster.admin
        self.namespace = namespace or f"test-{secrets.token_hex(4)}"
        self.core = f"/api/v1/namespaces/{self.namespace}"
        self.leases = f"/apis/coordination.k8s.io/v1/namespaces/{self.namespace}/leases"
        self.lease_path = f"{self.leases}/{self.lease_name}"
        self.sidecars: list[Sidecar] = []
        self.ledger = Ledger()
        self.callback(self.ledger.check)
        self.admin.post("/api/v1/namespaces", {"metadata": {"name": self.namespace}})
        self.credentials = self.account("app")
        self.allow("leases", LEASE_VERBS, group="coordination.k8s.io")

    def account(self, name: str) -> Credentials:
        """A new service account, with no rights."""
        self.admin.post(f"{self.core}/serviceaccounts", {"metadata": {"name": name}})
        return Credentials(self.cluster.url, self.cluster.ca.cert, self.token(name), self.namespace)

    def token(self, account: str = "app", pod: str = "") -> str:
        """A new token, bound to the Pod if one is named."""
        spec = {"boundObjectRef": {"apiVersion": "v1", "kind": "Pod", "name": pod}} if pod else {}
        reply = self.admin.post(f"{self.core}/serviceaccounts/{account}/token", {"spec": spec})
        return str(reply["status"]["token"])

    def user_name(self, account: str = "app") -> str:
        return f"system:serviceaccount:{self.namespace}:{account}"

    def allow(
        self, resource: str, verbs: Sequence[str], group: str = "", account: str = "app"
    ) -> None:
        """Grants rights in this namespace, and waits until they are in force."""
        metadata = {"name": f"{resource}-{secrets.token_hex(4)}"}
        base = f"/apis/{RBAC}/v1/namespaces/{self.namespace}"
        rule = {"apiGroups": [group], "resources": [resource], "verbs": list(verbs)}
        self.admin.post(f"{base}/roles", {"metadata": metadata, "rules": [rule]})
        binding = {
            "metadata": metadata,
            "roleRef": {"apiGroup": RBAC, "kind": "Role", **metadata},
            "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": self.namespace}],
        }
        self.admin.post(f"{base}/rolebindings", binding)
        action = {"namespace": self.namespace, "group": group, "resource": resource}
        spec = {"user": self.user_name(account), "resourceAttributes": {**action, "verb": verbs[0]}}
        reviews = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        eventually(
            lambda: self.admin.post(reviews, {"spec": spec})["status"]["allowed"],
            "the Role to take effect",
            interval=0.01,
        )

    def api_as(self, token: str) -> Api:
        return Api(replace(self.credentials, token=token))

    def lease(self) -> Json:
        return self.admin.get(self.lease_path)

    def holder(self) -> str:
        """The plain name in the record; empty if the Lease is free or missing."""
        lease = self.admin.find(self.lease_path) or {"spec": {}}
        return str(lease["spec"].get("holderIdentity", "").split("_lh-")[0])

    def write_lease(self, **spec: object) -> None:
        """Creates the Lease or changes its spec, as some other elector would."""
        if self.admin.find(self.lease_path):
            self.admin.patch(self.lease_path, {"spec": spec})
        else:
            self.admin.post(self.leases, {"metadata": {"name": self.lease_name}, "spec": spec})

    def wait_for_renewals(self, count: int = 1) -> None:
        seen: set[str] = set()

        def enough() -> bool:
            seen.add(self.lease()["spec"]["renewTime"])
            return len(seen) > count

        eventually(enough, "the Lease to be renewed", interval=0.15)

    def last_transition(self) -> Json:
        note: Json = json.loads(
            self.lease()["metadata"]["annotations"]["leasehold/last-transition"]
        )
        return note

    def annotate(self, key: str, value: str | None) -> None:
        self.admin.patch(self.lease_path, {"metadata": {"annotations": {key: value}}})

    def relay(self, host: str = "127.0.0.1") -> Relay:
        return self.enter_context(contextlib.closing(Relay(self.cluster, host)))

    def kubeconfig(self, via: Relay | None = None, credentials: Credentials | None = None) -> Path:
        credentials = credentials or self.credentials
        if via:
            credentials = replace(credentials, server=via.url)
        return credentials.write_kubeconfig(self.directory / f"{secrets.token_hex(4)}.kubeconfig")

    def sidecar(
        self,
        identity: str,
        *flags: str,
        timings: Timings = ROOMY,
        via: Relay | None = None,
        credentials: Credentials | None = None,
        env: Mapping[str, str] | None = None,
        start: bool = True,
    ) -> Sidecar:
        """A listening candidate for our Lease. A flag replaces the default of its name."""
        defaults = [
            f"--lease={self.lease_name}",
            f"--identity={identity}",
            f"--kubeconfig={self.kubeconfig(via, credentials)}",
            *timings.flags(),
        ]
        given = {flag.split("=")[0] for flag in flags}
        kept = [flag for flag in defaults if flag.split("=")[0] not in given]
        return self.bare_sidecar(identity, *kept, *flags, env=env, start=start)

    def leader(self, identity: str, *flags: str, **options: Any) -> Sidecar:
        """A sidecar that has become leader. Its app has not been told."""
        sidecar = self.sidecar(identity, *flags, **options)
        sidecar.wait_for(state="leader")
        return sidecar

    def follower(self, identity: str, *flags: str, **options: Any) -> Sidecar:
        """A sidecar that has seen somebody else lead."""
        sidecar = self.sidecar(identity, *flags, **options)
        sidecar.wait_until(lambda status: status["name"] and not status["leader"], "a holder")
        return sidecar

    def bare_sidecar(
        self, name: str, *flags: str, env: Mapping[str, str] | None = None, start: bool = True
    ) -> Sidecar:
        """`leasehold run` with just these flags (as --name=value), and a port if they have none."""
        listen = next((f.split("=", 1)[1] for f in flags if f.startswith("--listen=")), None)
        if listen is None:
            listen = f"127.0.0.1:{free_port()}"
            flags = (*flags, f"--listen={listen}")
        url = listen if listen.startswith("unix:") else f"http://{listen}"
        log = self.directory / f"sidecar-{len(self.sidecars)}.log"
        env = {"LEASEHOLD_ASSUME_NEW": "true", **(env or {})}  # each sandbox has a new namespace
        sidecar = Sidecar(name, url, ["run", *flags], clean_env(self.directory, env), log)
        self.sidecars.append(sidecar)
        self.callback(sidecar.close)
        if start:
            sidecar.start()
        return sidecar

    def app(self, sidecar: Sidecar, confirms: bool = True) -> App:
        """A model app, whose grants are checked for overlap when the sandbox closes."""
        return self.enter_context(contextlib.closing(App(sidecar, self.ledger, confirms)))

    def command(
        self, *args: str, env: Mapping[str, str] | None = None
    ) -> subprocess.CompletedProcess[str]:
        """Runs `leasehold ARGS` to its end."""
        result = subprocess.run(
            [BINARY, *args],
            env=clean_env(self.directory, env),
            cwd=self.directory,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert_no_sanitizer_report(result.stderr)
        return result

    def spawn(
        self, name: str, argv: Sequence[str | Path], env: Mapping[str, str] | None = None
    ) -> subprocess.Popen[bytes]:
        """Any other program. It writes to NAME.log here, and is killed when the sandbox closes."""
        log = self.directory / f"{name}.log"
        process = spawn(argv, clean_env(self.directory, env), log, cwd=self.directory)
        self.callback(kill, process)
        return process
