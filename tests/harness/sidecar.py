"""The leasehold binary as a child process."""

import contextlib
import http.client
import json
import os
import re
import signal
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .api import Json
from .client import Client
from .process import PATIENCE, eventually, free_port, kill, memory_kib, spawn

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("TEST_BINARY", ROOT / "build/leasehold")).resolve()

_SANITIZER_REPORT = re.compile(r"\w+Sanitizer|runtime error:")


@dataclass(frozen=True)
class Timings:
    """In seconds."""

    duration: int
    deadline: float
    retry: float

    def flags(self) -> list[str]:
        return [
            f"--lease-duration={self.duration}s",
            f"--renew-deadline={round(self.deadline * 1000)}ms",
            f"--retry-period={round(self.retry * 1000)}ms",
        ]


FAST = Timings(4, 3, 0.4)  # for tests that wait for something to run out
ROOMY = Timings(60, 45, 0.5)  # for the rest: nothing runs out, so nothing passes by running out
BRISK = Timings(60, 45, 0.05)  # for many terms or attempts in a row


def ops_flag() -> str:
    return f"--ops-listen=127.0.0.1:{free_port()}"


def assert_no_sanitizer_report(output: str) -> None:
    assert not _SANITIZER_REPORT.search(output), f"a sanitizer reported:\n{output}"


class Sidecar(Client):
    def __init__(
        self, identity: str, url: str, args: Sequence[str], env: Mapping[str, str], log: Path
    ) -> None:
        super().__init__(url)
        self.identity = identity
        self.binary = BINARY
        self.args = list(args)
        self.env = dict(env)
        self.log_file = log
        log.touch()
        self.process: subprocess.Popen[bytes]
        self._exit_seen = True

    @property
    def ops(self) -> Client:
        """Needs --ops-listen, which ops_flag() gives."""
        flag = next(arg for arg in self.args if arg.startswith("--ops-listen="))
        return Client(f"http://{flag.split('=')[1]}")

    def launch(self, output: int | None = None) -> None:
        """Starts the process, or starts it again, without waiting for it."""
        sink = self.log_file if output is None else output
        self.process = spawn([self.binary, *self.args], self.env, sink, cwd=self.log_file.parent)
        self._exit_seen = False

    def wait_listening(self) -> None:
        def listening() -> bool:
            assert self.running, f"{self.identity} exited at start-up:\n{self.log()}"
            with contextlib.suppress(OSError, http.client.HTTPException):
                return bool(self.get("/healthz"))
            return False

        eventually(listening, f"{self.identity} to listen", interval=0.01)

    def start(self) -> None:
        self.launch()
        self.wait_listening()

    @property
    def running(self) -> bool:
        return self.process.poll() is None

    def terminate(self) -> None:
        self.process.send_signal(signal.SIGTERM)

    def freeze(self) -> None:
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self) -> None:
        self.process.send_signal(signal.SIGCONT)

    def kill(self) -> None:
        assert self.running, f"{self.identity} had already exited:\n{self.log()}"
        kill(self.process)
        self._exit_seen = True

    def wait_exit(self, timeout: float = PATIENCE) -> int:
        """An exit that a test has not waited for fails that test."""
        code = self.process.wait(timeout)
        self._exit_seen = True
        return code

    def log(self) -> str:
        return self.log_file.read_text(errors="replace")

    def log_records(self) -> list[Json]:
        """Needs --log-format=json."""
        return [json.loads(line) for line in self.log().splitlines()]

    def wait_for_log(self, pattern: str) -> str:
        """The first line that matches."""
        found = eventually(lambda: re.search(f".*(?:{pattern}).*", self.log()), f"log {pattern!r}")
        return found[0]

    def memory_kib(self, field: str = "VmRSS") -> int:
        return memory_kib(self.process.pid, field)

    def close(self) -> None:
        """Ends it in an orderly way, so that the exit path runs in every test."""
        if not self._exit_seen:
            assert self.running, f"{self.identity} exited by itself: {self.process.returncode}"
            try:
                self._shut_down()
            finally:
                kill(self.process)
        assert_no_sanitizer_report(self.log())

    def _shut_down(self) -> None:
        self.thaw()
        self.terminate()
        with contextlib.suppress(OSError, http.client.HTTPException):
            self.post("/stop?wait=0s")
        try:
            code = self.wait_exit(0.5)
        except subprocess.TimeoutExpired:  # cut off, so it cannot release
            self.process.send_signal(signal.SIGINT)
            code = self.wait_exit()
        assert code == 0, f"{self.identity} exited with {code}"
