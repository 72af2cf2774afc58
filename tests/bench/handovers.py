"""From one app's end to the next one's grant."""

import os
import re
import select
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from chart.helm import Helm
from harness import BINARY, ApiError, Relay, Sandbox, Sidecar, clean_env, eventually, spawn
from harness.process import PATIENCE, kill

from .peer import expiry, random_phase
from .rig import DEFAULTS, Rig, Series, in_lanes, manual

ONE_WAY_DELAY = 0.010
PADDING = {"example.com/padding": "x" * 200_000}  # Kubernetes allows 256 KiB in all


def time_handovers(
    rig: Rig,
    box: Sandbox,
    sidecars: Sequence[Sidecar],
    rounds: int,
    pause_ms: int = 10,
    floor_at: str | None = None,
) -> Series:
    floor = floor_at and {
        "server": floor_at,
        "ca": rig.cluster.ca.cert,
        "token": box.credentials.token,
        "leases": box.leases,
        "name": "floor",
    }
    if floor and not box.admin.find(f"{box.leases}/floor"):
        box.admin.post(box.leases, {"metadata": {"name": "floor"}})
    urls = [sidecar.url for sidecar in sidecars]
    return rig.probe("handover", sidecars=urls, rounds=rounds, pauseMs=pause_ms, floor=floor)


def named(prefix: str, series: Series) -> Series:
    return {f"{prefix} {name}": samples for name, samples in series.items()}


def pair(box: Sandbox) -> list[Sidecar]:
    return [manual(box, name) for name in "ab"]


def handover(rig: Rig) -> Series:
    with rig.box() as box:
        return time_handovers(rig, box, pair(box), rig.scaled(500), floor_at=rig.cluster.url)


def distant_pair(box: Sandbox) -> tuple[Relay, list[Sidecar]]:
    relay = box.relay()
    relay.delay = ONE_WAY_DELAY
    sidecars = [box.sidecar(x, "--campaign=manual", timings=DEFAULTS, via=relay) for x in "ab"]
    return relay, sidecars


def lease_connections(relay: Relay) -> int:
    return len({exchange.link for exchange in list(relay.requests) if exchange.is_lease})


def distant(rig: Rig) -> Series:
    with rig.box() as box:
        relay, sidecars = distant_pair(box)
        floor_relay = box.relay()
        floor_relay.delay = ONE_WAY_DELAY
        time.sleep(1)
        before = lease_connections(relay)
        series = time_handovers(rig, box, sidecars, rig.scaled(60), 30, floor_relay.url)
        return named("distant", {**series, "connections": [lease_connections(relay) - before]})


def distant_after_idling(rig: Rig) -> Series:
    opened = []

    def lane() -> list[float]:
        with rig.box() as box:
            relay, (a, b) = distant_pair(box)
            a.post("/start")
            a.grant()
            b.post("/start")
            time.sleep(rig.scaled(600))
            with b.send("GET", "/fence?wait=25s") as waiting:
                time.sleep(0.1)
                before = lease_connections(relay)
                with a.send("POST", "/stop") as stop:
                    gap = waiting.reply().received - stop.sent
            opened.append(lease_connections(relay) - before)
            return [1000 * gap]

    return {"idled handover": in_lanes(5, lane), "idled connections": [sum(opened)]}


def conflicts(rig: Rig) -> int:
    metrics = rig.cluster.admin.request("GET", "/metrics").decode()
    counted = r'^apiserver_request_total\{code="409".*resource="leases".*verb="PUT".* (\S+)$'
    return round(sum(map(float, re.findall(counted, metrics, re.MULTILINE))))


def crowd(rig: Rig) -> Series:
    rounds = rig.scaled(60)
    with rig.box() as box:
        two = time_handovers(rig, box, pair(box), rounds, 50)
    with rig.box() as box:
        sidecars = [manual(box, f"pod-{number}") for number in range(50)]
        before = conflicts(rig)
        fifty = time_handovers(rig, box, sidecars, rounds, 200)
        wasted = (conflicts(rig) - before) / rounds
    return {**named("two", two), **named("fifty", fifty), "fifty wasted": [wasted]}


def large_lease(rig: Rig) -> Series:
    with rig.box() as box:
        for name in (box.lease_name, "floor"):
            box.admin.post(box.leases, {"metadata": {"name": name, "annotations": PADDING}})
        series = time_handovers(rig, box, pair(box), rig.scaled(50), 30, rig.cluster.url)
        return named("large", series)


def admission_fence(rig: Rig) -> Series:
    rounds = rig.scaled(100)
    with rig.box() as box:
        unfenced = time_handovers(rig, box, pair(box), rounds)
    with rig.box() as box:
        box.allow("configmaps", ["create"])
        helm = Helm(box.directory, box.namespace, rig.cluster.kubeconfig)
        fence = {"enabled": True, "rules": [{"apiGroups": [""], "resources": ["configmaps"]}]}
        helm.install({"admissionFence": fence, "serviceAccount": {"name": "app"}})
        box.callback(helm.uninstall)

        def in_force() -> bool:
            try:
                body = {"metadata": {"generateName": "x"}}
                box.api_as(box.credentials.token).post(f"{box.core}/configmaps", body)
            except ApiError as error:
                return "ValidatingAdmissionPolicy" in str(error)
            return False

        def fenced(name: str) -> Sidecar:
            spec = {"serviceAccountName": "app", "containers": [{"name": "app", "image": "app"}]}
            box.admin.post(f"{box.core}/pods", {"metadata": {"name": name}, "spec": spec})
            bound = replace(box.credentials, token=box.token(pod=name))
            flags = ["--campaign=manual", "--admission-fence=true"]
            return box.sidecar(name, *flags, timings=DEFAULTS, credentials=bound)

        eventually(in_force, "the policy to take effect")
        series = time_handovers(rig, box, [fenced("a"), fenced("b")], rounds)
    return {**named("unfenced", unfenced), **named("fenced", series)}


def time_kills(rig: Rig, argv: Sequence[str | Path]) -> list[float]:
    """The app prints a line when it leads."""
    with rig.box() as box:
        lines, sink = os.pipe()
        box.callback(os.close, lines)
        box.callback(os.close, sink)

        def await_line() -> None:
            assert select.select([lines], [], [], PATIENCE)[0], "no app leads"
            assert (line := os.read(lines, 4096)) == b"leading\n", line

        sidecars, gaps, leader = pair(box), [], None
        for number in range(rig.scaled(50) + 1):
            sidecar = sidecars[number % 2]
            successor = spawn(argv, clean_env(box.directory, {"LEASEHOLD_URL": sidecar.url}), sink)
            box.callback(kill, successor)
            if leader:
                sidecar.wait_for(state="candidate")
                time.sleep(0.02)
                killed = time.monotonic()
                leader.kill()
                await_line()
                gaps.append(1000 * (time.monotonic() - killed))
            else:
                await_line()
            leader = successor
        return gaps


def killed_app(rig: Rig) -> Series:
    script = "echo leading; exec sleep 600"
    return {
        "killed Run": time_kills(rig, [rig.probe_binary, "app"]),
        "killed exec": time_kills(rig, [BINARY, "exec", "--", "sh", "-c", script]),
    }


def lost_node(rig: Rig) -> Series:
    def lane() -> list[float]:
        gaps = []
        with rig.box() as box:
            leader = box.sidecar("first", timings=DEFAULTS)
            leader.grant()
            for number in range(rig.scaled(6)):
                successor = box.sidecar(f"pod-{number}", timings=DEFAULTS)
                random_phase()
                leader.kill()
                time.sleep(1)
                expires = expiry(box)
                successor.grant()
                gaps.append(1000 * (time.time() - expires))
                leader = successor
        return gaps

    return {"past expiry": in_lanes(4, lane)}
