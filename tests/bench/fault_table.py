"""Takes leasehold and client-go through each fault together, on a control plane of their own."""

import contextlib
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from fnmatch import fnmatch
from pathlib import Path
from unittest import SkipTest

from harness import ROOT, ControlPlane, Sandbox, eventually

from .elections import ClientGo, Outcome, Sidecars, Streaming, UnderExec
from .faults import FAULTS, Fault, Stage
from .rig import DEFAULTS, Rig, Series

SIDES = (Sidecars.prefix, ClientGo.prefix)
WINDOW = 60  # seconds from a fault's start in which its effects count
MOST_ELECTIONS_AT_ONCE = 70  # on each side; more would make the load a fault of its own


class Trial:
    """One round of one row."""

    def __init__(self, rig: Rig, fault: Fault, stage: Stage, electors: Path) -> None:
        self.rig = rig
        self.fault = fault
        self.strike = fault.prepare(stage)
        shared = (stage.box, stage.route, rig.scaled(fault.elections))
        ours = UnderExec if fault.under_exec else Streaming
        self.sides = [ClientGo(*shared, electors), ours(*shared)]

    def _start(self) -> None:
        for side in self.sides:
            side.start()

    def warm_up(self) -> None:
        if not self.fault.cold_start:
            self._start()
            for side in self.sides:
                eventually(side.all_led, f"{side.prefix} to lead in {self.fault.name}", 60, 0.5)
            time.sleep(2 * DEFAULTS.retry)

    def run(self) -> Series:
        start = time.time()
        self.strike()
        if self.fault.cold_start:
            self._start()
        # However long the fault took, a term that it has doomed must have time to end.
        time.sleep(max(start + WINDOW - time.time(), DEFAULTS.duration))
        end = time.time()
        series: Series = {}
        for side in self.sides:
            outcomes = {lease: Outcome.of(side.terms(lease), start, end) for lease in side.leases}
            for outcome in outcomes.values():
                for name, value in asdict(outcome).items():
                    series.setdefault(f"{self.fault.name} {side.prefix} {name}", []).append(value)
            lost = [lease for lease, outcome in outcomes.items() if not outcome.kept]
            self.rig.progress(f"{self.fault.name}: {side.prefix} lost {' '.join(lost) or 'none'}")
        return series


def waves(rig: Rig) -> Iterator[list[Fault]]:
    """The chosen rows, in groups that run side by side."""
    chosen = [f for f in FAULTS if any(fnmatch(f.name, pattern) for pattern in rig.fault_rows)]
    wave: list[Fault] = []
    for fault in (fault for fault in chosen if not fault.alone):
        if sum(rig.scaled(x.elections) for x in (*wave, fault)) > MOST_ELECTIONS_AT_ONCE:
            yield wave
            wave = []
        wave.append(fault)
    if wave:
        yield wave
    for fault in (fault for fault in chosen if fault.alone):
        yield from [[fault]] * rig.scaled(fault.rounds)


def run_wave(
    rig: Rig, plane: ControlPlane, electors: Path, wave: list[Fault], directory: Path
) -> list[Series]:
    with contextlib.ExitStack() as stack:
        trials = []
        for fault in wave:
            (directory / fault.name).mkdir(parents=True)
            box = stack.enter_context(Sandbox(plane.cluster, directory / fault.name))
            box.allow("events", ["create"])
            try:
                trials.append(Trial(rig, fault, Stage(plane, box), electors))
            except SkipTest as reason:
                rig.progress(f"{fault.name} is left out: {reason}")
        pool = ThreadPoolExecutor(len(wave))  # not `with`, which would keep Ctrl-C waiting
        list(pool.map(Trial.warm_up, trials))
        rig.progress(f"faults begin: {', '.join(trial.fault.name for trial in trials)}")
        return list(pool.map(Trial.run, trials))


def measure(rig: Rig) -> Series:
    electors = rig.build_go(ROOT / "tests/bench/electors")
    plane = ControlPlane(rig.directory / "faults/cluster", api_servers=2, etcd_members=3)
    results: Series = {}
    with plane:
        for number, wave in enumerate(waves(rig)):
            for series in run_wave(rig, plane, electors, wave, rig.directory / f"faults/{number}"):
                for name, samples in series.items():
                    results.setdefault(name, []).extend(samples)
    return results
