"""A real etcd and kube-apiserver on loopback. No root, no kubelet, no controllers."""

import http.client
import re
import secrets
import subprocess
from pathlib import Path

from . import pki
from .api import Api, ApiError, Credentials
from .process import clean_env, eventually, free_port, kill, spawn

INJECTION_KIND = "MutatingAdmissionPolicy"
_INJECTION_API = "admissionregistration.k8s.io/v1beta1"


def _injection_flags() -> list[str]:
    """An API server refuses to start with a feature gate that it doesn't know."""
    usage = subprocess.check_output(["kube-apiserver", "--help"], text=True)
    if not re.search(rf"\b{INJECTION_KIND}=true\|false \(BETA", usage):
        return []
    return [f"--feature-gates={INJECTION_KIND}=true", f"--runtime-config={_INJECTION_API}=true"]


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
    """Owns the processes behind a Cluster: `with ControlPlane(directory) as cluster`."""

    def __init__(self, directory: Path) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        ca = pki.issue(directory / "ca")
        pki.issue(directory / "serving", ca, names=pki.LOOPBACK_NAMES)
        pki.issue(directory / "accounts")
        (directory / "tokens.csv").write_text(f"{secrets.token_hex()},admin,1,system:masters\n")
        (directory / "port").write_text(str(free_port()))
        self.cluster = Cluster(directory)
        self.cluster.admin.credentials.write_kubeconfig(self.cluster.kubeconfig)
        self._etcd_url = f"http://127.0.0.1:{free_port()}"
        self._processes: dict[str, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> Cluster:
        try:
            self._start_etcd()
            self.start_api_server()
        except BaseException:
            self.__exit__()
            raise
        return self.cluster

    def __exit__(self, *_: object) -> None:
        while self._processes:
            kill(self._processes.popitem()[1])

    def _start(self, program: str, *flags: str) -> None:
        home = self.cluster.directory
        log = home / f"{program}.log"
        env = clean_env(home, {"ETCD_UNSUPPORTED_ARCH": "arm64"})  # or etcd 3.4 won't start on Arm
        self._processes[program] = spawn([program, *flags], env, log, cwd=home)

    def _start_etcd(self) -> None:
        self._start(
            "etcd",
            "--data-dir=etcd",
            "--unsafe-no-fsync",  # a busy disk would otherwise stall renewals
            f"--listen-peer-urls=http://127.0.0.1:{free_port()}",
            f"--listen-client-urls={self._etcd_url}",
            f"--advertise-client-urls={self._etcd_url}",
        )

    def start_api_server(self) -> None:
        self._start(
            "kube-apiserver",
            f"--etcd-servers={self._etcd_url}",
            "--bind-address=127.0.0.1",
            f"--secure-port={self.cluster.port}",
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
        eventually(self._ready, "the API server", timeout=120, interval=0.2)

    def kill_api_server(self) -> None:
        kill(self._processes.pop("kube-apiserver"))

    def _ready(self) -> bool:
        for program, process in self._processes.items():
            if process.poll() is not None:
                log = (self.cluster.directory / f"{program}.log").read_text()
                raise RuntimeError(f"{program} exited:\n{log[-2000:]}")
        try:
            return self.cluster.admin.request("GET", "/readyz") == b"ok"
        except (OSError, ApiError, http.client.HTTPException):
            return False
