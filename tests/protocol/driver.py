"""A client's driver, and what its work reports to us."""

import contextlib
import fcntl
import os
import socket
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from harness import BINARY

DRIVERS = Path(__file__).parent / "drivers"


@dataclass(frozen=True)
class Driver:
    directory: Path
    env: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def built(cls, name: str, scratch: Path) -> "Driver":
        """Builds it once, however many processes share the scratch directory."""
        directory, output = DRIVERS / name, scratch / f"driver-{name}"
        env = {"DRIVER_BUILD": str(output), "DRIVER_BINARY": str(BINARY)}
        output.mkdir(exist_ok=True)
        with (output / ".built").open("a+") as marker:
            fcntl.flock(marker, fcntl.LOCK_EX)
            if (directory / "build").exists() and not os.fstat(marker.fileno()).st_size:
                subprocess.run(["./build"], cwd=directory, env=os.environ | env, check=True)
                marker.write("yes")
        return cls(directory, env)


class Work:
    """The work of one term. It runs for as long as its connection to us is open."""

    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self.gone = False
        self.excused = False  # nobody could wait for it, so it need only have been told to stop
        self.frozen = False
        self._received = b""

    def read(self) -> None:
        """Takes in all that has arrived, without waiting."""
        with contextlib.suppress(BlockingIOError):
            with contextlib.suppress(ConnectionResetError):
                while data := self.connection.recv(4096, socket.MSG_DONTWAIT):
                    self._received += data
            self.gone = True

    def order(self, line: str) -> None:
        with contextlib.suppress(ConnectionError):  # a client may have killed it
            self.connection.sendall(f"{line}\n".encode())

    def _said(self, word: str) -> str | None:
        """The rest of the line that begins with this word."""
        lines = (line.partition(" ") for line in self._received.decode().split("\n")[:-1])
        return next((rest for first, _, rest in lines if first == word), None)

    @property
    def token(self) -> int | None:
        text = self._said("start")
        return None if text is None else int(text)

    @property
    def reason(self) -> str | None:
        """None until it is told to stop, and empty if its client doesn't say why."""
        return self._said("stopping")

    @property
    def active(self) -> bool:
        return not self.gone and self.reason is None
