"""The two ways to run the work: in the calling thread, and as a task."""

import asyncio
import inspect
import os
import queue
import signal
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

from ._campaign import Campaign, Settings
from ._sidecar import Sidecar
from ._term import NotLeaderError, Term


def run(work: Callable[[Term], object]) -> None:
    """Client.run, with the default options."""
    Client().run(work)


async def run_async(work: Callable[[Term], Awaitable[object]]) -> None:
    """Client.run_async, with the default options."""
    await Client().run_async(work)


class Client:
    """The options for one sidecar. Making one doesn't contact the sidecar.

    Args:
        url: http://HOST:PORT or unix:PATH. The default is $LEASEHOLD_URL, else
            http://127.0.0.1:4040.
        auth_file: The file with the sidecar's secret. The default is $LEASEHOLD_AUTH_FILE.
        heartbeat: For how many seconds the process may be frozen before the sidecar ends the term.
        stop_timeout: How many seconds the work may take to stop. math.inf means no limit.
        exit_if_overdue: Whether the process exits if the work still runs at the stop timeout, or
            when another pod could soon lead.
    """

    def __init__(
        self,
        *,
        url: str | None = None,
        auth_file: str | os.PathLike[str] | None = None,
        heartbeat: float = 15,
        stop_timeout: float = 30,
        exit_if_overdue: bool = True,
    ) -> None:
        if not 0.1 <= heartbeat <= 86400:
            raise ValueError(f"heartbeat is {heartbeat}, and must be from 0.1 to 86400 seconds")
        if not stop_timeout > 0:
            raise ValueError(f"stop_timeout is {stop_timeout}, and must be above 0 seconds")
        self._sidecar = Sidecar(url, auth_file)
        self._settings = Settings(heartbeat, stop_timeout, exit_if_overdue)
        self._in_use = threading.Lock()
        self._campaign: Campaign | None = None
        self._stopped = False

    def run(self, work: Callable[[Term], object]) -> None:
        """Calls work in this thread once for each term, until SIGTERM or stop().

        work must return soon after its term ends, and only when all that it started has stopped.
        If it raises anything but NotLeaderError, the pod withdraws and run raises that.
        """
        terms: queue.SimpleQueue[Term | BaseException | None] = queue.SimpleQueue()

        def begin(term: Term) -> Callable[[], None]:
            terms.put(term)
            return lambda: None  # a thread can't be cancelled, so it watches its term

        def speak_to_sidecar() -> None:
            try:
                asyncio.run(campaign.run())
                terms.put(None)
            except BaseException as error:
                terms.put(error)

        with self._campaigning(begin) as campaign:
            thread = threading.Thread(target=speak_to_sidecar, name="leasehold", daemon=True)
            thread.start()
            try:
                while isinstance(item := terms.get(), Term):
                    with _stopping_is_no_failure():
                        item.check()
                        _refuse_coroutine(work(item))
                    campaign.work_returned()
            finally:
                campaign.abandon()
                thread.join()
            if item:
                raise item

    async def run_async(self, work: Callable[[Term], Awaitable[object]]) -> None:
        """Like run, but each term is a task, which is cancelled when the term ends.

        If run_async is cancelled itself, it first waits for the work and withdraws.
        """

        async def lead(term: Term) -> None:
            with _stopping_is_no_failure():
                await work(term)

        def report(task: asyncio.Task[None]) -> None:
            campaign.work_returned(None if task.cancelled() else task.exception())

        def begin(term: Term) -> Callable[[], object]:
            task = asyncio.create_task(lead(term), name=f"leasehold term {term.token}")
            task.add_done_callback(report)
            return task.cancel

        with self._campaigning(begin) as campaign:
            await campaign.run()

    def stop(self) -> None:
        """Ends the term, and has run return once the work has. The client stays stopped.

        It doesn't wait, and any thread or signal handler may call it.
        """
        self._stopped = True
        if campaign := self._campaign:
            campaign.stop()

    @contextmanager
    def _campaigning(self, begin: Callable[[Term], Callable[[], object]]) -> Iterator[Campaign]:
        if not self._in_use.acquire(blocking=False):
            raise RuntimeError("this client is already running")
        try:
            self._campaign = Campaign(self._sidecar, self._settings, begin)
            if self._stopped:
                self._campaign.stop()
            with _on_sigterm(self.stop):
                yield self._campaign
        finally:
            self._in_use.release()


def _refuse_coroutine(result: object) -> None:
    if inspect.iscoroutine(result):
        result.close()
        raise TypeError("the work is a coroutine function, so use run_async")


@contextmanager
def _stopping_is_no_failure() -> Iterator[None]:
    try:
        yield
    except* NotLeaderError:
        pass


@contextmanager
def _on_sigterm(stop: Callable[[], None]) -> Iterator[None]:
    """Leaves the signal alone if the app handles it, or if this thread can't."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    process = os.getpid()

    def handle(*_: object) -> None:
        if os.getpid() == process:
            stop()
        else:  # a forked child must still die of it
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            signal.raise_signal(signal.SIGTERM)

    signal.signal(signal.SIGTERM, handle)
    try:
        yield
    finally:
        if signal.getsignal(signal.SIGTERM) is handle:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
