"""Faults under which two pods might both be told that they lead."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import product

from harness import Client, Relay, Sandbox, eventually

from .fault_table import SIDES
from .peer import random_phase
from .peer_sidecar import PeerSidecar, says_yes
from .rig import DEFAULTS, Rig, Series

CASES = {
    "cut": "The leader's packets vanish.",
    "deleted": "The Lease is deleted.",
    "twins": "Two pods have the same identity.",
}
RUNS = 10
WATCHED_SECONDS = 40
POLL_SECONDS = 0.25


def overlap(rig: Rig, side: str, case: str) -> float:
    def start(box: Sandbox, identity: str, via: Relay) -> Client:
        if side == "leasehold":
            return box.sidecar(identity, timings=DEFAULTS, via=via)
        return PeerSidecar(rig, box, identity, via)

    with rig.box() as box:
        relay = box.relay()
        first = start(box, "a", relay)
        eventually(lambda: says_yes(first), "the first leader")
        random_phase()
        second = start(box, "a" if case == "twins" else "b", box.relay())
        random_phase()
        strikes: dict[str, Callable[[], object]] = {
            "cut": relay.cut,
            "deleted": lambda: box.admin.delete(box.lease_path),
            "twins": lambda: None,
        }
        strikes[case]()
        both, last = 0.0, time.monotonic()
        end = last + WATCHED_SECONDS
        while last < end:
            time.sleep(POLL_SECONDS)
            # In this order, a handover between the two questions can't pass for an overlap.
            overlaps, now = says_yes(second) and says_yes(first), time.monotonic()
            both, last = both + overlaps * (now - last), now
        return both


def measure(rig: Rig) -> Series:
    trials = list(product(range(rig.scaled(RUNS)), SIDES, CASES))

    def run(number: int) -> float:
        time.sleep(0.15 * number)
        return overlap(rig, *trials[number][1:])

    series: Series = {}
    with ThreadPoolExecutor(len(trials)) as pool:
        for (_, side, case), seconds in zip(trials, pool.map(run, range(len(trials))), strict=True):
            series.setdefault(f"two leaders {case} {side}", []).append(seconds)
    return series
