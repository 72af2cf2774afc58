"""One attachment to the sidecar, which takes its close as proof that the work has ended."""

import asyncio
import contextlib
import json
import socket
from collections.abc import Callable
from dataclasses import dataclass

from ._clock import now
from ._forks import Forks
from ._sidecar import Connection, Sidecar, SidecarError


@dataclass(frozen=True)
class Event:
    leader: bool
    draining: bool
    reason: str
    token: int
    end: float  # of the grant or, in a drain, of the time for which the Lease is held; else 0
    length: float  # of the longest grant so far on this stream

    @classmethod
    def parse(cls, data: bytes, sent: float, longest: float) -> "Event":
        status = json.loads(data)
        left = max(status["validForMs"], status["heldForMs"]) / 1000
        return cls(
            leader=status["leader"],
            draining=status["state"] == "draining",
            reason=status["reason"],
            token=status["token"],
            end=sent + status["waitedMs"] / 1000 + left if left else 0,
            length=max(longest, left),
        )


class Lifeline:
    """Nothing but close() and the death of the process closes it: no error, and no timeout."""

    def __init__(
        self,
        sidecar: Sidecar,
        forks: Forks,
        heartbeat: float,
        delay: float,
        report: Callable[[Event | Exception], None],
    ) -> None:
        self.attached = False
        self._sidecar, self._forks, self._heartbeat = sidecar, forks, heartbeat
        self._report = report
        self._connection: Connection | None = None
        self._tasks = [asyncio.create_task(self._listen(delay))]

    def close(self) -> None:
        self._end_tasks()
        if connection := self._connection:
            self._connection = None
            with contextlib.suppress(OSError):  # it has been reset
                # Unlike a close, this takes effect even if a child has a copy.
                connection.writer.get_extra_info("socket").shutdown(socket.SHUT_RDWR)
            self._forks.lifelines.discard(connection)
            connection.writer.close()

    def _end_tasks(self) -> None:
        self.attached = False
        for task in self._tasks:
            task.cancel()

    async def _listen(self, delay: float) -> None:
        try:
            await asyncio.sleep(delay)
            await self._stream()
        except Exception as error:
            self._end_tasks()
            if isinstance(error, SidecarError):  # it never became a lifeline
                self.close()
            self._report(error)

    async def _stream(self) -> None:
        query = f"attach=true&lifeline=true&heartbeat={round(self._heartbeat * 1000)}ms"
        request = self._sidecar.request(f"POST /start?{query} HTTP/1.0")  # which has no chunks
        self._connection = connection = await self._sidecar.connect()
        self._forks.lifelines.add(connection)
        sent = now()
        await connection.ask(request)
        self.attached = True
        self._tasks.append(asyncio.create_task(self._send_heartbeats()))
        longest = 0.0
        while line := await connection.reader.readline():
            if line.startswith(b"data:"):
                event = Event.parse(line.removeprefix(b"data:"), sent, longest)
                longest = event.length
                self._report(event)
        raise ConnectionError("the sidecar ended the stream")

    async def _send_heartbeats(self) -> None:
        while True:
            due = now() + self._heartbeat / 2
            with contextlib.suppress(Exception):  # the stream shows what comes of a failure
                await self._sidecar.call("GET", "/leader")
            await asyncio.sleep(due - now())
