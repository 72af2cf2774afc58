"""A real sidecar, and a driver as its app."""

import contextlib
import os
import re
import signal
import socket
import subprocess
from dataclasses import dataclass
from urllib.parse import parse_qs, urlsplit

from harness import Sandbox, Timings
from harness.balancer import Balancer
from harness.process import descendants
from harness.versions import with_large_versions

from .driver import Driver, Work


@dataclass(frozen=True)
class Setup:
    """What a script may ask of its pods."""

    timings: Timings
    heartbeat: str = "30s"
    auth_file: bool = False
    unix_socket: bool = False
    state_dir: bool = False
    large_tokens: bool = False
    ha_disabled: bool = False
    patient: bool = False  # work may outlast its grant, and its app must still lead again
    tapped: bool = False  # the app reaches the sidecar through a tap, which records and can fail


class Pod:
    def __init__(self, box: Sandbox, name: str, driver: Driver, setup: Setup) -> None:
        self.box, self.name, self.driver = box, name, driver
        self.works: list[Work] = []
        self.expected = 0  # how many of them the script has asked for
        self.apps: list[subprocess.Popen[bytes]] = []
        self.relay = box.relay()
        if setup.large_tokens:
            self.relay.intercept = with_large_versions
        self.secret = box.directory / f"{name}.secret"
        self.sidecar = box.sidecar(
            name, *self._flags(setup), timings=setup.timings, via=self.relay, start=False
        )
        self._listener = box.enter_context(socket.create_server(("127.0.0.1", 0)))
        self._listener.setblocking(False)
        self.env = {
            "LEASEHOLD_URL": self.sidecar.url,
            "DRIVER_PORT": str(self._listener.getsockname()[1]),
            "DRIVER_HEARTBEAT": setup.heartbeat,
            **({"LEASEHOLD_AUTH_FILE": str(self.secret)} if setup.auth_file else {}),
            **({"DRIVER_PATIENT": "1"} if setup.patient else {}),
            **driver.env,
        }
        self.requests = bytearray()  # all that has passed the tap
        if setup.tapped:
            tap = Balancer([urlsplit(self.sidecar.url).port or 0])
            self.tap = box.enter_context(contextlib.closing(tap))
            self.tap.on_request = self.requests.extend
            self.env["LEASEHOLD_URL"] = f"http://127.0.0.1:{tap.port}"

    def _flags(self, setup: Setup) -> list[str]:
        state = self.box.directory / f"{self.name}.state"
        state.mkdir()
        flags = {
            "--campaign=manual": not setup.ha_disabled,
            "--ha-mode=disabled": setup.ha_disabled,
            f"--auth-file={self.secret}": setup.auth_file,
            f"--listen=unix:{self.box.directory}/{self.name}.sock": setup.unix_socket,
            f"--state-dir={state}": setup.state_dir,
        }
        return [flag for flag, wanted in flags.items() if wanted]

    def start_sidecar(self) -> None:
        self.sidecar.start()
        if self.secret.exists():
            self.sidecar.secret = self.secret.read_text().strip()

    def start_app(self) -> None:
        self.apps.append(
            self.box.spawn(f"app-{self.name}", [self.driver.directory / "run"], self.env)
        )
        self.box.callback(self.signal_all, self.apps[-1], signal.SIGKILL)

    @staticmethod
    def signal_all(app: subprocess.Popen[bytes], number: int) -> None:
        """As when its whole container is frozen or killed."""
        if app.poll() is None:
            for pid in [app.pid, *descendants(app.pid)]:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, number)

    def accept_work(self) -> Work | None:
        try:
            connection, _ = self._listener.accept()
        except BlockingIOError:
            return None
        self.works.append(Work(self.box.enter_context(connection)))
        return self.works[-1]

    @property
    def work(self) -> Work:
        """The latest that the script has asked for."""
        return self.works[self.expected - 1]

    def excuse_work(self) -> None:
        for work in self.works:
            work.excused = True

    def confirmed_tokens(self) -> list[str]:
        """One for each POST /stop that has passed the tap; empty for one that named no token."""
        targets = re.findall(r"POST (/stop\S*) HTTP", bytes(self.requests).decode())
        return [parse_qs(urlsplit(target).query).get("token", [""])[0] for target in targets]
