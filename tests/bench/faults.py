"""The rows of the fault table: what goes wrong with the control plane in each."""

import contextlib
import signal
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from harness import ControlPlane, Sandbox, free_port
from harness.balancer import Balancer, Delay
from harness.cluster import SERVER_NAME
from harness.namespaces import with_hosts_file
from harness.webhook import SlowWebhook

from .elections import Route

Strike = Callable[[], None]


class Stage:
    """One row's own way to the API servers, which a fault may rearrange before anybody uses it."""

    def __init__(self, plane: ControlPlane, box: Sandbox) -> None:
        self.plane = plane
        self.box = box
        self.balancer = self.add_balancer(plane.api_ports)
        self.route = Route(f"https://127.0.0.1:{self.balancer.port}")

    def add_balancer(self, to: Iterable[int], host: str = "127.0.0.1", port: int = 0) -> Balancer:
        return self.box.enter_context(contextlib.closing(Balancer(to, host, port)))


# Sets the stage, and returns what begins the fault. Unless that also ends it, the fault stays.
Preparation = Callable[[Stage], Strike]


@dataclass(frozen=True)
class Fault:
    name: str
    label: str
    prepare: Preparation
    elections: int = 10
    rounds: int = 1
    alone: bool = False  # it would reach the other rows
    cold_start: bool = False  # the candidates start under it, and nobody holds the Lease
    under_exec: bool = False


def rolling_restart(stage: Stage) -> Strike:
    def strike() -> None:
        for port in stage.plane.api_ports:
            stage.balancer.backends.remove(port)
            stage.plane.kill_api_server(port, grace=10)
            stage.plane.start_api_server(port)
            stage.balancer.backends.add(port)

    return strike


def hung_server(stage: Stage) -> Strike:
    return lambda: stage.balancer.hung.add(stage.plane.api_ports[0])


def hung_address(stage: Stage) -> Strike:
    servers, port = stage.plane.api_ports, free_port()
    first, second = (stage.add_balancer(servers, host, port) for host in ("127.0.0.2", "127.0.0.3"))
    hosts = stage.box.directory / "hosts"
    hosts.write_text(f"{first.host} {SERVER_NAME}\n{second.host} {SERVER_NAME}\n")
    stage.route = Route(f"https://{SERVER_NAME}:{port}", with_hosts_file(hosts))
    return lambda: first.hung.update(servers)


def lagging_server(stage: Stage) -> Strike:
    to_etcd, port = stage.add_balancer(stage.plane.etcd_ports), free_port()
    stage.plane.start_api_server(port, [to_etcd.port])
    stage.box.callback(stage.plane.kill_api_server, port)
    stage.balancer.backends = {stage.plane.api_ports[0], port}

    def strike() -> None:
        to_etcd.delay = Delay(reply=3, handshakes=True)

    return strike


def delayed(delay: Delay) -> Preparation:
    return lambda stage: lambda: setattr(stage.balancer, "delay", delay)


def slow_writes(stage: Stage) -> Strike:
    webhook = SlowWebhook(stage.box)
    return lambda: setattr(webhook, "delay", 7)


def resets(stage: Stage) -> Strike:
    def strike() -> None:
        for _ in range(10):
            stage.balancer.reset_connections()
            time.sleep(3.3)

    return strike


def dead_connections(stage: Stage) -> Strike:
    return stage.balancer.stall_connections


def outage(seconds: float, begin: Callable[[Balancer], None], fatal: bool = False) -> Preparation:
    """No connection from before the end of a fatal one ever answers again."""

    def strike(balancer: Balancer) -> None:
        begin(balancer)
        time.sleep(seconds)
        if fatal:
            balancer.stall_connections()
        balancer.heal()

    return lambda stage: lambda: strike(stage.balancer)


def frozen_etcd_leader(stage: Stage) -> Strike:
    def strike() -> None:
        leader = stage.plane.etcd_leader()
        leader.send_signal(signal.SIGSTOP)
        time.sleep(30)
        leader.send_signal(signal.SIGCONT)

    return strike


DELAYS = {
    "request": ("Every request arrives 7 s late", Delay(request=7)),
    "reply": ("Every reply arrives 7 s late", Delay(reply=7)),
    "split": ("Requests and replies each take 3.5 s", Delay(3.5, 3.5)),
    "link": ("TLS handshakes also take 3.5 s each way", Delay(3.5, 3.5, handshakes=True)),
}

FAULTS = [
    Fault("rolling-restart", "Each API server restarts in turn", rolling_restart, alone=True),
    Fault("hung-server", "One server of two accepts and never answers", hung_server, elections=40),
    Fault("hung-address", "The first of a name's two addresses hangs", hung_address),
    Fault("lagging-server", "One server of two hears from etcd 3 s late", lagging_server),
    *(Fault(f"delay-{name}", label, delayed(delay)) for name, (label, delay) in DELAYS.items()),
    *(
        Fault(f"cold-{name}", f"{label}, from a cold start", delayed(delay), 5, cold_start=True)
        for name, (label, delay) in DELAYS.items()
    ),
    Fault("slow-writes", "Writes take 7 s, and reads are quick", slow_writes),
    Fault("connections-reset", "Every connection is reset, ten times", resets),
    Fault("connections-dead", "Every open connection goes silent for good", dead_connections),
    Fault("outage-refused", "Connections are refused for 12 s", outage(12, Balancer.refuse)),
    Fault("outage-silent", "Nothing passes for 12 s", outage(12, Balancer.cut)),
    Fault(
        "outage-dead",
        "Nothing passes for 12 s, and then only new connections work",
        outage(12, Balancer.cut, fatal=True),
    ),
    Fault(
        "exec-refused",
        "Connections are refused for 10.5 s, under `exec`",
        outage(10.5, Balancer.refuse),
        under_exec=True,
    ),
    Fault(
        "exec-silent",
        "Nothing passes for 10.5 s, under `exec`",
        outage(10.5, Balancer.cut),
        under_exec=True,
    ),
    Fault(
        "frozen-etcd",
        "The leader of three etcd members is frozen for 30 s",
        frozen_etcd_leader,
        rounds=3,
        alone=True,
    ),
]
