"""The results as Markdown tables. A row whose section didn't run is left out."""

import os
import platform
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from .handovers import ONE_WAY_DELAY
from .rig import Series, median, p99
from .serving import ROUTES, WAYS

Row = Sequence[str]


def number(value: float) -> str:
    """Three significant digits, and never an exponent."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if abs(rounded) >= 100 else f"{rounded:f}".rstrip("0").rstrip(".")


def duration(ms: float) -> str:
    return f"{number(ms / 1000)} s" if ms >= 1000 else f"{number(ms)} ms"


def spread(samples: list[float]) -> str:
    tail = "p99" if len(samples) >= 100 else "max"
    return f"{duration(median(samples))} ({tail} {duration(p99(samples))}, n={len(samples)})"


def target(text: str, met: bool) -> str:
    return f"{text}: {'met' if met else '**missed**'}"


def table(title: str, header: Row, rows: Iterable[Row]) -> str:
    if not (body := list(rows)):
        return ""
    lines = [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body)]
    return "\n".join([f"### {title}", "", *lines, "", ""])


def times(results: Series) -> Iterator[Row]:
    def row(
        label: str, ours: str, base: str, base_name: str, goal: str, met: Callable[[float], bool]
    ) -> Iterator[Row]:
        """`met` is given our median."""
        if ours not in results:
            return
        mine, beside = median(results[ours]), ""
        if base in results:
            ratio = mine / median(results[base])
            factor = f"{number(1 / ratio)}x faster" if ratio < 0.5 else f"{number(ratio)}x"
            beside = f"{base_name}: {spread(results[base])}; {factor}"
        yield [label, spread(results[ours]), beside, target(goal, met(mine)) if goal else ""]

    def within(factor: float, base: str) -> Callable[[float], bool]:
        return lambda mine: mine <= factor * median(results[base])

    def under(ms: float) -> Callable[[float], bool]:
        return lambda mine: mine <= ms

    label = "Handover, `POST /stop` to the successor's grant"
    if "peer handover" in results:
        faster = within(1 / 200, "peer handover")
        yield from row(label, "handover", "peer handover", "client-go", "200x faster", faster)
        label = "The same"
    yield from row(
        label,
        "handover",
        "floor",
        "the floor",
        "1.5x, p99 3x",
        lambda mine: (
            within(1.5, "floor")(mine) and p99(results["handover"]) <= 3 * p99(results["floor"])
        ),
    )
    for name, label in (
        ("distant", "20 ms from the API server"),
        ("idled", "ten idle minutes later"),
    ):
        if f"{name} handover" in results:
            opened = round(results[f"{name} connections"][0])
            # A third round trip, or a new connection's first, would put it past this.
            limit = 3 * 2000 * ONE_WAY_DELAY if opened == 0 else 0
            label = f"Handover {label}; {opened} connections opened"
            goal = "two round trips"
            yield from row(
                label, f"{name} handover", "distant floor", "the floor", goal, under(limit)
            )
    if "fifty wasted" in results:
        label = f"Handover among 50; {number(results['fifty wasted'][0])} wasted writes each"
        twice = within(2, "two handover")
        yield from row(label, "fifty handover", "two handover", "among 2", "2x", twice)
    label = "Handover with 200 kB of annotations"
    yield from row(label, "large handover", "large floor", "the floor", "", bool)
    label = "Handover with the admission fence"
    yield from row(label, "fenced handover", "unfenced handover", "without", "", bool)
    for client in ("Run", "exec"):
        label = f"The app is killed, under `{client}`"
        yield from row(label, f"killed {client}", "peer killed", "client-go", "50 ms", under(50))
    label = "controller-runtime, the old leader's last reconcile to the successor's first"
    yield from row(label, "reconcile", "peer reconcile", "its own election", "50 ms", under(50))
    label = "The node is lost: time past expiry"
    yield from row(label, "past expiry", "peer past expiry", "client-go", "20 ms", under(20))
    yield from row("Waking 1,000 long-polls, to the last", "wake", "", "", "50 ms", under(50))
    yield from row(
        "Lateness of the renewal due just then", "wake renewal lateness", "", "", "", bool
    )
    yield from row("Start to the first grant on a free Lease", "start", "", "", "15 ms", under(15))
    yield from row("SIGTERM to exit, with the release", "exit", "", "", "50 ms", under(50))


def footprint(results: Series) -> Iterator[Row]:
    """An asterisk marks a separate measurement of a client-go sidecar."""
    peer_requests = number(results.get("peer requests", [0])[0])
    settled = results.get("memory", [0])[0]
    warm = results.get("churn first", [0])[0]
    for name, label, unit, peer, limit in (
        ("follower requests", "A follower's API requests", "a second", peer_requests, 0.02),
        ("leader cpu", "Idle CPU, leader", "ms a minute", "27*", 27 / 2),
        ("follower cpu", "Idle CPU, follower", "ms a minute", "17*", 17 / 2),
        ("memory", "Resident memory, leader", "MB", "23.5*", 9),
        ("memory waiting", "With 1,024 waiters", "MB", "", 40),
        ("memory afterwards", "10 s after they have gone", "MB", "", settled + 2),
        ("churn first", "After 1,000 handovers", "MB", "", 9),
        ("churn last", "After 10,000 handovers", "MB", "", warm + 0.5),
    ):
        if name in results:
            (value,) = results[name]
            yield [f"{label} ({unit})", number(value), peer, target(number(limit), value <= limit)]


def fence(results: Series) -> Iterator[Row]:
    for name, label in (("bare", "A bare cpp-httplib handler"), ("yes", "Yes"), ("no", "No")):
        if f"fence {name} rate" not in results:
            return
        rate, latency = median(results[f"fence {name} rate"]), results[f"fence {name} latency"]
        ratio = rate / median(results["fence bare rate"])
        goal = target("0.9x, p99 0.5 ms", ratio >= 0.9 and p99(latency) < 0.5)
        cells = [
            number(rate),
            f"{number(ratio)}x",
            duration(median(latency)),
            duration(p99(latency)),
        ]
        yield [label, *cells, "" if name == "bare" else goal]


def routes(results: Series) -> Iterator[Row]:
    for route in ROUTES:
        if all(latencies := [results.get(f"{route}, {way}", []) for way in WAYS]):
            cells = (f"{number(1000 * median(x))} ({number(1000 * p99(x))})" for x in latencies)
            yield [f"`{route}`", *cells]


def clients(results: Series) -> Iterator[Row]:
    for name, label in (
        ("status", "`leasehold status`"),
        ("watch", "`leasehold watch`, to its first line"),
        ("check", "`leasehold check`"),
        ("start", "`leasehold start`"),
        ("stop", "`leasehold stop`, with the release"),
        ("exec", "`leasehold exec -- true`, with acquiring and releasing"),
    ):
        if f"command {name}" in results:
            yield [label, spread(results[f"command {name}"]), ""]
    for name, label in (
        ("term", "a term's context"),
        ("derived", "a context made from it"),
        ("default", "the default gate"),
    ):
        if f"gate {name}" in results:
            ns, allocations = median(results[f"gate {name}"]), max(results["gate allocations"])
            cost = f"{number(ns)} ns, {number(allocations)} allocations"
            yield [
                f"Go `RequireLeader`, {label}",
                cost,
                target("50 ns", ns <= 50 and not allocations),
            ]


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores = len(os.sched_getaffinity(0))
    return (
        f"{cores} cores of {model[1] if model else platform.machine()}, Linux {platform.release()}"
    )


def markdown(results: Series) -> str:
    return "".join(
        [
            f"Measured on {machine()}. Times are medians.\n\n",
            table("Times", ["", "leasehold", "Beside", "Target"], times(results)),
            table("Footprint", ["", "leasehold", "client-go", "Target"], footprint(results)),
            "\\* A separate measurement of a sidecar built on client-go.\n\n"
            if {"memory", "leader cpu"} & results.keys()
            else "",
            table(
                "`/fence` on 16 connections",
                ["", "Requests a second", "Ratio", "Median", "p99", "Target"],
                fence(results),
            ),
            table("One request at a time, in µs (p99)", ["", *WAYS], routes(results)),
            table("Clients", ["", "Time", "Target"], clients(results)),
        ]
    )
