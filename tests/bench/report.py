"""The results as Markdown tables. A row whose section didn't run is left out."""

import os
import platform
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import fmean

from .fault_table import SIDES
from .faults import FAULTS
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


def table(title: str, header: Row, rows: Iterable[Row]) -> str:
    if not (body := list(rows)):
        return ""
    lines = [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body)]
    return "\n".join([f"### {title}", "", *lines, "", ""])


def times(results: Series) -> Iterator[Row]:
    def row(label: str, ours: str, base: str = "", base_name: str = "") -> Iterator[Row]:
        if ours not in results:
            return
        beside = ""
        if base in results:
            ratio = median(results[ours]) / median(results[base])
            factor = f"{number(1 / ratio)}x faster" if ratio < 0.5 else f"{number(ratio)}x"
            beside = f"{base_name}: {spread(results[base])}; {factor}"
        yield [label, spread(results[ours]), beside]

    label = "Handover, `POST /stop` to the successor's grant"
    if "peer handover" in results:
        yield from row(label, "handover", "peer handover", "client-go")
        label = "The same"
    yield from row(label, "handover", "floor", "the floor")
    for name, label in (
        ("distant", "20 ms from the API server"),
        ("idled", "ten idle minutes later"),
    ):
        if f"{name} handover" in results:
            opened = round(results[f"{name} connections"][0])
            label = f"Handover {label}; {opened} connections opened"
            yield from row(label, f"{name} handover", "distant floor", "the floor")
    if "fifty wasted" in results:
        label = f"Handover among 50; {number(results['fifty wasted'][0])} wasted writes each"
        yield from row(label, "fifty handover", "two handover", "among 2")
    label = "Handover with 200 kB of annotations"
    yield from row(label, "large handover", "large floor", "the floor")
    label = "Handover with the admission fence"
    yield from row(label, "fenced handover", "unfenced handover", "without")
    for client in ("Run", "exec"):
        label = f"The app is killed, under `{client}`"
        yield from row(label, f"killed {client}", "peer killed", "client-go")
    label = "controller-runtime, the old leader's last reconcile to the successor's first"
    yield from row(label, "reconcile", "peer reconcile", "its own election")
    label = "The node is lost: time past expiry"
    yield from row(label, "past expiry", "peer past expiry", "client-go")
    yield from row("Waking 1,000 long-polls, to the last", "wake")
    yield from row("Lateness of the renewal due just then", "wake renewal lateness")
    yield from row("Start to the first grant on a free Lease", "start")
    yield from row("SIGTERM to exit, with the release", "exit")


def footprint(results: Series) -> Iterator[Row]:
    """An asterisk marks a separate measurement of a client-go sidecar."""
    peer_requests = number(results.get("peer requests", [0])[0])
    for name, label, unit, peer in (
        ("follower requests", "A follower's API requests", "a second", peer_requests),
        ("leader cpu", "Idle CPU, leader", "ms a minute", "27*"),
        ("follower cpu", "Idle CPU, follower", "ms a minute", "17*"),
        ("memory", "Resident memory, leader", "MB", "23.5*"),
        ("memory waiting", "With 1,024 waiters", "MB", ""),
        ("memory afterwards", "10 s after they have gone", "MB", ""),
        ("churn first", "After 1,000 handovers", "MB", ""),
        ("churn last", "After 10,000 handovers", "MB", ""),
    ):
        if name in results:
            (value,) = results[name]
            yield [f"{label} ({unit})", number(value), peer]


def fence(results: Series) -> Iterator[Row]:
    for name, label in (("bare", "A bare cpp-httplib handler"), ("yes", "Yes"), ("no", "No")):
        if f"fence {name} rate" not in results:
            return
        rate, latency = median(results[f"fence {name} rate"]), results[f"fence {name} latency"]
        ratio = rate / median(results["fence bare rate"])
        yield [
            label,
            number(rate),
            f"{number(ratio)}x",
            duration(median(latency)),
            duration(p99(latency)),
        ]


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
            yield [label, spread(results[f"command {name}"])]
    for name, label in (
        ("term", "a term's context"),
        ("derived", "a context made from it"),
        ("default", "the default gate"),
    ):
        if f"gate {name}" in results:
            ns, allocations = median(results[f"gate {name}"]), max(results["gate allocations"])
            cost = f"{number(ns)} ns, {number(allocations)} allocations"
            yield [f"Go `RequireLeader`, {label}", cost]


def faults(results: Series) -> Iterator[Row]:
    """Each cell has leasehold's figure, then client-go's."""

    def kept(samples: list[float]) -> str:
        return f"{round(sum(samples))} of {len(samples)}"

    def mean_and_max(samples: list[float]) -> str:
        return f"{fmean(samples):.1f} s (max {max(samples):.1f})" if any(samples) else "none"

    for fault in FAULTS:
        if f"{fault.name} leasehold kept" in results:
            cells = (
                " / ".join(show(results[f"{fault.name} {side} {measure}"]) for side in SIDES)
                for measure, show in (
                    ("kept", kept),
                    ("leaderless", mean_and_max),
                    ("overlap", mean_and_max),
                )
            )
            yield [f"`{fault.name}`", fault.label, *cells]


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
            table("Times", ["", "leasehold", "Beside"], times(results)),
            table("Footprint", ["", "leasehold", "client-go"], footprint(results)),
            "\\* A separate measurement of a sidecar built on client-go.\n\n"
            if {"memory", "leader cpu"} & results.keys()
            else "",
            table(
                "`/fence` on 16 connections",
                ["", "Requests a second", "Ratio", "Median", "p99"],
                fence(results),
            ),
            table("One request at a time, in µs (p99)", ["", *WAYS], routes(results)),
            table("Clients", ["", "Time"], clients(results)),
            table(
                "Faults of the control plane: leasehold / client-go",
                ["Row", "Fault", "Terms kept", "Mean time without a leader", "Mean overlap"],
                faults(results),
            ),
        ]
    )
