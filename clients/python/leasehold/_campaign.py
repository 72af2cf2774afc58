"""The client protocol. Threads and asyncio differ only in how they run the work."""

import asyncio
import contextlib
import logging
import math
import os
from collections.abc import Callable
from dataclasses import dataclass

from . import _watchdog
from ._clock import now
from ._forks import Forks
from ._lifeline import Event, Lifeline
from ._sidecar import Sidecar, SidecarError
from ._term import Term

_log = logging.getLogger("leasehold")

_FIRST_RETRY, _LAST_RETRY = 0.01, 0.5
_PATIENCE = 1.0  # for the stream to show that a grant has run out
_LONGEST_SLEEP = 1.0  # in a term, because timers stand still while the machine is suspended
# How much of a grant's length is left when the work is told to stop, when the process exits
# because it hasn't, and when the watchdog steps in because not even that has happened.
_NOTICE, _EXIT, _WATCHDOG = 1 / 8, 1 / 64, 1 / 128


@dataclass(frozen=True)
class Settings:
    heartbeat: float
    stop_timeout: float
    exit_if_overdue: bool


@dataclass
class _Lead:
    """A term, from its start until nothing of it runs."""

    term: Term
    lifeline: Lifeline
    length: float  # of its longest grant
    safe_until: float  # no other pod can lead before this
    stop_by: float = math.inf
    cancel: Callable[[], object] = lambda: None
    cancelled: bool = False

    def deadline(self, share: float) -> float:
        """The stop timeout is given in full, and the margins come after it."""
        return min(self.safe_until, self.stop_by + self.length * _EXIT) - self.length * share


class Campaign:
    """Its one rule: confirm a stop, or close a lifeline, only while no term runs.

    Any thread, and a signal handler, may call stop, work_returned and abandon.
    """

    def __init__(
        self, sidecar: Sidecar, settings: Settings, begin: Callable[[Term], Callable[[], object]]
    ) -> None:
        """begin starts a term's work, and returns what cancels it."""
        self._sidecar, self._settings, self._begin_work = sidecar, settings, begin
        self._loop: asyncio.AbstractEventLoop | None = None
        self._changed = asyncio.Event()
        self._stopping = self._working = self._abandoned = False
        self._failure: BaseException | None = None
        self._lead: _Lead | None = None

        self._broken: list[Lifeline] = []  # kept open for the term that they covered
        self._event: Event | None = None  # the latest, until we have acted on it
        self._told = 0  # the last token on the stream
        self._spent = 0  # the last token that was run or confirmed
        self._lapsed_until: float | None = None  # how long to wait after our timer ended a term
        self._retry_delay = 0.0
        self._complaint = ""

    def stop(self) -> None:
        self._stopping = True
        self._wake()

    def work_returned(self, failure: BaseException | None = None) -> None:
        if failure:
            self._fail(failure)
        self._working = False
        self._wake()

    def abandon(self) -> None:
        """No work runs, and none will, even for a term that is just beginning."""
        self._abandoned = True
        self.stop()

    def _fail(self, failure: BaseException) -> None:
        if not isinstance(self._failure, Exception):  # an error says more than a cancellation
            self._failure = failure
        self.stop()

    def _wake(self) -> None:
        if self._loop:
            with contextlib.suppress(RuntimeError):  # the loop has been closed
                self._loop.call_soon_threadsafe(self._changed.set)

    async def run(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._forks = Forks()
        self._attach()
        process = os.getpid()
        while self._lead or not self._stopping:
            try:
                await self._step()
            except asyncio.CancelledError as cancellation:
                self._fail(cancellation)
            if os.getpid() != process:
                return  # a forked child must not speak for its parent
        await self._withdraw()
        if self._failure:
            raise self._failure

    async def _step(self) -> None:
        self._changed.clear()
        if self._lead:
            self._supervise(self._lead)
        if not self._lead:
            if self._stopping:
                return
            while self._broken:
                self._broken.pop().close()
            await self._act()
        await self._sleep_until(self._next_deadline())

    def _next_deadline(self) -> float:
        if not (lead := self._lead):
            return self._lapsed_until if self._lapsed_until and self._event else math.inf
        if not lead.cancelled:
            due = lead.term._until[0]
        else:
            due = lead.deadline(_EXIT) if self._settings.exit_if_overdue else math.inf
        return min(due, now() + _LONGEST_SLEEP)

    async def _sleep_until(self, deadline: float) -> None:
        timer = None
        if deadline < math.inf:
            timer = asyncio.get_running_loop().call_later(deadline - now(), self._changed.set)
        try:
            await self._changed.wait()
        finally:
            if timer:
                timer.cancel()

    # While no term runs.

    async def _act(self) -> None:
        event, self._event = self._event, None
        if not event:
            return
        # With --ha-mode disabled, every term has token 0.
        is_new = event.leader and (event.token != self._spent or event.token == 0)
        is_usable = now() < event.end - event.length * _NOTICE
        if is_new and is_usable:
            self._begin(event)
        elif is_new:
            # Each grant on a stream is short by the time that its request took to be read.
            self._attach_anew()
        elif event.leader and self._lapsed_until:
            # Our timer runs ahead of the sidecar's. Let that record the true reason, if it will.
            if is_usable or now() >= self._lapsed_until:
                self._attach_anew()
            else:
                self._event = event
        elif event.leader or event.draining:
            await self._confirm()

    def _begin(self, event: Event) -> None:
        self._spent, self._lapsed_until, self._working = event.token, None, True
        term = Term(event.token, event.end - event.length * _NOTICE, self._wake)
        self._forks.begin_term()
        self._lead = lead = _Lead(term, self._lifeline, event.length, event.end)
        self._event = event if event.token else None
        if self._settings.exit_if_overdue:  # first: the work may never let go of the GIL
            _watchdog.set_deadline(self, lead.deadline(_WATCHDOG))
        lead.cancel = self._begin_work(term)

    async def _confirm(self) -> None:
        self._spent, lifeline = self._told, self._lifeline
        try:
            await self._sidecar.call("POST", f"/stop?token={self._told}&rejoin=true")
        except Exception as error:
            is_stale = isinstance(error, SidecarError) and error.status == 409
            if not is_stale and lifeline is self._lifeline:
                self._attach_anew()

    async def _withdraw(self) -> None:
        try:
            if self._lifeline.attached:
                with contextlib.suppress(Exception):  # closing the lifeline confirms too
                    await self._sidecar.call("POST", f"/stop?token={self._told}&rejoin=false")
        finally:
            for lifeline in (*self._broken, self._lifeline):
                lifeline.close()
            self._sidecar.close_idle()
            self._forks.close()

    def _attach_anew(self) -> None:
        self._lifeline.close()
        self._attach()

    # While a term runs.

    def _supervise(self, lead: _Lead) -> None:
        term, has_returned = lead.term, self._abandoned or not self._working
        if self._stopping or has_returned or not term.active:
            self._end_term(lead, "withdrawn" if self._stopping else "returned")
        if has_returned and not term._guards:
            self._finish(lead)
        elif self._settings.exit_if_overdue:
            _watchdog.set_deadline(self, lead.deadline(_WATCHDOG))
            if now() >= lead.deadline(_EXIT):
                _log.critical(
                    "leasehold: exiting, because the term has ended (%s) and its work has not",
                    term.reason,
                )
                _watchdog.exit_now()

    def _end_term(self, lead: _Lead, reason: str) -> None:
        if not lead.cancelled:
            lead.cancelled, lead.stop_by = True, now() + self._settings.stop_timeout
            lead.term._end(reason)
            lead.cancel()

    def _finish(self, lead: _Lead) -> None:
        self._lead = None
        _watchdog.clear_deadline(self)
        self._forks.end_term()
        if lead.term.reason == "renew_failed":
            self._lapsed_until = now() + lead.length * _NOTICE + _PATIENCE

    # What the lifeline reports.

    def _attach(self) -> None:
        heartbeat, delay = self._settings.heartbeat, self._retry_delay
        self._lifeline = Lifeline(self._sidecar, self._forks, heartbeat, delay, self._hear)
        self._retry_delay = min(max(2 * delay, _FIRST_RETRY), _LAST_RETRY)
        self._event = self._lapsed_until = None

    def _hear(self, news: Event | Exception) -> None:
        if isinstance(news, Event):
            self._observe(news)
        else:
            self._lose_lifeline(news)
        self._changed.set()

    def _observe(self, event: Event) -> None:
        self._event, self._retry_delay, self._complaint = event, _FIRST_RETRY, ""
        if event.leader:
            self._told = event.token
        if not (lead := self._lead) or lead.lifeline is not self._lifeline:
            return
        if self._told == lead.term.token:
            lead.length, lead.safe_until = event.length, max(lead.safe_until, event.end)
        if event.leader and event.token == lead.term.token:
            lead.term._extend(lead.safe_until - lead.length * _NOTICE)
        else:
            self._end_term(lead, event.reason or "lease_lost")

    def _lose_lifeline(self, error: Exception) -> None:
        """Attaches again without waiting for the work, so that a new sidecar waits for it too."""
        if self._lead:
            self._end_term(self._lead, "sidecar_lost")
        if (
            isinstance(error, SidecarError)
            and error.status < 500
            and error.status not in (408, 409)
        ):
            self._fail(error)
        elif self._lead or not self._stopping:
            if repr(error) != self._complaint:
                self._complaint = repr(error)
                _log.warning(
                    "leasehold: not attached to %s; trying again: %r", self._sidecar.url, error
                )
            self._broken.append(self._lifeline)
            self._sidecar.close_idle()
            self._attach()
