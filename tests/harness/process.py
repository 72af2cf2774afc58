"""Child processes that cannot outlive us, loopback ports, and waiting for a condition."""

import contextlib
import ctypes
import os
import random
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, Any, TypeVar

T = TypeVar("T")

PATIENCE = 30.0  # seconds; only a failing test waits this long

_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl
# The kernel signals a child when the *thread* that forked it ends, so one lasting thread forks all.
_forker = ThreadPoolExecutor(max_workers=1)
_port_claims: list[socket.socket] = []


def clean_env(home: Path, extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """An environment that leads to no cluster and no proxy of the developer's."""
    kept = {k: v for k, v in os.environ.items() if k == "PATH" or k.endswith("SAN_OPTIONS")}
    return {**kept, "HOME": str(home), **(extra or {})}


def spawn(
    argv: Sequence[str | Path],
    env: Mapping[str, str],
    output: Path | int,
    cwd: Path | None = None,
) -> subprocess.Popen[bytes]:
    """Starts argv with stdout and stderr appended to a file, or sent to a descriptor."""

    def start(sink: IO[Any] | int) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            argv,
            env=env,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=sink,
            stderr=subprocess.STDOUT,
            start_new_session=True,  # Ctrl-C reaches only us, and we stop children in order
            preexec_fn=lambda: _prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL)),
        )

    if isinstance(output, int):
        return _forker.submit(start, output).result()
    with output.open("ab") as file:
        return _forker.submit(start, file).result()


def kill(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.wait()


def children_of(pid: int) -> list[int]:
    def parent(stat: Path) -> int | None:
        with contextlib.suppress(OSError):
            return int(stat.read_text().rsplit(")", 1)[1].split()[1])
        return None

    return [int(s.parent.name) for s in Path("/proc").glob("[0-9]*/stat") if parent(s) == pid]


def descendants(pid: int) -> list[int]:
    return [x for child in children_of(pid) for x in (child, *descendants(child))]


def free_port() -> int:
    """A port that neither a parallel test nor an outgoing connection will take meanwhile."""
    while True:
        port = random.SystemRandom().randrange(12000, 32000)  # below the ephemeral range
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0leasehold-test-port-{port}")
            socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            claim.close()
        else:
            _port_claims.append(claim)
            return port


def eventually(
    probe: Callable[[], T | None], what: str, timeout: float = PATIENCE, interval: float = 0.05
) -> T:
    """Returns the first true result of probe."""
    deadline = time.monotonic() + timeout
    while not (result := probe()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout:g} s for {what}")
        time.sleep(interval)
    return result


def throughout(seconds: float, probe: Callable[[], object], what: str) -> None:
    """Fails if probe is ever false during the next seconds."""
    start = time.monotonic()
    while (elapsed := time.monotonic() - start) < seconds:
        if not probe():
            raise AssertionError(f"untrue after {elapsed:.2f} s: {what}")
        time.sleep(0.1)


def memory_kib(pid: int, field: str = "VmRSS") -> int:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split(f"{field}:")[1].split()[0])
