"""Sidecars with --ride-out, each behind its own ways to the API server and from its peers."""

import contextlib
import http.client
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs, urlsplit

from .api import Json
from .client import Client
from .process import eventually, free_port
from .sandbox import Sandbox
from .sidecar import FAST, Timings

EVERYONE = "*"


class PeerRelay(ThreadingHTTPServer):
    """Stands in front of one peer port. It keeps each call, and drops those of chosen peers."""

    def __init__(self, port: int) -> None:
        self.target_port = port
        self.calls: list[str] = []
        self.cut_from: set[str] = set()
        super().__init__(("127.0.0.1", 0), _PeerCall)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, *_: object) -> None:
        """Sidecars are killed and cut off on purpose."""


class _PeerCall(BaseHTTPRequestHandler):
    server: PeerRelay

    def do_POST(self) -> None:
        peer = parse_qs(urlsplit(self.path).query)["peer"][0].split("_lh-")[0]
        if self.server.cut_from & {peer, EVERYONE}:
            self.rfile.read()  # until the caller gives up
            return
        upstream = http.client.HTTPConnection("127.0.0.1", self.server.target_port, timeout=10)
        with contextlib.closing(upstream):
            upstream.request("POST", self.path)
            reply = upstream.getresponse()
            body = reply.read()
        self.server.calls.append(self.path)
        self.send_response(reply.status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


class Rider:
    def __init__(
        self, box: Sandbox, name: str, *flags: str, timings: Timings = FAST, **options: Any
    ) -> None:
        port = free_port()
        self.peer_port = Client(f"http://127.0.0.1:{port}")
        self.api = box.relay()
        self.peers = box.enter_context(contextlib.closing(PeerRelay(port)))
        defaults = [
            "--ride-out=5m",
            f"--peer-listen=[127.0.0.1]:{port}",
            f"--peer-advertise=127.0.0.1:{self.peers.server_port}",
        ]
        self.sidecar = box.sidecar(
            name, *defaults, *flags, timings=timings, via=self.api, **options
        )

    def cut_off_from_everything(self) -> None:
        self.api.cut()
        self.peers.cut_from.add(EVERYONE)


def ride_terms(box: Sandbox) -> Json:
    terms: Json = json.loads(box.lease()["metadata"]["annotations"]["leasehold/ride-out"])
    return terms


def wait_for_deputies(box: Sandbox, *names: str) -> None:
    """Until the Lease names just these, and has been renewed since, so that they all know."""

    def named() -> bool:
        return sorted(name.split("_lh-")[0] for name in ride_terms(box)["deputies"]) == sorted(
            names
        )

    eventually(named, f"the deputies to be {names}")
    box.wait_for_renewals()
