"""A worker that knows of no election. It is slow to start, and finishes its work on SIGINT."""

import signal
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from log import log  # type: ignore[import-not-found]

START_SECONDS = 3  # longer than its liveness probe alone would allow
STOP_SECONDS = 1
stopping, unready = threading.Event(), threading.Event()


class Health(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        healthy = self.path == "/healthz" or (self.path == "/ready" and not unready.is_set())
        self.send_response(200 if healthy else 503)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


def serve() -> None:
    time.sleep(START_SECONDS)
    server = ThreadingHTTPServer(("", 8080), Health)
    log("listening", time.time())
    server.serve_forever()


def work() -> None:
    log("work", time.time(), began)
    time.sleep(0.02)


signal.signal(signal.SIGINT, lambda *_: stopping.set())
signal.signal(signal.SIGUSR1, lambda *_: unready.set())
began = time.time()
threading.Thread(target=serve, daemon=True).start()
while not stopping.is_set():
    work()
end = time.time() + STOP_SECONDS
while time.time() < end:
    work()
log("stopped", time.time())
