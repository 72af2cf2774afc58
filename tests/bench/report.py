"""The results as Markdown tables. A row whose section didn't run is left out."""

import os
import platform
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import fmean

from . import outages
from .clients import CLIENTS
from .fault_table import SIDES
from .faults import FAULTS
from .operating import CROWD, LEASES
from .rig import Series, median, p99
from .serving import ROUTES, WAYS
from .two_leaders import CASES

Row = Sequence[str]


def number(value: float) -> str:
    """Three significant digits, and never an exponent."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if abs(rounded) >= 100 else f"{rounded:f}".rstrip("0").rstrip(".")


def duration(ms: float) -> str:
    return f"{number(ms / 1000)} s" if ms >= 1000 else f"{number(ms)} ms"


def spread(samples: list[float], worst: bool = False) -> str:
    name, tail = ("max", max(samples)) if worst or len(samples) < 100 else ("p99", p99(samples))
    return f"{duration(median(samples))} ({name} {duration(tail)}, n={len(samples)})"


def factor(ours: list[float], base: list[float]) -> str:
    ratio = median(ours) / median(base)
    return f"{number(1 / ratio)}x faster" if ratio < 0.5 else f"{number(ratio)}x"


def table(title: str, header: Row, rows: Iterable[Row], note: str = "") -> str:
    if not (body := list(rows)):
        return ""
    lines = [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body)]
    return "\n".join([f"### {title}", "", *([note, ""] if note else []), *lines, "", ""])


def times(results: Series) -> Iterator[Row]:
    def row(label: str, ours: str, base: str = "", base_name: str = "") -> Iterator[Row]:
        if ours not in results:
            return
        beside = ""
        if base in results:
            beside = f"{base_name}: {spread(results[base])}; {factor(results[ours], results[base])}"
        yield [label, spread(results[ours]), beside]

    label = "A handover, from `POST /stop` to the next leader's grant"
    if "peer handover" in results:
        yield from row(label, "handover", "peer handover", "client-go")
        label = "The same handover, compared with the floor"
    yield from row(label, "handover", "floor", "the floor")
    for name, label in (
        ("distant", "a 20 ms round trip to the API server"),
        ("idled", "that round trip, after ten idle minutes"),
    ):
        if f"{name} handover" in results:
            opened = round(results[f"{name} connections"][0])
            label = f"A handover with {label} ({opened} connections opened)"
            yield from row(label, f"{name} handover", "distant floor", "the floor")
    if "fifty wasted" in results:
        wasted = number(results["fifty wasted"][0])
        label = f"A handover among 50 candidates ({wasted} writes lost the race each time)"
        yield from row(label, "fifty handover", "two handover", "among 2 candidates")
    label = "A handover with 200 kB of annotations on the Lease"
    yield from row(label, "large handover", "large floor", "the floor")
    label = "A handover with the admission fence"
    yield from row(label, "fenced handover", "unfenced handover", "without the fence")
    for client, label in (
        ("Run", "From killing an app that uses the Go client until the next one runs"),
        ("exec", "From killing `leasehold exec` until the next app runs"),
    ):
        yield from row(label, f"killed {client}", "peer killed", "client-go")
    label = (
        "With controller-runtime, from the old leader's last reconcile to the new leader's first"
    )
    yield from row(label, "reconcile", "peer reconcile", "its own election")
    label = "After a node is lost, from the Lease's expiry to the next leader's grant"
    yield from row(label, "past expiry", "peer past expiry", "client-go")
    yield from row("Answering 1,000 waiting requests when a term ends", "wake")
    yield from row(
        "The delay to a renewal that is due while those 1,000 are answered", "wake renewal lateness"
    )
    yield from row("From the sidecar's start to its first grant, on a free Lease", "start")
    yield from row("From SIGTERM to the sidecar's exit, including the release", "exit")


def footprint(results: Series) -> Iterator[Row]:
    for name, label in (
        ("follower requests", "A follower's requests to the API server, per second"),
        ("leader cpu", "An idle leader's CPU time, in ms per minute"),
        ("follower cpu", "An idle follower's CPU time, in ms per minute"),
        ("leader memory", "An idle leader's resident memory, in MB"),
        ("memory waiting", "Resident memory with 1,024 waiting requests, in MB"),
        ("memory afterwards", "Resident memory 10 s after those requests have gone, in MB"),
        ("churn first", "Resident memory after 1,000 handovers, in MB"),
        ("churn last", "Resident memory after 10,000 handovers, in MB"),
    ):
        if name in results:
            peer = results.get(f"peer {name}")
            yield [label, number(results[name][0]), number(peer[0]) if peer else ""]


def libraries(results: Series) -> Iterator[Row]:
    for name, label in CLIENTS.items():
        if f"client {name} handover" in results:
            cells = []
            for measure in ("handover", "killed"):
                ours, go = results[f"client {name} {measure}"], results[f"client go {measure}"]
                cells.append(spread(ours) + ("" if name == "go" else f"; {factor(ours, go)} Go's"))
            yield [label, *cells]


def operator(results: Series) -> Iterator[Row]:
    rows = [
        ("list few", "`list -A`, with one election"),
        ("list many", f"`list -A`, with {LEASES:,} elections and their lists of candidates"),
        *(
            (f"{command} {size}", f"`{command}`, with {size} candidates")
            for command in ("describe", "handover", "pause")
            for size in (3, CROWD)
        ),
    ]
    for name, label in rows:
        if f"operator {name}" in results:
            yield [label, spread(results[f"operator {name}"])]


def overlaps(results: Series) -> Iterator[Row]:
    def show(samples: list[float]) -> str:
        runs = f"{sum(map(bool, samples))} of {len(samples)} runs"
        return f"{runs}, for up to {max(samples):.1f} s" if any(samples) else runs

    for case, label in CASES.items():
        if f"two leaders {case} leasehold" in results:
            yield [label, *(show(results[f"two leaders {case} {side}"]) for side in SIDES)]


def fence(results: Series) -> Iterator[Row]:
    for name, label in (
        ("bare", "A bare cpp-httplib handler"),
        ("yes", "The sidecar, answering yes"),
        ("no", "The sidecar, answering no"),
        ("peer", "The client-go sidecar, answering yes"),
    ):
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
        ("stop", "`leasehold stop`, including the release"),
        ("probe", "`leasehold probe`, while the command waits"),
        ("exec", "`leasehold exec -- true`, including taking and releasing the Lease"),
    ):
        if f"command {name}" in results:
            yield [label, spread(results[f"command {name}"])]
    for name, label in (
        ("term", "on a term's context"),
        ("derived", "on a context derived from a term's"),
        ("default", "through the default gate"),
    ):
        if f"gate {name}" in results:
            ns, allocations = median(results[f"gate {name}"]), max(results["gate allocations"])
            cost = f"{number(ns)} ns, {number(allocations)} allocations"
            yield [f"Go `RequireLeader` {label}", cost]


def kept(samples: list[float]) -> str:
    return f"{round(sum(samples))} of {len(samples)}"


def mean_and_max(samples: list[float]) -> str:
    return f"{fmean(samples):.1f} s (max {max(samples):.1f})" if any(samples) else "none"


def riding(results: Series) -> Iterator[Row]:
    if "outage seconds" not in results:
        return
    away = number(results["outage seconds"][0])
    for measure, label, show in (
        ("kept", f"Terms kept while the API server is away for {away} s", kept),
        ("leaderless", "Mean time without a leader in that outage", mean_and_max),
        ("overlap", "Mean time with two leaders in that outage", mean_and_max),
    ):
        ours, theirs = (show(results[f"outage {side} {measure}"]) for side in SIDES)
        yield [label, ours, f"client-go: {theirs}"]

    for label, name, base, base_name in (
        (
            "From losing the leader's node until another pod leads",
            "riding lost",
            "peer lost",
            "client-go",
        ),
        (
            "A handover by a leader that has two deputies",
            "riding handover",
            "plain handover",
            "without `--ride-out`",
        ),
    ):
        beside = f"{spread(results[base], worst=True)}; {factor(results[name], results[base])}"
        yield [label, spread(results[name], worst=True), f"{base_name}: {beside}"]

    for name, label in (
        ("leader cpu", "An idle leader's CPU time, in ms per minute"),
        ("follower cpu", "An idle deputy's CPU time, in ms per minute"),
        ("leader memory", "A leader's resident memory, in MB"),
        ("follower memory", "A deputy's resident memory, in MB"),
    ):
        ours, plain = (number(results[f"{side} {name}"][0]) for side in ("riding", "plain"))
        yield [label, ours, f"without `--ride-out`: {plain}"]


def faults(results: Series) -> Iterator[Row]:
    """Each cell has leasehold's figure, then client-go's."""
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


def survived(results: Series) -> Iterator[Row]:
    for timings in outages.TIMINGS:
        names = [outages.series_name(timings, kind) for kind in outages.KINDS]
        if names[0] in results:
            label = f"{timings.duration} s, {timings.deadline:g} s, {timings.retry:g} s"
            yield [label, *(f"{results[name][0]:g} s" for name in names)]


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
            table("Times", ["What is timed", "leasehold", "Compared with"], times(results)),
            table("Footprint", ["What is measured", "leasehold", "client-go"], footprint(results)),
            table(
                "`GET /fence` on 16 connections",
                [
                    "Server",
                    "Requests per second",
                    "Compared with the bare handler",
                    "Median",
                    "p99",
                ],
                fence(results),
            ),
            table(
                "One request at a time",
                ["Route", *WAYS],
                routes(results),
                "Each cell gives the median in µs, with the p99 in brackets.",
            ),
            table("Client libraries", ["Client", "A handover", "A killed app"], libraries(results)),
            table("Commands and calls", ["Call", "Time"], clients(results)),
            table("The operator's commands", ["Command", "Time"], operator(results)),
            table("Two leaders at once", ["Fault", *SIDES], overlaps(results)),
            table(
                "Riding out an outage",
                ["What is measured", "leasehold with `--ride-out`", "Compared with"],
                riding(results),
            ),
            table(
                "The longest outage that a term survives",
                ["Timings", "Connections are refused", "Packets vanish"],
                survived(results),
            ),
            table(
                "Faults of the control plane: leasehold / client-go",
                ["Row", "Fault", "Terms kept", "Mean time without a leader", "Mean overlap"],
                faults(results),
            ),
        ]
    )
