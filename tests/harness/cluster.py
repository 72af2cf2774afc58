"""A real etcd and kube-apiserver on loopback. No root, no kubelet, no controllers."""

import contextlib
import http.client
import re
import secrets
import subprocess
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from . import pki
from .api import Api, ApiError, Credentials
from .process import PATIENCE, clean_env, eventually, free_port, kill, spawn

SERVER_NAME = "api.test"  # in the certificate, for those who bring their own hosts file
INJECTION_KIND = "MutatingAdmissionPolicy"
_INJECTION_API = "admissionregistration.k8s.io/v1beta1"


def _injection_flags() -> list[str]:
    """An API server refuses to start with a feature gate that it doesn't know."""
    usage = subprocess.check_output(["kube-apiserver", "--help"], text=True)
    if not re.search(rf"\b{INJECTION_KIND}=true\|false \(BETA", usage):
        return []
    return [f"--feature-gates={INJECTION_KIND}=true", f"--runtime-config={_INJECTION_API}=true"]


def _etcd_url(port: int) -> str:
    return f"http://127.0.0.1:{port}"


class Cluster:
    """A running control plane, known by its directory. Any process may use it."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.port = int((directory / "port").read_text())
        self.url = f"https://127.0.0.1:{self.port}"
        self.ca = pki.KeyPair.at(directory / "ca")  # also signs client certificates
        self.serving = pki.KeyPair.at(directory / "serving")
        token = (directory / "tokens.csv").read_text().split(",")[0]
        self.admin = Api(Credentials(self.url, self.ca.cert, token))
        self.kubeconfig = directory / "admin.kubeconfig"

    def serves_injection(self) -> bool:
        served = self.admin.find(f"/apis/{_INJECTION_API}") or {"resources": []}
        return any(resource["kind"] == INJECTION_KIND for resource in served["resources"])


class ControlPlane:
    """Owns the processes behind a Cluster: `with ControlPlane(directory) as cluster`.

    API servers and etcd members are known by their ports. The Cluster uses the first API server.
    """

    def __init__(self, directory: Path, api_servers: int = 1, etcd_members: int = 1) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        ca = pki.issue(directory / "ca")
        pki.issue(directory / "serving", ca, names=f"{pki.LOOPBACK_NAMES},DNS:{SERVER_NAME}")
        pki.issue(directory / "accounts")
        (directory / "tokens.csv").write_text(f"{secrets.token_hex()},admin,1,system:masters\n")
        self.api_ports = [free_port() for _ in range(api_servers)]
        self.etcd_ports = [free_port() for _ in range(etcd_members)]
        (directory / "port").write_text(str(self.api_ports[0]))
        self.cluster = Cluster(directory)
        self.cluster.admin.credentials.write_kubeconfig(self.cluster.kubeconfig)
        self._processes: dict[int, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> Cluster:
        try:
            self._start_etcd()
            for port in self.api_ports:
                self.start_api_server(port)
        except BaseException:
            self.__exit__()
            raise
        return self.cluster

    def __exit__(self, *_: object) -> None:
        while self._processes:
            kill(self._processes.popitem()[1])

    def _log(self, port: int) -> Path:
        return self.cluster.directory / f"{port}.log"

    def _start(self, port: int, *argv: str) -> None:
        home = self.cluster.directory
        env = clean_env(home, {"ETCD_UNSUPPORTED_ARCH": "arm64"})  # or etcd 3.4 won't start on Arm
        self._processes[port] = spawn(argv, env, self._log(port), cwd=home)

    def _start_etcd(self) -> None:
        peers = {port: _etcd_url(free_port()) for port in self.etcd_ports}
        members = ",".join(f"etcd-{port}={url}" for port, url in peers.items())
        for port, peer_url in peers.items():
            self._start(
                port,
                "etcd",
                f"--name=etcd-{port}",
                "--unsafe-no-fsync",  # a busy disk would otherwise stall renewals
                f"--initial-cluster={members}",
                f"--listen-peer-urls={peer_url}",
                f"--initial-advertise-peer-urls={peer_url}",
                f"--listen-client-urls={_etcd_url(port)}",
                f"--advertise-client-urls={_etcd_url(port)}",
            )

    def etcd_leader(self) -> subprocess.Popen[bytes]:
        def leads(port: int) -> bool:
            with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, PATIENCE)) as to:
                to.request("GET", "/metrics")
                return b"\netcd_server_is_leader 1\n" in to.getresponse().read()

        leader = eventually(lambda: next(filter(leads, self.etcd_ports), None), "an etcd leader")
        return self._processes[leader]

    def start_api_server(self, port: int = 0, etcd_ports: Sequence[int] = ()) -> None:
        """By default the first, on all members of etcd."""
        port = port or self.cluster.port
        self._start(
            port,
            "kube-apiserver",
            f"--etcd-servers={','.join(map(_etcd_url, etcd_ports or self.etcd_ports))}",
            "--bind-address=127.0.0.1",
            f"--secure-port={port}",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.96.0.0/24",
            "--authorization-mode=RBAC",
            "--allow-privileged",
            "--token-auth-file=tokens.csv",
            "--client-ca-file=ca.crt",
            "--tls-cert-file=serving.crt",
            "--tls-private-key-file=serving.key",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-account-key-file=accounts.crt",
            "--service-account-signing-key-file=accounts.key",
            *_injection_flags(),
        )
        admin = self.cluster.admin  # asking through it also replaces its dead connection
        if port != self.cluster.port:
            admin = Api(replace(admin.credentials, server=f"https://127.0.0.1:{port}"))
        eventually(lambda: self._ready(admin), "the API server", timeout=120, interval=0.2)

    def kill_api_server(self, port: int = 0, grace: float = 0) -> None:
        """With a grace, in seconds, it gets SIGTERM first."""
        process = self._processes.pop(port or self.cluster.port)
        if grace:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(grace)
        kill(process)

    def _ready(self, admin: Api) -> bool:
        for port, process in self._processes.items():
            if process.poll() is not None:
                raise RuntimeError(
                    f"{process.args!r} exited:\n{self._log(port).read_text()[-2000:]}"
                )
        try:
            return admin.request("GET", "/readyz") == b"ok"
        except (OSError, ApiError, http.client.HTTPException):
            return False
