"""--ride-out at short timings, beside client-go at its usual ones."""

import json
import random
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import ROOT, Cluster, ControlPlane, Sandbox, Sidecar, Timings, eventually, free_port

from .elections import ClientGo, Outcome, Route, Streaming
from .footprint import QUIET_SECONDS, attach_app, cpu_ms, resident_mb
from .rig import Rig, Series, in_lanes

SHORT = Timings(3, 2, 0.5)
OUTAGE_SECONDS = 240
ELECTIONS = 10  # on each side, in the outage


def ride_flags() -> list[str]:
    return ["--ride-out=5m", f"--peer-listen=127.0.0.1:{free_port()}"]


class Riding(Streaming):
    timings = SHORT
    candidates = ("a", "b", "c")

    def _flags(self) -> list[str]:
        return ride_flags()


class UsualClientGo(ClientGo):
    timings = Timings(15, 10, 2)


def wait_for_two_deputies(box: Sandbox, lease: str = Sandbox.lease_name) -> None:
    def named() -> bool:
        notes = box.admin.get(f"{box.leases}/{lease}")["metadata"].get("annotations", {})
        return len(json.loads(notes.get("leasehold/ride-out", "{}")).get("deputies", [])) == 2

    eventually(named, f"two deputies in {lease}", interval=0.2)


def outage(rig: Rig, plane: ControlPlane, electors: Path) -> Series:
    """It counts from the stop of the API server until every election has a leader again."""
    with rig.box(plane.cluster) as box:
        shared = (box, Route(plane.cluster.url), rig.scaled(ELECTIONS))
        theirs, ours = UsualClientGo(*shared, electors), Riding(*shared)
        for side in (theirs, ours):
            side.start()
            eventually(side.all_led, f"{side.prefix} to lead", 60, 0.5)
        for lease in ours.leases:
            wait_for_two_deputies(box, lease)

        start = time.time()
        plane.kill_api_server()
        time.sleep(rig.scaled(OUTAGE_SECONDS))
        plane.start_api_server()
        series = {"outage seconds": [time.time() - start]}
        time.sleep(SHORT.duration)  # a term that the server's return has doomed must end first
        for side in (theirs, ours):
            eventually(side.all_led, f"{side.prefix} to lead again", 600, 0.5)
        end = time.time()
        for side in (theirs, ours):
            outcomes = [Outcome.of(side.terms(lease), start, end) for lease in side.leases]
            series[f"outage {side.prefix} kept"] = [x.kept for x in outcomes]
            series[f"outage {side.prefix} leaderless"] = [x.leaderless for x in outcomes]
            series[f"outage {side.prefix} overlap"] = [x.overlap for x in outcomes]
        return series


def lost_node(rig: Rig, cluster: Cluster) -> Series:
    """The leader is frozen, since a lost node doesn't even reset its connections."""

    def replace_leader(box: Sandbox, leader: Sidecar, token: int) -> float:
        wait_for_two_deputies(box)
        time.sleep(random.uniform(0, 2 * SHORT.retry))
        lost = time.monotonic()
        leader.freeze()
        later = eventually(lambda: [g for g in box.ledger.grants if g.token > token], "a leader")
        leader.kill()
        return 1000 * (later[0].start - lost)

    def lane() -> list[float]:
        gaps, apps = [], {}
        with rig.box(cluster) as box:
            for number in range(rig.scaled(20) + 2):
                sidecar = box.sidecar(f"pod-{number}", *ride_flags(), timings=SHORT)
                apps[sidecar] = box.app(sidecar)
                if len(apps) == 3:
                    grant = eventually(lambda: box.ledger.grants, "a leader")[-1]
                    gaps.append(replace_leader(box, grant.holder, grant.token))
                    apps.pop(grant.holder).close()
        return gaps

    return {"riding lost": in_lanes(5, lane)}


def peer_lost_node(rig: Rig, cluster: Cluster, electors: Path) -> list[float]:
    """One process leads every election, at even phases of the retry period, and is killed."""
    with rig.box(cluster) as box:
        side = UsualClientGo(box, Route(cluster.url), 20, electors)
        leaders = side.launch("a")
        eventually(side.all_led, "client-go to lead", interval=0.5)
        side.launch("b")
        time.sleep(random.uniform(3, 4) * side.timings.retry)
        lost = time.time()
        leaders.kill()
        eventually(lambda: all(side.terms(x)[1:] for x in side.leases), "successors", 60, 0.5)
        return [1000 * (side.terms(lease)[1].start - lost) for lease in side.leases]


def trio(box: Sandbox, rides: bool) -> list[Sidecar]:
    return [
        box.sidecar(name, "--campaign=manual", *(ride_flags() if rides else []), timings=SHORT)
        for name in "abc"
    ]


def handover(rig: Rig, cluster: Cluster) -> Series:
    """Rounds with and without deputies take turns, so that both see the same noise."""
    series: Series = {"riding handover": [], "plain handover": []}
    with rig.box(cluster) as riding, rig.box(cluster) as plain:
        trios = {"riding": trio(riding, rides=True), "plain": trio(plain, rides=False)}
        for first, *_ in trios.values():
            first.post("/start")
            first.grant()
        for number in range(rig.scaled(40)):
            wait_for_two_deputies(riding)
            for name in random.sample(list(trios), 2):
                leader, successor = trios[name][number % 3], trios[name][(number + 1) % 3]
                successor.post("/start")
                with successor.send("GET", "/fence?wait=25s") as waiting:
                    time.sleep(random.uniform(0.1, 0.1 + SHORT.retry))
                    with leader.send("POST", "/stop") as stop:
                        grant = waiting.reply()
                assert grant.status == 200, grant.body
                series[f"{name} handover"].append(1000 * (grant.received - stop.sent))
    return series


def idle(rig: Rig, cluster: Cluster) -> Series:
    seconds = rig.scaled(QUIET_SECONDS)
    with rig.box(cluster) as riding, rig.box(cluster) as plain:
        measured: dict[str, Sidecar] = {}
        for name, box in (("riding", riding), ("plain", plain)):
            leader, *followers = trio(box, rides=box is riding)
            attach_app(box, leader, "leader")
            for follower in followers:
                attach_app(box, follower, "candidate")
            measured |= {f"{name} leader": leader, f"{name} follower": followers[0]}
        wait_for_two_deputies(riding)
        before = {name: cpu_ms(sidecar) for name, sidecar in measured.items()}
        time.sleep(seconds)
        series = {}
        for name, sidecar in measured.items():
            series[f"{name} cpu"] = [(cpu_ms(sidecar) - before[name]) * 60 / seconds]
            series[f"{name} memory"] = resident_mb(sidecar)
        return series


def measure(rig: Rig) -> Series:
    """While one control plane is stopped, the rest is measured on another."""
    electors = rig.build_go(ROOT / "tests/bench/electors")
    stopped = ControlPlane(rig.directory / "ride-out/stopped")
    with stopped, ControlPlane(rig.directory / "ride-out/steady") as steady:

        def peer_rounds() -> Series:
            rounds = (peer_lost_node(rig, steady, electors) for _ in range(rig.scaled(3)))
            return {"peer lost": [gap for gaps in rounds for gap in gaps]}

        pool = ThreadPoolExecutor(3)  # not `with`, which would keep Ctrl-C waiting
        stop, quiet = pool.submit(outage, rig, stopped, electors), pool.submit(idle, rig, steady)
        peer = pool.submit(peer_rounds)
        series = lost_node(rig, steady) | peer.result()
        return series | handover(rig, steady) | quiet.result() | stop.result()
