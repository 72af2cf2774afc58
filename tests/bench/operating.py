"""The operator's commands, on a small election and a large one, and among many Leases."""

from concurrent.futures import ThreadPoolExecutor

from harness import BINARY, ControlPlane, Sandbox
from harness.api import Json
from harness.operating import roster_path, wait_for_entries

from .rig import DEFAULTS, Rig, Series

LEASES = 5000
CROWD = 50


def time_command(rig: Rig, box: Sandbox, *args: str, before: str = "") -> list[float]:
    kubeconfig = box.kubeconfig(credentials=box.admin.credentials)
    flags = [f"--kubeconfig={kubeconfig}", f"--namespace={box.namespace}"]
    first = [BINARY, before, box.lease_name, *flags] if before else None
    argv = [BINARY, *args, *flags]
    return rig.probe("command", argv=argv, before=first, rounds=rig.scaled(10))["time"]


def election_of(rig: Rig, box: Sandbox, size: int) -> Series:
    names = [f"pod-{number}" for number in range(size)]
    for name in names:
        box.sidecar(name, timings=DEFAULTS)
    wait_for_entries(box, *names)
    return {
        f"{command} {size}": time_command(rig, box, command, box.lease_name, before=before)
        for command, before in (("describe", ""), ("handover", ""), ("pause", "resume"))
    }


def multiply(box: Sandbox, model: Json, count: int) -> None:
    def create(number: int) -> None:
        metadata = {key: model["metadata"].get(key, {}) for key in ("labels", "annotations")}
        metadata["name"] = model["metadata"]["name"].replace(box.lease_name, f"copy-{number}")
        box.admin.post(box.leases, {**model, "metadata": metadata})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(create, range(count)))


def measure(rig: Rig) -> Series:
    with rig.box() as box:
        series = election_of(rig, box, CROWD)
    # So many Leases would slow every later section down.
    with ControlPlane(rig.directory / "operating") as cluster, rig.box(cluster) as box:
        series |= election_of(rig, box, 3)
        series["list few"] = time_command(rig, box, "list", "-A")
        for model in (box.lease(), box.admin.get(roster_path(box))):
            multiply(box, model, rig.scaled(LEASES))
        series["list many"] = time_command(rig, box, "list", "-A")
    return {f"operator {name}": samples for name, samples in series.items()}
