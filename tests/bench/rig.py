"""What every section of the benchmark works with."""

import contextlib
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from harness import ROOT, Cluster, Sandbox, Sidecar, Timings, clean_env

DEFAULTS = Timings(20, 15, 2)
BARE_HANDLER = Path(os.environ.get("BENCH_BARE_HANDLER", ROOT / "build/tests/bench/bare-handler"))

Series = dict[str, list[float]]


def median(samples: list[float]) -> float:
    return statistics.median(samples)


def p99(samples: list[float]) -> float:
    """By nearest rank, so the largest of fewer than 100."""
    return sorted(samples)[math.ceil(0.99 * len(samples)) - 1]


def in_lanes(count: int, lane: Callable[[], list[float]]) -> list[float]:
    """Takes samples that mostly wait side by side."""

    def staggered(number: int) -> list[float]:
        time.sleep(1.3 * number)
        return lane()

    with ThreadPoolExecutor(count) as pool:
        return [sample for samples in pool.map(staggered, range(count)) for sample in samples]


@dataclass
class Rig:
    cluster: Cluster
    directory: Path
    scale: float  # of the numbers of rounds and the lengths of runs
    fault_rows: list[str]  # patterns

    def __post_init__(self) -> None:
        self.began = time.monotonic()
        self._building = threading.Lock()
        self.probe_binary = self.build_go(ROOT / "tests/bench/probe")

    def build_go(self, source: Path) -> Path:
        binary = self.directory / source.name
        with self._building:
            if not binary.exists():
                subprocess.run(["go", "build", "-o", binary, "."], cwd=source, check=True)
        return binary

    def scaled(self, full: int) -> int:
        return max(1, round(full * self.scale))

    def progress(self, text: str) -> None:
        sys.stderr.write(f"[{time.monotonic() - self.began:4.0f} s] {text}\n")

    @contextlib.contextmanager
    def box(self, cluster: Cluster | None = None) -> Iterator[Sandbox]:
        with Sandbox(cluster or self.cluster, Path(tempfile.mkdtemp(dir=self.directory))) as box:
            box.allow("events", ["create"])  # they are on by default, so they count
            yield box

    def probe(self, mode: str, **orders: object) -> Series:
        argv = [str(self.probe_binary), mode, json.dumps(orders, default=str)]
        series: Series = json.loads(subprocess.check_output(argv, env=clean_env(self.directory)))
        return series


def manual(box: Sandbox, name: str, *flags: str) -> Sidecar:
    return box.sidecar(name, "--campaign=manual", *flags, timings=DEFAULTS)
