"""A service account's files, laid out and replaced as the kubelet does it."""

import tempfile
from pathlib import Path

from .relay import Relay
from .sandbox import Sandbox
from .sidecar import ROOMY, Sidecar, Timings


class AccountDir:
    def __init__(self, box: Sandbox) -> None:
        self._box = box
        self.path = Path(tempfile.mkdtemp(dir=box.directory))
        self._files = {
            "token": box.credentials.token,
            "ca.crt": box.credentials.ca.read_text(),
            "namespace": box.namespace,
        }
        self.swap({})
        for name in self._files:
            (self.path / name).symlink_to(f"..data/{name}")

    def swap(self, changes: dict[str, str]) -> None:
        self._files.update(changes)
        version = Path(tempfile.mkdtemp(prefix="..", dir=self.path))
        for name, text in self._files.items():
            (version / name).write_text(text)
        (self.path / "..new").symlink_to(version.name)
        (self.path / "..new").replace(self.path / "..data")

    def sidecar(
        self,
        identity: str,
        *flags: str,
        via: Relay | None = None,
        timings: Timings = ROOMY,
        env: dict[str, str] | None = None,
    ) -> Sidecar:
        """A candidate with in-cluster credentials, and no kubeconfig unless a flag names one."""
        service = {
            "KUBERNETES_SERVICE_HOST": via.host if via else "127.0.0.1",
            "KUBERNETES_SERVICE_PORT": str(via.port if via else self._box.cluster.port),
            "POD_NAME": identity,
        }
        return self._box.bare_sidecar(
            identity,
            f"--lease={self._box.lease_name}",
            f"--service-account-dir={self.path}",
            *timings.flags(),
            *flags,
            env={**service, **(env or {})},
        )
