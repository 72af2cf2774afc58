"""The example operator, on the sidecar and on controller-runtime's own election."""

import json
import secrets
from datetime import datetime
from pathlib import Path

from harness import ROOT, Sandbox, Sidecar, eventually

from .handovers import pair
from .peer import random_phase
from .rig import Rig, Series


class Operator:
    """It reconciles one ConfigMap every millisecond while it leads."""

    def __init__(self, box: Sandbox, binary: Path, sidecar: Sidecar | None) -> None:
        name = f"operator-{secrets.token_hex(4)}"
        self.log = box.directory / f"{name}.log"
        flags = [
            f"--kubeconfig={box.kubeconfig(credentials=box.admin.credentials)}",
            f"--name={name}",
            "--resync=1ms",
            f"--namespace={box.namespace}",
            f"--leader-election-namespace={box.namespace}",
            f"--leader-election-id={box.lease_name}",
        ]
        env = {"LEASEHOLD_URL": sidecar.url} if sidecar else {}
        self.process = box.spawn(name, [binary, *flags], env)

    def reconciles(self) -> list[float]:
        """When each one began. Waits for the first."""

        def logged() -> list[float]:
            lines = self.log.read_text().split("\n")[:-1]
            entries = (json.loads(line) for line in lines if '"msg":"reconciling"' in line)
            return [datetime.fromisoformat(entry["time"]).timestamp() for entry in entries]

        return eventually(logged, "a reconcile")


def time_successions(rig: Rig, binary: Path, with_sidecars: bool) -> list[float]:
    with rig.box() as box:
        box.admin.post(f"{box.core}/configmaps", {"metadata": {"name": "reconciled"}})
        sidecars: list[Sidecar | None] = [*pair(box)] if with_sidecars else [None, None]
        leader, gaps = Operator(box, binary, sidecars[0]), []
        leader.reconciles()
        for number in range(1, rig.scaled(20) + 1):
            successor = Operator(box, binary, sidecars[number % 2])
            random_phase()
            leader.process.terminate()
            assert leader.process.wait() == 0
            gaps.append(1000 * (successor.reconciles()[0] - leader.reconciles()[-1]))
            leader = successor
        return gaps


def first_reconcile(rig: Rig) -> Series:
    binary = rig.build_go(ROOT / "clients/go/examples/operator")
    return {
        "reconcile": time_successions(rig, binary, with_sidecars=True),
        "peer reconcile": time_successions(rig, binary, with_sidecars=False),
    }
