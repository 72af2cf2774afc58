"""A TCP balancer with the faults of a network. TLS and HTTP/2 pass through it untouched."""

import asyncio
import contextlib
import random
import socket
import struct
import threading
import time
from collections.abc import Callable, Coroutine, Iterable
from dataclasses import dataclass

from .process import free_port

_RESET_ON_CLOSE = struct.pack("ii", 1, 0)
_TLS_HANDSHAKE_FLIGHTS = 2  # the client's next one carries its request


@dataclass(frozen=True)
class Delay:
    """In seconds. Unless `handshakes` is set, a TLS 1.3 connection still opens at once."""

    request: float = 0
    reply: float = 0
    handshakes: bool = False


@dataclass(eq=False)
class _Link:
    backend: int
    client: asyncio.StreamWriter
    dead: bool = False
    flights: int = 0  # runs of bytes in one direction; the client's have odd numbers


class Balancer:
    """Picks a backend, which is a loopback port, at random for each connection."""

    def __init__(self, backends: Iterable[int], host: str = "127.0.0.1", port: int = 0) -> None:
        self.backends = set(backends)  # those in rotation
        self.hung: set[int] = set()  # these accept and never answer, also on open connections
        self.delay = Delay()
        self.on_request: Callable[[bytes], object] = lambda _: None  # sees what clients send
        self.host, self.port = host, port or free_port()
        self._links: dict[_Link, asyncio.Task[None]] = {}
        self._flowing = asyncio.Event()
        self._listener: asyncio.Server | None = None
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.heal()

    def refuse(self) -> None:
        """Open connections are reset, and nothing listens."""
        self._run(self._stop_listening())
        self.reset_connections()

    def cut(self) -> None:
        """Nothing passes either way. What was sent meanwhile arrives after heal()."""
        self._loop.call_soon_threadsafe(self._flowing.clear)

    def heal(self) -> None:
        """Ends a refusal or a cut."""
        self._run(self._listen())

    def stall_connections(self) -> None:
        """Open connections go silent for good. New ones work."""
        for link in list(self._links):
            link.dead = True

    def reset_connections(self) -> None:
        self._run(self._reset_connections())

    def close(self) -> None:
        self.refuse()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _run(self, work: Coroutine[None, None, None]) -> None:
        asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _listen(self) -> None:
        self._flowing.set()
        if not self._listener:
            self._listener = await asyncio.start_server(
                self._accept, self.host, self.port, backlog=socket.SOMAXCONN
            )

    async def _stop_listening(self) -> None:
        if self._listener:
            self._listener.close()
        self._listener = None

    async def _reset_connections(self) -> None:
        links = dict(self._links)
        for link, task in links.items():
            if not link.client.is_closing():
                sock = link.client.get_extra_info("socket")
                sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
                link.client.transport.abort()
            task.cancel()
        await asyncio.gather(*links.values(), return_exceptions=True)

    def _accept(self, reader: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        link = _Link(random.choice(list(self.backends)), client)
        self._links[link] = task = self._loop.create_task(self._serve(link, reader))
        task.add_done_callback(lambda _: self._links.pop(link))

    async def _serve(self, link: _Link, requests: asyncio.StreamReader) -> None:
        with contextlib.suppress(OSError), contextlib.closing(link.client):
            replies, server = await asyncio.open_connection("127.0.0.1", link.backend)
            with contextlib.closing(server):
                await asyncio.gather(
                    self._carry(link, requests, server, is_request=True),
                    self._carry(link, replies, link.client, is_request=False),
                )

    async def _carry(
        self, link: _Link, source: asyncio.StreamReader, to: asyncio.StreamWriter, is_request: bool
    ) -> None:
        """One direction. The end of the stream travels as an empty chunk."""
        under_way: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()

        async def receive() -> None:
            with contextlib.suppress(OSError):
                while chunk := await source.read(1 << 16):
                    if is_request:
                        self.on_request(chunk)
                    link.flights += link.flights % 2 != is_request
                    under_way.put_nowait((self._due(link, is_request), chunk))
            under_way.put_nowait((self._due(link, is_request), b""))

        async def deliver() -> None:
            while True:
                due, chunk = await under_way.get()
                await asyncio.sleep(due - time.monotonic())
                await self._flowing.wait()
                link.dead = link.dead or link.backend in self.hung
                if not chunk:
                    break
                if not link.dead and not to.is_closing():
                    to.write(chunk)
            if is_request or not link.dead:  # a client never learns that a dead link has closed
                to.close()

        await asyncio.gather(receive(), deliver())

    def _due(self, link: _Link, is_request: bool) -> float:
        delay = self.delay
        if link.flights <= _TLS_HANDSHAKE_FLIGHTS and not delay.handshakes:
            return 0
        return time.monotonic() + (delay.request if is_request else delay.reply)
