"""The longest outage of the API server that a term survives, for each of the runbook's timings."""

import contextlib
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import product

from harness import Timings
from harness.balancer import Balancer

from .rig import DEFAULTS, Rig, Series

TIMINGS = [Timings(8, 6, 1), DEFAULTS, Timings(90, 75, 5)]
KINDS = ["refused", "silent"]
SPARE_SECONDS = [0.25, 0.5, 1, 1.5, 2]  # from the outage's end to the term's


def series_name(timings: Timings, kind: str) -> str:
    return f"survived {timings.duration} {kind}"


def survives(rig: Rig, timings: Timings, kind: str, seconds: float) -> bool:
    with rig.box() as box, contextlib.closing(Balancer([rig.cluster.port])) as balancer:
        credentials = replace(box.credentials, server=f"https://127.0.0.1:{balancer.port}")
        leader = box.leader("a", timings=timings, credentials=credentials)
        status = leader.status()
        # The worst moment is just before a renewal.
        next_renewal = status.grant_end - timings.deadline + timings.retry
        time.sleep(max(next_renewal - 0.05 - time.monotonic(), 0))
        began = time.monotonic()
        if kind == "refused":
            balancer.refuse()
        else:
            balancer.cut()
        time.sleep(began + seconds - time.monotonic())
        balancer.stall_connections()
        balancer.heal()
        time.sleep(max(SPARE_SECONDS) + 1)
        return bool(leader.status()["token"] == status["token"])


def measure(rig: Rig) -> Series:
    """For each, the longest outage that was survived, along with all shorter ones."""
    trials = [
        (timings, kind, timings.deadline - timings.retry - spare)
        for timings, kind, spare in product(TIMINGS, KINDS, reversed(SPARE_SECONDS))
    ]

    def run(number: int) -> bool:
        time.sleep(0.3 * number)
        return survives(rig, *trials[number])

    with ThreadPoolExecutor(len(trials)) as pool:
        results = list(pool.map(run, range(len(trials))))
    series: Series = {}
    lost = set()
    for (timings, kind, seconds), survived in zip(trials, results, strict=True):
        name = series_name(timings, kind)
        if not survived:
            lost.add(name)
        series[name] = series.get(name, [0]) if name in lost else [seconds]
    return series
