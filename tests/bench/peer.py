"""client-go's elector, as kube-scheduler runs it."""

import random
import re
import secrets
import time
from collections.abc import Iterator
from datetime import UTC, datetime

from harness import Relay, Sandbox, eventually

from .rig import DEFAULTS, Rig, Series, in_lanes


class Peer:
    """A campaigning kube-scheduler."""

    def __init__(self, box: Sandbox, via: Relay | None = None) -> None:
        name = f"peer-{secrets.token_hex(4)}"
        kubeconfig = box.kubeconfig(via, box.admin.credentials)
        self.log = box.directory / f"{name}.log"
        flags = [
            f"--kubeconfig={kubeconfig}",
            "--kube-api-content-type=application/json",
            "--secure-port=0",
            f"--leader-elect-resource-name={box.lease_name}",
            f"--leader-elect-resource-namespace={box.namespace}",
            *(flag.replace("--", "--leader-elect-") for flag in DEFAULTS.flags()),
        ]
        self.process = box.spawn(name, ["kube-scheduler", *flags], {"TZ": "UTC"})
        self._logged("attempting to acquire leader lease")

    def _logged(self, message: str) -> float:
        pattern = re.compile(rf"^I(\d{{4}} [\d:.]+) .*{message}", re.MULTILINE | re.IGNORECASE)
        found = eventually(lambda: pattern.search(self.log.read_text()), message, 90, 0.2)
        stamp = datetime.strptime(f"{datetime.now(UTC).year}{found[1]}", "%Y%m%d %H:%M:%S.%f")
        return stamp.replace(tzinfo=UTC).timestamp()

    def leads_at(self) -> float:
        """By its own log, which it writes just before it starts its work."""
        return self._logged("successfully acquired lease")


def expiry(box: Sandbox) -> float:
    """When the record runs out, by the wall clock that all candidates here share."""
    spec = box.lease()["spec"]
    return datetime.fromisoformat(spec["renewTime"]).timestamp() + int(spec["leaseDurationSeconds"])


def random_phase() -> None:
    """Real faults don't keep step with anybody's retries."""
    time.sleep(random.uniform(0.5, 0.5 + 2 * DEFAULTS.retry))


def successions(rig: Rig, box: Sandbox, rounds: int) -> Iterator[tuple[Peer, Peer]]:
    """Each leader, for the caller to end, and the one that waits behind it."""
    leader = Peer(box)
    leader.leads_at()
    for _ in range(rig.scaled(rounds)):
        successor = Peer(box)
        random_phase()
        yield leader, successor
        leader = successor


def peer_handover(rig: Rig) -> Series:
    def lane() -> list[float]:
        gaps = []
        with rig.box() as box:
            for leader, successor in successions(rig, box, 20):
                stopped = time.time()
                leader.process.terminate()
                gaps.append(1000 * (successor.leads_at() - stopped))
        return gaps

    return {"peer handover": in_lanes(2, lane)}


def peer_takeover(rig: Rig) -> Series:
    past_expiry = []

    def lane() -> list[float]:
        gaps = []
        with rig.box() as box:
            for leader, successor in successions(rig, box, 5):
                killed = time.time()
                leader.process.kill()
                time.sleep(1)
                expires, leads = expiry(box), successor.leads_at()
                gaps.append(1000 * (leads - killed))
                past_expiry.append(1000 * (leads - expires))
                rig.progress(f"client-go took over after {leads - killed:.1f} s")
        return gaps

    return {"peer killed": in_lanes(3, lane), "peer past expiry": past_expiry}
