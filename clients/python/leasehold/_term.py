"""One term, as the work sees it."""

import mmap
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ._clock import now


class NotLeaderError(Exception):
    """The term has ended. Work that raises this has stopped, and has not failed."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason

    def __str__(self) -> str:
        return f"the term has ended: {self.reason}"


class Term:
    """One unbroken period in which this pod leads. Any thread may use it."""

    def __init__(self, token: int, until: float, on_unguarded: Callable[[], None]) -> None:
        self.token = token
        """Above the token of every earlier term, but always 0 with --ha-mode disabled."""
        # In shared memory, so that the gate is also right in a forked child.
        self._until = memoryview(mmap.mmap(-1, 8)).cast("d")
        self._until[0] = until
        self._reason = ""
        self._ended = threading.Event()
        self._guards: set[object] = set()
        self._on_unguarded = on_unguarded

    @property
    def active(self) -> bool:
        """Whether the work may act now. This reads the clock, and makes no request."""
        return now() < self._until[0]

    @property
    def reason(self) -> str:
        """Why the term ended. It is empty until then."""
        return "" if self.active else self._reason or "renew_failed"

    def check(self) -> None:
        """Raises NotLeaderError unless the term is active."""
        if reason := self.reason:
            raise NotLeaderError(reason)

    def sleep(self, seconds: float | None = None) -> None:
        """Blocks for this long, or until the term ends. A coroutine uses asyncio.sleep instead."""
        self._ended.wait(seconds)

    @contextmanager
    def guard(self) -> Iterator[None]:
        """Checks the term, and keeps the Lease until the block is left.

        It is for a thread or a task that the work doesn't wait for.
        """
        guard = object()
        self._guards.add(guard)  # first, so that a block which passes the check is waited for
        try:
            self.check()
            yield
        finally:
            self._guards.remove(guard)
            if not self.active:
                self._on_unguarded()

    def _extend(self, until: float) -> None:
        if self.active:
            self._until[0] = max(self._until[0], until)

    def _end(self, reason: str) -> None:
        self._reason = self.reason or reason
        self._until[0] = 0.0
        self._ended.set()
