"""How fast the sidecar answers, starts and exits, and what its clients add."""

import re
import select
import subprocess
import time
from datetime import datetime

from harness import BINARY, ROOT, Client, Sandbox, eventually, free_port

from .footprint import long_polls
from .peer_sidecar import PeerSidecar, answers
from .rig import BARE_HANDLER, DEFAULTS, Rig, Series, manual

ROUTES = [
    "GET /",
    "GET /leader",
    "GET /fence",
    "GET /stop",
    "GET /status",
    "GET /healthz",
    "POST /start",
    "POST /stop",
]
WAYS = ["On an open TCP connection", "On a Unix socket", "On a new TCP connection"]


def fence(rig: Rig) -> Series:
    with rig.box() as box, rig.box() as peer_box:
        leader = box.sidecar("a", timings=DEFAULTS)
        leader.grant()
        follower = box.sidecar("b", timings=DEFAULTS)
        port = free_port()
        bare = Client(f"http://127.0.0.1:{port}")
        box.spawn("bare", [BARE_HANDLER, str(port)])
        eventually(lambda: answers(bare), "the bare handler")
        servers: dict[str, tuple[Client, int]] = {
            "bare": (bare, 200),
            "yes": (leader, 200),
            "no": (follower, 409),
            "peer": (PeerSidecar(rig, peer_box, "a").leading(), 200),
        }
        orders = {"method": "GET", "target": "/fence", "connections": 16, "milliseconds": 1000}
        series: Series = {}
        for _ in range(rig.scaled(5)):  # in turns, so that all see the same noise
            for name, (server, status) in servers.items():
                for kind, samples in rig.probe(
                    "load", url=server.url, status=status, **orders
                ).items():
                    series.setdefault(f"fence {name} {kind}", []).extend(samples)
        return series


def routes(rig: Rig) -> Series:
    series = {}
    for way in WAYS:
        with rig.box() as box:
            unix = [f"--listen=unix:{box.directory}/api"] if way == "On a Unix socket" else []
            sidecar = manual(box, "a", *unix)
            sidecar.post("/start")
            sidecar.wait_for(state="leader")  # a grant to us would hold up the probe's stop
            for route in ROUTES:  # POST /stop comes last, and only its first call releases
                method, target = route.split()
                series[f"{route}, {way}"] = rig.probe(
                    "load",
                    url=sidecar.url,
                    method=method,
                    target=target,
                    status=200,
                    connections=1,
                    milliseconds=rig.scaled(300),
                    reconnect=way == "On a new TCP connection",
                )["latency"]
    return series


def renewed_at(box: Sandbox) -> float:
    return datetime.fromisoformat(box.lease()["spec"]["renewTime"]).timestamp()


def wake(rig: Rig) -> Series:
    """A handover wakes them just as a renewal is due. The drain must go on renewing."""
    series: Series = {"wake": [], "wake renewal lateness": []}
    with rig.box() as box:
        sidecar = box.sidecar("a", timings=DEFAULTS)
        for _ in range(rig.scaled(5)):
            sidecar.grant()
            with long_polls(sidecar, 1000) as calls, select.epoll() as answered:
                for call in calls:
                    answered.register(call.socket, select.EPOLLIN | select.EPOLLONESHOT)
                previous = renewed_at(box)
                due = previous + DEFAULTS.retry
                time.sleep(max(0, due - 0.010 - time.time()))
                assert not answered.poll(0), "a long-poll ended early"
                began, waiting = time.monotonic(), len(calls)
                box.annotate("leasehold/handover-to", "any")
                while waiting:
                    waiting -= len(answered.poll())
                series["wake"].append(1000 * (time.monotonic() - began))
                assert all(call.reply()["state"] == "draining" for call in calls)
                while (renewed := renewed_at(box)) == previous:
                    time.sleep(0.1)
                series["wake renewal lateness"].append(1000 * (renewed - due))
            sidecar.post("/stop")
    return series


def startup(rig: Rig) -> Series:
    with rig.box() as box:
        sidecar = box.sidecar("a", timings=DEFAULTS, start=False)
        argv = [BINARY, *sidecar.args, "--assume-new"]
        return rig.probe("startup", argv=argv, url=sidecar.url, rounds=rig.scaled(50))


def commands(rig: Rig) -> Series:
    series = {}
    with rig.box() as box:
        sidecar = manual(box, "a")
        url = f"--url={sidecar.url}"
        lead = ["sh", "-c", '"$0" start "$1" && "$0" check "$1" --wait=20s', BINARY, url]

        def measure(name: str, *args: str, **orders: object) -> None:
            argv = [BINARY, name, url, *args]
            result = rig.probe("command", argv=argv, rounds=rig.scaled(30), **orders)
            series[f"command {name}"] = result["time"]

        measure("start")
        sidecar.wait_for(state="leader")
        measure("status")
        measure("check")
        measure("watch", line=True)
        measure("stop", before=lead)
        measure("exec", "--", "true")
        probe = [BINARY, "probe", "liveness", f"--state-dir={box.directory}"]
        series["command probe"] = rig.probe("command", argv=probe, rounds=rig.scaled(30))["time"]
    return series


def go_gate(rig: Rig) -> Series:
    flags = ["-run=^$", "-bench=RequireLeader", "-benchtime=200ms", f"-count={rig.scaled(5)}"]
    output = subprocess.check_output(
        ["go", "test", *flags, "."], cwd=ROOT / "clients/go", text=True
    )
    series: Series = {}
    for name, ns, allocations in re.findall(
        r"/([a-z]+)\S*\s+\d+\s+(\S+) ns/op.*\s(\d+) allocs", output
    ):
        series.setdefault(f"gate {name}", []).append(float(ns))
        series.setdefault("gate allocations", []).append(float(allocations))
    return series
