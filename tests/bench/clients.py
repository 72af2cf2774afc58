"""A handover and a killed app through each client, by the drivers of the shared client scripts."""

import contextlib
import socket
import time
from pathlib import Path

from harness import clean_env, spawn
from harness.process import PATIENCE, kill
from protocol.driver import DRIVERS, Driver

from .handovers import pair
from .rig import Rig, Series

CLIENTS = {
    "go": "Go",
    "python": "Python, with threads",
    "asyncio": "Python, with asyncio",
    "node": "Node",
}
REST_SECONDS = 0.02


class Work(contextlib.ExitStack):
    """That of the next term, once it has started."""

    def __init__(self, server: socket.socket) -> None:
        super().__init__()
        self.connection = self.enter_context(server.accept()[0])
        self.connection.settimeout(PATIENCE)
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._lines = self.enter_context(self.connection.makefile())
        self.hear("start")

    def hear(self, word: str) -> None:
        assert (line := self._lines.readline()).startswith(word), line


def time_client(rig: Rig, program: Path, env: dict[str, str]) -> Series:
    series: Series = {"handover": [], "killed": []}
    with rig.box() as box, socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(PATIENCE)
        env = env | {"DRIVER_PORT": str(server.getsockname()[1]), "DRIVER_HEARTBEAT": "15s"}
        sidecars, apps = pair(box), {}

        def start_app(index: int) -> None:
            variables = clean_env(box.directory, env | {"LEASEHOLD_URL": sidecars[index].url})
            apps[index] = spawn([program], variables, box.directory / "app.log")
            box.callback(kill, apps[index])

        def time_next_work(measure: str, since: float) -> Work:
            work = box.enter_context(Work(server))
            series[measure].append(1000 * (time.monotonic() - since))
            return work

        start_app(0)
        work = box.enter_context(Work(server))
        start_app(1)
        for _ in range(rig.scaled(30)):
            sidecars[1].wait_for(state="candidate")
            box.annotate("leasehold/handover-to", "any")
            work.hear("stopping")
            time.sleep(REST_SECONDS)
            began = time.monotonic()
            work.connection.sendall(b"finish\n")
            time_next_work("handover", began)

            sidecars[0].wait_for(state="candidate")
            time.sleep(REST_SECONDS)
            began = time.monotonic()
            apps[1].kill()
            work = time_next_work("killed", began)
            start_app(1)
    return series


def measure(rig: Rig) -> Series:
    series: Series = {}
    for name in CLIENTS:
        if name == "go":  # its own build is for the race detector
            timed = time_client(rig, rig.build_go(DRIVERS / name), {})
        else:
            driver = Driver.built(name, rig.directory)
            timed = time_client(rig, driver.directory / "run", dict(driver.env))
        series |= {f"client {name} {what}": samples for what, samples in timed.items()}
    return series
