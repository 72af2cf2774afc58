"""Requests to the sidecar. The standard library has no HTTP client for asyncio."""

import asyncio
import json
import os
import re
import secrets
from dataclasses import dataclass
from pathlib import Path

_TIMEOUT = 3.0
_LONGEST_ANSWER = 64 * 1024
_URL = re.compile(
    r"unix:(?P<path>.+)|http://(?:(?P<host>[\w.-]+)|\[(?P<ipv6>[0-9A-Fa-f:.]+)\]):(?P<port>\d+)/?"
)


class SidecarError(Exception):
    """The sidecar refused a request."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(status, detail)
        self.status = status
        self.detail = detail

    def __str__(self) -> str:
        return f"the sidecar answered {self.status}: {self.detail}"


@dataclass(frozen=True)
class Connection:
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    async def ask(self, request: bytes) -> None:
        """Reads the whole answer, unless it is a stream."""
        self.writer.write(request)
        head = await self.reader.readuntil(b"\r\n\r\n")
        status = int(head[9:12])
        length = re.search(rb"(?im)^content-length: *(\d+)", head)
        body = await self.reader.readexactly(min(int(length[1]), _LONGEST_ANSWER) if length else 0)
        if status not in (200, 202):
            raise SidecarError(status, _detail_in(body))


def _detail_in(problem: bytes) -> str:
    try:
        return str(json.loads(problem)["detail"])
    except (ValueError, LookupError, TypeError):
        return "is this the sidecar's address?"


class Sidecar:
    def __init__(self, url: str | None, auth_file: str | os.PathLike[str] | None) -> None:
        self.url = url or os.environ.get("LEASEHOLD_URL") or "http://127.0.0.1:4040"
        address = _URL.fullmatch(self.url)
        if not address or not (address["path"] or 0 < int(address["port"]) < 2**16):
            raise ValueError(
                f"the sidecar's URL {self.url!r} must be http://HOST:PORT or unix:PATH"
            )
        self._address = address
        self._auth_file = auth_file or os.environ.get("LEASEHOLD_AUTH_FILE")
        self._owner = f"python-{secrets.token_hex(8)}"
        self._idle: list[Connection] = []

    def request(self, line: str) -> bytes:
        lines = [line, "Host: localhost", f"Leasehold-Owner: {self._owner}", "Content-Length: 0"]
        if self._auth_file:  # read each time, because the sidecar may not have made it yet
            secret = Path(self._auth_file).read_text().strip()
            if not secret.isprintable():
                raise ValueError(f"{self._auth_file} must hold a secret on one line")
            lines.append(f"Authorization: Bearer {secret}")
        return "\r\n".join([*lines, "", ""]).encode()

    async def connect(self) -> Connection:
        async with asyncio.timeout(_TIMEOUT):
            if path := self._address["path"]:
                return Connection(*await asyncio.open_unix_connection(path))
            host = self._address["host"] or self._address["ipv6"]
            return Connection(*await asyncio.open_connection(host, int(self._address["port"])))

    async def call(self, method: str, target: str) -> None:
        """Keeps the connection, so that a confirmation finds one ready."""
        request = self.request(f"{method} {target} HTTP/1.1")
        if any(connection.reader.at_eof() for connection in self._idle):
            self.close_idle()
        connection = self._idle.pop() if self._idle else await self.connect()
        try:
            async with asyncio.timeout(_TIMEOUT):
                await connection.ask(request)
        except BaseException:
            connection.writer.close()
            raise
        self._idle.append(connection)

    def close_idle(self) -> None:
        while self._idle:
            self._idle.pop().writer.close()
