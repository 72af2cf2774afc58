"""Checks the guarantee from outside: on what apps were told, and when."""

import contextlib
import http.client
import itertools
import threading
import time
from dataclasses import dataclass

from .client import Reply
from .process import eventually
from .sidecar import Sidecar


@dataclass
class Grant:
    holder: Sidecar
    token: int
    start: float
    end: float

    def __str__(self) -> str:
        return f"{self.holder.identity} (token {self.token}, {self.start:.3f} to {self.end:.3f})"


class Ledger:
    """Every grant of one Lease."""

    def __init__(self) -> None:
        self.grants: list[Grant] = []

    def record(self, holder: Sidecar, reply: Reply) -> Reply:
        """Takes a yes from /leader, /fence or a stream."""
        self.grants.append(Grant(holder, reply["token"], reply.received, reply.grant_end))
        return reply

    def stopped(self, holder: Sidecar) -> None:
        """The app has stopped its work, and is about to say so."""
        now = time.monotonic()
        for grant in self.of(holder):
            grant.end = min(grant.end, now)

    def of(self, holder: Sidecar) -> list[Grant]:
        return [grant for grant in self.grants if grant.holder is holder]

    def tokens(self) -> list[int]:
        return sorted({grant.token for grant in self.grants})

    def check(self) -> None:
        """No two holders at one instant, and tokens rise."""
        # A reply that had run out when it arrived permitted nothing.
        live = sorted((g for g in self.grants if g.start < g.end), key=lambda g: g.start)
        latest: dict[Sidecar, Grant] = {}
        for grant in live:
            for other in latest.values():
                overlap = other.holder is not grant.holder and other.end > grant.start
                assert not overlap, f"two leaders: {other} and {grant}"
            if grant.holder not in latest or grant.end > latest[grant.holder].end:
                latest[grant.holder] = grant
        for earlier, later in itertools.pairwise(live):
            same_term = earlier.holder is later.holder and earlier.token == later.token
            assert same_term or earlier.token < later.token, f"token fell: {earlier}, then {later}"


class App:
    """A model app. It long-polls /leader and records each grant, through sidecar restarts.

    With `confirms` it answers a drain with POST /stop. Without, it only polls.
    """

    def __init__(self, sidecar: Sidecar, ledger: Ledger, confirms: bool = True) -> None:
        self.sidecar = sidecar
        self.answers: list[Reply] = []
        self._ledger = ledger
        self._confirms = confirms
        self._closed = False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def wait_for(self, since: float = 0, **fields: object) -> Reply:
        """The first answer with these fields that arrived after `since`."""
        return eventually(
            lambda: next((a for a in self.answers if a.received > since and a.has(**fields)), None),
            f"{self.sidecar.identity}'s app to be told {fields}",
        )

    def close(self) -> None:
        """Stops polling, and gives up its grants."""
        self._closed = True
        self.sidecar.thaw()
        self._thread.join()
        self._ledger.stopped(self.sidecar)

    def _run(self) -> None:
        while not self._closed:
            with contextlib.suppress(OSError, http.client.HTTPException):
                self._poll()
            time.sleep(0.05)

    def _poll(self) -> None:
        path = "/leader"
        while not self._closed:
            answer = self.sidecar.get(path)
            if answer["leader"]:
                self._ledger.record(self.sidecar, answer)
            self.answers.append(answer)
            if self._confirms and answer["state"] == "draining":
                self._ledger.stopped(self.sidecar)
                self.sidecar.post("/stop?wait=0s&rejoin=true")
            path = f"/leader?after={answer['revision']}&wait=300ms"
