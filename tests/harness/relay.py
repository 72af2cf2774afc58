"""A TLS-terminating relay in front of the API server, for faults that it cannot give itself."""

import contextlib
import http.client
import json
import select
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import parse_qs, urlsplit

from .api import Json
from .cluster import Cluster
from .pki import KeyPair


@dataclass
class Response:
    """A body that is an iterable is sent in chunks, as a watch is."""

    status: int
    body: bytes | Iterable[bytes]
    headers: dict[str, str] = field(default_factory=dict)

    @classmethod
    def failure(cls, status: int, reason: str, headers: dict[str, str] | None = None) -> "Response":
        return cls(status, json.dumps(failure_status(status, reason)).encode(), headers or {})


def failure_status(code: int, reason: str) -> Json:
    fields = {"status": "Failure", "code": code, "reason": reason, "message": reason}
    return {"apiVersion": "v1", "kind": "Status", **fields}


@dataclass
class Exchange:
    """One request. An interceptor may change it before it is forwarded."""

    method: str
    path: str
    headers: dict[str, str]  # names in lower case
    body: bytes
    link: "Link"
    time: float = field(default_factory=time.monotonic)

    @property
    def is_watch(self) -> bool:
        return parse_qs(urlsplit(self.path).query).get("watch") in (["true"], ["1"])

    @property
    def is_roster(self) -> bool:
        """It is about the list of candidates, which is a second Lease."""
        return b".leasehold-candidates" in self.path.encode() + self.body

    @property
    def is_lease(self) -> bool:
        return "/leases" in self.path and not self.is_roster

    @property
    def is_lease_write(self) -> bool:
        return self.is_lease and self.method != "GET"

    def json(self) -> Any:
        return json.loads(self.body)

    def forward(self) -> Response:
        return self.link.forward(self)

    def hold(self, until: Callable[[], object] = lambda: False) -> None:
        """Waits, by default for ever. The exchange is abandoned if the client hangs up."""
        self.link.hold(until)


Interceptor = Callable[[Exchange], Response | None]


class Link(BaseHTTPRequestHandler):
    """One client connection, and its own connection to the API server."""

    protocol_version = "HTTP/1.1"

    def __init__(self, relay: "Relay", client: ssl.SSLSocket) -> None:
        self.relay = relay
        self.connection = self.request = client
        self.upstream = relay.cluster.admin.connect()
        self.stalled = False

    def serve(self) -> None:
        with contextlib.suppress(OSError, http.client.HTTPException), self.connection:
            self.hold(self._flowing)
            self.connection.do_handshake()
            self.setup()
            with contextlib.closing(self.upstream), self.rfile:
                self.handle()

    def drop(self) -> None:
        for sock in (self.connection, self.upstream.sock):
            with contextlib.suppress(OSError, TypeError):  # closed, or never opened
                socket.socket.shutdown(sock, socket.SHUT_RDWR)

    def hold(self, until: Callable[[], object]) -> None:
        hangup = select.poll()
        hangup.register(self.connection, select.POLLRDHUP)
        while not until():
            if hangup.poll(20):
                raise ConnectionAbortedError

    def forward(self, exchange: Exchange) -> Response:
        headers = {k: v for k, v in exchange.headers.items() if k != "content-length"}
        self.upstream.request(exchange.method, exchange.path, exchange.body or None, headers)
        self.upstream.sock.settimeout(None)
        reply = self.upstream.getresponse()
        kept = {k: v for k, v in reply.getheaders() if k in ("Date", "Retry-After")}
        if exchange.is_watch and reply.status == 200:
            return Response(reply.status, self._lines(reply), kept)
        return Response(reply.status, reply.read(), kept)

    def _lines(self, reply: http.client.HTTPResponse) -> Iterator[bytes]:
        while line := reply.readline():
            yield line

    def _flowing(self) -> bool:
        return not (self.stalled or self.relay.is_cut)

    def _travel(self) -> None:
        if self.relay.delay:
            time.sleep(self.relay.delay)
        self.hold(self._flowing)

    def _exchange(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        exchange = Exchange(self.command, self.path, headers, body, self)
        self.relay.requests.append(exchange)
        self._travel()
        response = self.relay.intercept(exchange) or exchange.forward()
        self._travel()
        self._send(response)

    do_GET = do_PUT = do_POST = do_PATCH = do_DELETE = _exchange

    def _send(self, response: Response) -> None:
        headers = {"Content-Type": "application/json", **response.headers}
        if isinstance(response.body, bytes):
            headers.setdefault("Content-Length", str(len(response.body)))
        else:
            headers["Transfer-Encoding"] = "chunked"
        lines = [f"HTTP/1.1 {response.status} Relayed", *(f"{k}: {v}" for k, v in headers.items())]
        head = "\r\n".join([*lines, "", ""]).encode()
        if isinstance(response.body, bytes):
            self.connection.sendall(head + response.body)
            return
        self.connection.sendall(head)
        for chunk in response.body:
            self._travel()
            self.connection.sendall(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        self.connection.sendall(b"0\r\n\r\n")


class Relay:
    """Forwards everything until told otherwise. Clients must use tokens, not certificates."""

    def __init__(self, cluster: Cluster, host: str = "127.0.0.1") -> None:
        self.cluster = cluster
        self.host = host
        self.requests: list[Exchange] = []  # also those that were lost
        self.connections = 0
        self.intercept: Interceptor = lambda _: None  # None forwards
        self.delay = 0.0  # seconds, each way
        self.is_cut = False
        self._refusing = False
        self._links: set[Link] = set()
        self.serve_certificate(cluster.serving)
        ipv6 = ":" in host
        family = socket.AF_INET6 if ipv6 else socket.AF_INET
        self._listener = socket.create_server((host, 0), family=family)
        self.port: int = self._listener.getsockname()[1]
        self.url = f"https://[{host}]:{self.port}" if ipv6 else f"https://{host}:{self.port}"
        threading.Thread(target=self._accept, daemon=True).start()

    def serve_certificate(self, pair: KeyPair) -> None:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(pair.cert, pair.key)
        self._tls = tls

    def cut(self) -> None:
        """Packets vanish both ways, on open connections and on new ones."""
        self.is_cut = True

    def refuse(self) -> None:
        """Open connections are closed, and new ones as they arrive."""
        self._refusing = True
        self.drop_connections()

    def heal(self) -> None:
        """Ends a cut, a refusal, a delay and an interceptor."""
        self.intercept = lambda _: None
        self.delay = 0.0
        self.is_cut = self._refusing = False

    def stall_connections(self) -> None:
        """Open connections go silent for good. New ones work."""
        for link in list(self._links):
            link.stalled = True

    def drop_connections(self) -> None:
        for link in list(self._links):
            link.drop()

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.refuse()

    def _accept(self) -> None:
        while True:
            try:
                client, _ = self._listener.accept()
            except OSError:
                return
            self.connections += 1
            threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with contextlib.suppress(OSError), client:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            secured = self._tls.wrap_socket(client, server_side=True, do_handshake_on_connect=False)
            link = Link(self, secured)
            self._links.add(link)
            if self._refusing:
                link.drop()
            link.serve()
            self._links.discard(link)
