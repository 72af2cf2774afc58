"""What a sidecar costs while it waits: requests, CPU and memory."""

import contextlib
import time
from collections.abc import Iterator

from harness import BINARY, Call, Relay, Sandbox, Sidecar
from harness.process import memory_kib

from .handovers import pair, time_handovers
from .peer_sidecar import PeerSidecar
from .rig import DEFAULTS, Rig, Series, manual

QUIET_SECONDS = 165  # a whole number of a follower's 55 s keep-alive reads


def cpu_ms(sidecar: Sidecar | PeerSidecar) -> float:
    process_clock = (~sidecar.process.pid << 3) | 2  # as clock_getcpuclockid makes it
    return 1000 * time.clock_gettime(process_clock)


def resident_mb(sidecar: Sidecar | PeerSidecar) -> list[float]:
    return [memory_kib(sidecar.process.pid) * 1024 / 1e6]


def attach_app(box: Sandbox, sidecar: Sidecar, state: str) -> None:
    box.spawn("app", [BINARY, "exec", f"--url={sidecar.url}", "--", "sleep", "3600"])
    sidecar.wait_for(state=state)


def requests_a_second(relay: Relay, since: float) -> list[float]:
    count = sum(exchange.is_lease and exchange.time >= since for exchange in list(relay.requests))
    return [count / (time.monotonic() - since)]


def idle(rig: Rig) -> Series:
    seconds = rig.scaled(QUIET_SECONDS)
    with rig.box() as box, rig.box() as peer_box:
        leader, follower = pair(box)
        attach_app(box, leader, "leader")
        attach_app(box, follower, "candidate")
        relay, peer_relay = box.relay(), peer_box.relay()
        box.sidecar("counted", timings=DEFAULTS, via=relay)
        measured: dict[str, Sidecar | PeerSidecar] = {
            "leader": leader,
            "follower": follower,
            "peer leader": PeerSidecar(rig, peer_box, "a").leading(),
            "peer follower": PeerSidecar(rig, peer_box, "b"),
        }
        PeerSidecar(rig, peer_box, "counted", peer_relay)
        time.sleep(2)

        began, before = time.monotonic(), {name: cpu_ms(each) for name, each in measured.items()}
        time.sleep(seconds)
        series = {
            "follower requests": requests_a_second(relay, began),
            "peer follower requests": requests_a_second(peer_relay, began),
        }
        for name, sidecar in measured.items():
            series[f"{name} cpu"] = [(cpu_ms(sidecar) - before[name]) * 60 / seconds]
            series[f"{name} memory"] = resident_mb(sidecar)
        return series


@contextlib.contextmanager
def long_polls(sidecar: Sidecar, count: int) -> Iterator[list[Call]]:
    path = f"/leader?after={sidecar.status()['revision']}&wait=1m"
    with contextlib.ExitStack() as stack:
        calls = [stack.enter_context(sidecar.send("GET", path)) for _ in range(count)]
        time.sleep(0.5)
        yield calls


def memory(rig: Rig) -> Series:
    with rig.box() as box:
        leader = manual(box, "a")
        leader.post("/start")
        leader.grant()
        time.sleep(DEFAULTS.retry + 0.5)
        with long_polls(leader, 1024):
            waiting = resident_mb(leader)
        time.sleep(rig.scaled(10))
        return {"memory waiting": waiting, "memory afterwards": resident_mb(leader)}


def churn(rig: Rig) -> Series:
    with rig.box() as box:
        sidecars, sizes = pair(box), []
        for tenth in range(1, 11):
            time_handovers(rig, box, sidecars, rig.scaled(1000), pause_ms=0)
            sizes += resident_mb(sidecars[0])
            rig.progress(f"{sizes[-1]:.2f} MB after {tenth * rig.scaled(1000):,} handovers")
        return {"churn first": sizes[:1], "churn last": sizes[-1:]}
