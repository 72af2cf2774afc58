"""The command that `leasehold exec` runs for one term."""

import os
import signal
import socket
import sys
import threading


def report_sigterm() -> None:
    signal.sigwait({signal.SIGTERM})
    runner.sendall(b"stopping\n")


signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
runner = socket.socket()
runner.connect(("127.0.0.1", int(os.environ["DRIVER_PORT"])))
runner.sendall(f"start {os.environ['LEASEHOLD_TOKEN']}\n".encode())
threading.Thread(target=report_sigterm, daemon=True).start()
sys.exit(runner.makefile().readline() != "finish\n")
