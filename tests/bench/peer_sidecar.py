"""A small sidecar on client-go, to compare memory, CPU and HTTP with."""

import contextlib
import secrets

from harness import ROOT, Client, Relay, Sandbox, eventually, free_port

from .rig import DEFAULTS, Rig


def answers(server: Client) -> bool:
    with contextlib.suppress(OSError):
        return bool(server.get("/fence"))
    return False


def says_yes(server: Client) -> bool:
    return server.get("/fence").status == 200


class PeerSidecar(Client):
    def __init__(self, rig: Rig, box: Sandbox, identity: str, via: Relay | None = None) -> None:
        address = f"127.0.0.1:{free_port()}"
        super().__init__(f"http://{address}")
        flags = [
            f"--kubeconfig={box.kubeconfig(via)}",
            f"--namespace={box.namespace}",
            f"--lease={box.lease_name}",
            f"--identity={identity}",
            f"--listen={address}",
            *DEFAULTS.flags(),
        ]
        binary = rig.build_go(ROOT / "tests/bench/electors/sidecar")
        self.process = box.spawn(f"peer-{secrets.token_hex(4)}", [binary, *flags])
        eventually(lambda: answers(self), "client-go's sidecar to listen")

    def leading(self) -> "PeerSidecar":
        eventually(lambda: says_yes(self), "client-go's sidecar to lead")
        return self
