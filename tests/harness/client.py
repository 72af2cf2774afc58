"""The sidecar's HTTP API, as an app sees it."""

import http.client
import json
import re
import select
import socket
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from .api import Json
from .process import PATIENCE


@dataclass(frozen=True)
class Reply:
    """`reply["token"]` reads a field of the body. Times are time.monotonic()."""

    status: int
    headers: http.client.HTTPMessage
    body: bytes
    sent: float
    received: float

    @property
    def json(self) -> Json:
        result: Json = json.loads(self.body)
        return result

    def __getitem__(self, name: str) -> Any:
        return self.json[name]

    def has(self, **fields: object) -> bool:
        return fields.items() <= self.json.items()

    @property
    def problem(self) -> tuple[int, str]:
        """An error's status and code."""
        assert self.headers["Content-Type"] == "application/problem+json", self.body
        return self.status, self["code"]

    @property
    def grant_end(self) -> float:
        return self.sent + float(self["waitedMs"] + self["validForMs"]) / 1000


class Call:
    """A request that has been sent. Read it as one reply, or as a stream of events."""

    def __init__(self, sock: socket.socket, method: str, head: bytes) -> None:
        self.socket = sock
        self.comments = 0
        self._response = http.client.HTTPResponse(sock, method=method)
        self.sent = time.monotonic()
        sock.sendall(head)

    def __enter__(self) -> "Call":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._response.close()
        self.socket.close()

    def answered_within(self, seconds: float) -> bool:
        poll = select.poll()
        poll.register(self.socket, select.POLLIN)
        return bool(poll.poll(seconds * 1000))

    @property
    def response(self) -> http.client.HTTPResponse:
        self._response.begin()  # does nothing the second time
        return self._response

    def _reply(self, body: bytes) -> Reply:
        return Reply(self.response.status, self.response.headers, body, self.sent, time.monotonic())

    def reply(self) -> Reply:
        with self:
            return self._reply(self.response.read())

    def event(self) -> Reply | None:
        """The next server-sent event, or None at the end of the stream."""
        while line := self.response.readline():
            if line.startswith(b"data: "):
                return self._reply(line.removeprefix(b"data: "))
            self.comments += line.startswith(b":")
        return None

    def until(self, **fields: object) -> Reply:
        """The next event with these fields."""
        deadline = time.monotonic() + PATIENCE
        while (event := self.event()) and time.monotonic() < deadline:
            if event.has(**fields):
                return event
        raise AssertionError(f"the stream showed no {fields}; last: {event and event.json}")


class Client:
    """Talks to `http://HOST:PORT` or `unix:PATH`, on a new connection each time."""

    def __init__(self, url: str, secret: str | None = None) -> None:
        self.url = url
        self.secret = secret

    def connect(self, timeout: float = PATIENCE, receive_buffer: int = 0) -> socket.socket:
        address: str | tuple[str, int] = self.url.removeprefix("unix:")
        family = socket.AF_UNIX
        if not self.url.startswith("unix:"):
            url = urlsplit(self.url)
            address = (url.hostname or "", url.port or 80)
            family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        sock = socket.socket(family)
        sock.settimeout(timeout)
        if receive_buffer:
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, receive_buffer)
        try:
            sock.connect(address)
        except OSError:
            sock.close()
            raise
        return sock

    def send(
        self,
        method: str,
        path: str,
        headers: Mapping[str, str] | None = None,
        timeout: float = PATIENCE,
    ) -> Call:
        """Sends a request without waiting for the answer."""
        fields = {"Host": "localhost"}
        if self.secret is not None:
            fields["Authorization"] = f"Bearer {self.secret}"
        fields.update(headers or {})
        lines = [f"{method} {path} HTTP/1.1", *(f"{k}: {v}" for k, v in fields.items()), "", ""]
        return Call(self.connect(timeout), method, "\r\n".join(lines).encode())

    def get(self, path: str, headers: Mapping[str, str] | None = None) -> Reply:
        return self.send("GET", path, headers).reply()

    def post(self, path: str, headers: Mapping[str, str] | None = None) -> Reply:
        return self.send("POST", path, headers).reply()

    def status(self) -> Reply:
        """Neither a grant nor a heartbeat, so looking changes nothing."""
        return self.get("/status")

    def wait_until(self, test: Callable[[Reply], object], what: str) -> Reply:
        deadline = time.monotonic() + PATIENCE
        status = self.status()
        while not test(status):
            if time.monotonic() > deadline:
                raise AssertionError(f"waited for {what}; the status is {status.json}")
            status = self.get(f"/status?after={status['revision']}&wait=1s")
        return status

    def wait_for(self, **fields: object) -> Reply:
        """Waits for a status with these fields, without opening a grant."""
        return self.wait_until(lambda status: status.has(**fields), str(fields))

    def stays(self, seconds: float, **fields: object) -> None:
        """Fails if the status ever lacks these fields during the next seconds."""
        end = time.monotonic() + seconds
        status = self.status()
        while status.has(**fields):
            if (left := round((end - time.monotonic()) * 1000)) <= 0:
                return
            status = self.get(f"/status?after={status['revision']}&wait={left}ms")
        raise AssertionError(f"the status did not stay {fields}: {status.json}")

    def metrics(self) -> dict[str, float]:
        """Samples by `name{labels}`, without the `lease` label that they share."""
        text = re.sub(r'lease="[^"]*",?', "", self.get("/metrics").body.decode())
        lines = text.replace(",}", "}").replace("{}", "").splitlines()
        samples = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        return {series: float(value) for series, value in samples}

    def wait_for_error(self, text: str = "") -> str:
        status = self.wait_until(lambda s: s["error"] and text in s["error"], f"error {text!r}")
        return str(status["error"])

    def grant(self) -> Reply:
        """Waits to be told "you lead", which opens a grant."""
        reply = self.get("/fence?wait=25s")
        assert reply.status == 200, f"no grant: {reply.json}; the status is {self.status().json}"
        return reply
