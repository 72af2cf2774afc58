"""Keeps writing to the redis in its own pod, and logs each accepted write by redis's clock."""

import contextlib
import signal
import socket
import threading
import time

from log import log  # type: ignore[import-not-found]

# One line answers it: the time of the write, or a replica's refusal.
WRITE = b"""EVAL "redis.call('incr', 'writes') local t = redis.call('time') \
return t[1] * 1000000 + t[2]" 0\n"""
stopping = threading.Event()


def write_until_closed() -> None:
    since = 0.0
    with socket.create_connection(("127.0.0.1", 6379)) as connection:
        connection.sendall(WRITE)
        for reply in connection.makefile():
            if reply.startswith(":"):
                written = int(reply[1:]) / 1e6
                since = since or written
                log("work", written, since)
            else:
                since = 0
            time.sleep(0.02)
            connection.sendall(WRITE)


signal.signal(signal.SIGINT, lambda *_: stopping.set())  # it outlasts redis, to miss no write
while not stopping.wait(0.05):
    with contextlib.suppress(OSError):
        write_until_closed()
