"""The driver of the Python client's run. docs/client-protocol.md says what a driver does."""

import contextlib
import os
import socket
import threading

import leasehold


def report_end(term: leasehold.Term, runner: socket.socket) -> None:
    term.sleep()
    assert not term.active
    with contextlib.suppress(OSError):  # the work has ended first
        runner.sendall(f"stopping {term.reason.removeprefix('withdrawn')}\n".encode())


def work(term: leasehold.Term) -> None:
    with socket.socket() as runner:
        runner.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        runner.connect(("127.0.0.1", int(os.environ["DRIVER_PORT"])))
        runner.sendall(f"start {term.token}\n".encode())
        threading.Thread(target=report_end, args=[term, runner], daemon=True).start()
        with runner.makefile("rb") as orders:
            if orders.readline() != b"finish\n":
                raise RuntimeError("the work failed")
    term.check()  # which run must not take for a failure


leasehold.Client(
    heartbeat=float(os.environ["DRIVER_HEARTBEAT"].removesuffix("s")),
    exit_if_overdue="DRIVER_PATIENT" not in os.environ,
).run(work)
