"""Many independent elections, and the terms that their apps saw."""

import contextlib
import http.client
import itertools
import math
import re
import subprocess
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness import BINARY, Call, Sandbox, Sidecar

from .rig import DEFAULTS

# It reports as the client-go electors do.
REPORTING_COMMAND = """
  trap 'echo "$0 stop $(date +%s.%N)"; exit' TERM
  echo "$0 start $(date +%s.%N)"
  sleep 3600 & wait
"""


@dataclass
class Term:
    """By the wall clock, which all processes here share."""

    start: float
    end: float = math.inf


@dataclass(frozen=True)
class Outcome:
    """Of one election. Times are in seconds."""

    kept: bool  # there was one term, and it still ran at the end
    leaderless: float
    overlap: float

    @classmethod
    def of(cls, terms: Sequence[Term], start: float, end: float) -> "Outcome":
        terms = [term for term in terms if max(term.start, start) < min(term.end, end)]
        edges = {edge for term in terms for edge in (term.start, term.end) if start < edge < end}
        leaderless = overlap = 0.0
        for left, right in itertools.pairwise(sorted({start, end, *edges})):
            leaders = sum(term.start <= left < term.end for term in terms)
            leaderless += (right - left) * (leaders == 0)
            overlap += (right - left) * (leaders > 1)
        return cls(len(terms) == 1 and terms[0].end >= end, leaderless, overlap)


@dataclass(frozen=True)
class Route:
    """How candidates reach the API servers."""

    server: str
    wrapper: Sequence[str] = ()  # goes before each candidate's command


class Elections:
    """Its candidates report their terms in the sandbox's logs whose names begin with `prefix`."""

    prefix: str
    timings = DEFAULTS
    candidates: Sequence[str] = ("a", "b")

    def __init__(self, box: Sandbox, route: Route, count: int) -> None:
        self.box = box
        self.route = route
        self.leases = [f"{self.prefix}-{number}" for number in range(count)]
        self.credentials = replace(box.credentials, server=route.server)

    def start(self) -> None:
        """Starts the candidates at even phases of the retry period."""
        raise NotImplementedError

    def terms(self, lease: str) -> list[Term]:
        logs = "".join(log.read_text() for log in self.box.directory.glob(f"{self.prefix}*.log"))
        terms: list[Term] = []
        running: dict[str, Term] = {}
        for name, event, at in re.findall(rf"^{lease} (\S+) (start|stop) (\S+)\n", logs, re.M):
            if name in running:
                running.pop(name).end = float(at)
            if event == "start":
                running[name] = Term(float(at))
                terms.append(running[name])
        return terms

    def all_led(self) -> bool:
        now = time.time()
        return all(any(t.start < now < t.end for t in self.terms(x)) for x in self.leases)


class ClientGo(Elections):
    prefix = "client-go"

    def __init__(self, box: Sandbox, route: Route, count: int, electors: Path) -> None:
        super().__init__(box, route, count)
        self._electors = electors

    def start(self) -> None:
        self.launch(*self.candidates)

    def launch(self, *candidates: str) -> subprocess.Popen[bytes]:
        """One process, which has these candidates in every election."""
        flags = [
            f"--candidates={','.join(candidates)}",
            f"--kubeconfig={self.box.kubeconfig(credentials=self.credentials)}",
            f"--namespace={self.box.namespace}",
            *self.timings.flags(),
        ]
        argv: list[str | Path] = [*self.route.wrapper, self._electors, *flags, *self.leases]
        return self.box.spawn(self.prefix, argv)


class Sidecars(Elections):
    """Sidecars, whose apps a subclass gives."""

    prefix = "leasehold"

    def start(self) -> None:
        began, started = time.monotonic(), []
        for number, (name, lease) in enumerate(itertools.product(self.candidates, self.leases)):
            due = began + number * self.timings.retry / len(self.leases)
            time.sleep(max(0, due - time.monotonic()))
            started.append((lease, self._launch(lease, name)))
        for lease, sidecar in started:
            sidecar.wait_listening()
            self.box.callback(sidecar.kill)  # an orderly exit would wait for the fault to end
            self._start_app(lease, sidecar)

    def _flags(self) -> list[str]:
        return []

    def _launch(self, lease: str, name: str) -> Sidecar:
        sidecar = self.box.sidecar(
            name,
            f"--lease={lease}",
            *self._flags(),
            timings=self.timings,
            credentials=self.credentials,
            start=False,
        )
        argv = [*self.route.wrapper, str(BINARY), *sidecar.args]
        sidecar.binary, sidecar.args = Path(argv[0]), argv[1:]
        sidecar.log_file = self.box.directory / f"sidecar-{lease}-{name}.log"
        sidecar.launch()
        return sidecar

    def _start_app(self, lease: str, sidecar: Sidecar) -> None:
        raise NotImplementedError


class UnderExec(Sidecars):
    """A term lasts for as long as the command runs."""

    def _start_app(self, lease: str, sidecar: Sidecar) -> None:
        command = ["sh", "-c", REPORTING_COMMAND, f"{lease} {sidecar.identity}"]
        argv = [str(BINARY), "exec", f"--url={sidecar.url}", "--", *command]
        self.box.spawn(f"{lease}-{sidecar.identity}", argv)


class Streaming(Sidecars):
    """A term lasts until its last grant runs out, or the stream says that it is over."""

    def __init__(self, box: Sandbox, route: Route, count: int) -> None:
        super().__init__(box, route, count)
        self._terms: dict[str, list[Term]] = {lease: [] for lease in self.leases}

    def terms(self, lease: str) -> list[Term]:
        return [replace(term) for term in self._terms[lease]]

    def _start_app(self, lease: str, sidecar: Sidecar) -> None:
        stream = sidecar.send("GET", "/sse", timeout=3600)
        threading.Thread(target=self._follow, args=(lease, stream), daemon=True).start()

    def _follow(self, lease: str, stream: Call) -> None:
        to_wall_clock = time.time() - time.monotonic()
        token, term = None, Term(0, 0)
        with stream, contextlib.suppress(OSError, http.client.HTTPException):
            while event := stream.event():
                now = event.received + to_wall_clock
                if not event["leader"] or event["token"] != token:
                    term.end = min(term.end, now)
                if event["leader"]:
                    if term.end <= now:
                        token, term = event["token"], Term(now, now)
                        self._terms[lease].append(term)
                    term.end = max(term.end, event.grant_end + to_wall_clock)
