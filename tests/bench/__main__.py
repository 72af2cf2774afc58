"""Measures leasehold beside client-go on a real API server, and prints Markdown tables."""

import argparse
import fnmatch
import os
import resource
import shutil
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import ROOT, ControlPlane

from . import (
    clients,
    fault_table,
    footprint,
    handovers,
    operating,
    outages,
    peer,
    picture,
    reconciles,
    report,
    ride_out,
    serving,
    two_leaders,
)
from .faults import FAULTS
from .rig import Rig, Series

Section = Callable[[Rig], Series]

# Each of these has the machine to itself.
BUSY: dict[str, Section] = {
    "handover": handovers.handover,
    "distant": handovers.distant,
    "crowd": handovers.crowd,
    "large-lease": handovers.large_lease,
    "killed-app": handovers.killed_app,
    "clients": clients.measure,
    "first-reconcile": reconciles.first_reconcile,
    "memory": footprint.memory,
    "fence": serving.fence,
    "routes": serving.routes,
    "wake": serving.wake,
    "startup": serving.startup,
    "commands": serving.commands,
    "go-gate": serving.go_gate,
    "churn": footprint.churn,
    "admission-fence": handovers.admission_fence,
    "operating": operating.measure,
    "two-leaders": two_leaders.measure,
    "faults": fault_table.measure,
}
# These mostly wait, and run side by side.
WAITING: dict[str, Section] = {
    "peer-handover": peer.peer_handover,
    "peer-takeover": peer.peer_takeover,
    "lost-node": handovers.lost_node,
    "idle": footprint.idle,
}
# These start API servers or many sidecars, which would disturb those, so they follow them.
LAST: dict[str, Section] = {"outages": outages.measure, "ride-out": ride_out.measure}
# This measures nothing until those and the last are over, so it waits beside them all.
LONG: dict[str, Section] = {"ten-idle-minutes": handovers.distant_after_idling}
SECTIONS = BUSY | WAITING | LAST | LONG
ON_REQUEST = ["churn", "faults", "outages", "ride-out", "ten-idle-minutes"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument(
        "sections",
        nargs="*",
        metavar="SECTION",
        help=f"'all', or any of: {', '.join(SECTIONS)}. Only by name: {', '.join(ON_REQUEST)}",
    )
    parser.add_argument("--quick", action="store_true", help="a tenth of the rounds, and no chart")
    parser.add_argument(
        "--chart",
        type=Path,
        default=ROOT / "docs/handover.svg",
        help="where the chart goes if its sections have run (default: docs/handover.svg)",
    )
    rows = [fault.name for fault in FAULTS]
    parser.add_argument(
        "--rows",
        nargs="+",
        default=["*"],
        metavar="PATTERN",
        help=f"only these rows of faults, such as 'delay-*'. There are: {', '.join(rows)}",
    )
    parser.add_argument("--logs", type=Path, help="a directory to copy every process's log into")
    arguments = parser.parse_args()
    for pattern in arguments.rows:
        if not fnmatch.filter(rows, pattern):
            parser.error(f"no row matches {pattern!r}; there are: {', '.join(rows)}")
    if unknown := set(arguments.sections) - {"all", *SECTIONS}:
        parser.error(f"no section {min(unknown)!r}; there are: {', '.join(SECTIONS)}")
    if "all" in arguments.sections:
        arguments.sections = list(SECTIONS)
    arguments.sections = arguments.sections or [x for x in SECTIONS if x not in ON_REQUEST]
    return arguments


def measure(rig: Rig, names: list[str]) -> Series:
    results: Series = {}
    finished = []

    def run(name: str) -> None:
        rig.progress(f"{name} ...")
        results.update(SECTIONS[name](rig))
        finished.append(name)
        rig.progress(f"{name} done ({len(finished)} of {len(set(names))})")

    def chosen(sections: dict[str, Section]) -> list[str]:
        return [name for name in sections if name in names]

    for name in chosen(BUSY):
        run(name)
    pool = ThreadPoolExecutor(len(SECTIONS))  # not `with`, which would keep Ctrl-C waiting
    long = pool.map(run, chosen(LONG))
    list(pool.map(run, chosen(WAITING)))
    list(pool.map(run, chosen(LAST)))
    list(long)
    return results


def copy_logs(source: Path, target: Path) -> None:
    for log in source.rglob("*.log"):
        copy = target / log.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(log, copy)


def main() -> None:
    arguments = parse_arguments()
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with (
        tempfile.TemporaryDirectory(prefix="leasehold-", ignore_cleanup_errors=True) as directory,
        ControlPlane(Path(directory, "cluster")) as cluster,
    ):
        rig = Rig(cluster, Path(directory), 0.1 if arguments.quick else 1, arguments.rows)
        try:
            results = measure(rig, arguments.sections)
        finally:
            if arguments.logs:
                copy_logs(rig.directory, arguments.logs)
    if arguments.quick:
        print("A quick run: counts and waits are a tenth of what the rows say.\n")
    print(report.markdown(results), end="")
    if picture.can_draw(results) and not arguments.quick:
        arguments.chart.write_text(picture.svg(results))
        rig.progress(f"drew {arguments.chart}")


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        os._exit(130)  # without waiting for the sections' threads; their processes die with us
