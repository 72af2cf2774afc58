"""Three sidecars on a real API server: a clean handover, a crash, and an outage of the server."""

import argparse
import signal
import sys
import tempfile
import time
from pathlib import Path

from harness import ControlPlane, Sandbox, Sidecar, Timings, eventually, free_port
from harness.grants import Grant
from harness.riders import wait_for_deputies

TIMINGS = Timings(duration=5, deadline=3, retry=1)


def heading(text: str) -> None:
    print(f"\n\033[1m{text}\033[0m" if sys.stdout.isatty() else f"\n{text}")


def next_term(box: Sandbox, after: int = 0) -> Grant:
    """The first grant with a token above `after`, once every live sidecar names its holder."""
    grant = eventually(lambda: [g for g in box.ledger.grants if g.token > after], "a leader")[0]
    for sidecar in box.sidecars:
        if sidecar.running:
            sidecar.wait_for(name=grant.holder.identity)
    return grant


def show(sidecars: list[Sidecar]) -> None:
    print()
    for sidecar in sidecars:
        if sidecar.running:
            status = sidecar.status()
            detail = f"token {status['token']}" if status["leader"] else f"follows {status['name']}"
            print(f"    {sidecar.identity}  {status['state']:<9}  {detail}")
        else:
            print(f"    {sidecar.identity}  dead")


def tour(box: Sandbox, plane: ControlPlane) -> None:
    heading(f"1. Three pods campaign for one Lease of {TIMINGS.duration} s")
    apps = {}
    for name in ("pod-a", "pod-b", "pod-c"):
        peers = f"--peer-listen=127.0.0.1:{free_port()}"
        sidecar = box.sidecar(name, "--ride-out=5m", peers, timings=TIMINGS)
        apps[sidecar] = box.app(sidecar)
    first = next_term(box)
    show(box.sidecars)

    heading(f"2. A clean handover: {first.holder.identity}'s app stops work and calls POST /stop")
    apps[first.holder].close()
    stop = first.holder.post("/stop")
    second = next_term(box, first.token)
    box.app(first.holder)
    gap = second.start - stop.sent
    print(f"   {second.holder.identity}'s app was told to lead {gap * 1000:.1f} ms later.")
    show(box.sidecars)

    wait_for_deputies(box, *(x.identity for x in box.sidecars if x is not second.holder))
    heading(f"3. A crash: {second.holder.identity}'s sidecar gets SIGKILL")
    print("   Its app may still be at work, so the others wait for the Lease to run out.")
    second.holder.kill()
    killed = time.monotonic()
    third = next_term(box, second.token)
    margin = third.start - max(grant.end for grant in box.ledger.of(second.holder))
    print(
        f"   {third.holder.identity}'s app was told to lead {third.start - killed:.1f} s later,"
        f" {margin:.1f} s after the last grant to {second.holder.identity} had ended."
    )
    show(box.sidecars)

    heading("4. An outage: the API server gets SIGKILL, and the sidecars have --ride-out")
    (deputy,) = (x.identity for x in box.sidecars if x.running and x is not third.holder)
    wait_for_deputies(box, deputy)
    plane.kill_api_server()
    stopped = time.monotonic()
    third.holder.stays(TIMINGS.duration, token=third.token)
    print(f"   {third.holder.identity} says: {third.holder.status()['summary']}")
    plane.start_api_server()
    box.wait_for_renewals()
    assert third.holder.grant()["token"] == third.token
    print(f"   The server was back after {time.monotonic() - stopped:.0f} s, and the term went on.")
    show(box.sidecars)

    box.ledger.check()
    heading(f"No two of the {len(box.ledger.grants)} grants overlapped, and the tokens rose.")


def invite(kubeconfig: Path, sidecars: list[Sidecar]) -> None:
    heading("Three fresh sidecars are running. In another terminal, try:")
    leader, follower, last = sidecars
    kubectl = f"./dev run kubectl --kubeconfig {kubeconfig} -n playground"
    for comment, command in [
        ("who leads?", f"curl {follower.url}/leader"),
        ("may I act?", f"curl {leader.url}/fence"),
        ("follow every change", f"curl -N {last.url}/sse"),
        ("step down", f"curl -X POST {leader.url}/stop"),
        ("move the Lease", f"{kubectl} annotate lease demo leasehold/handover-to={last.identity}"),
        ("what happened?", f"{kubectl} describe lease demo"),
    ]:
        print(f"\n    # {comment}\n    {command}")
    print("\nCtrl-C stops everything and cleans up.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev demo", description=__doc__)
    parser.add_argument("--keep", action="store_true", help="stay up afterwards, to try by hand")
    keep = parser.parse_args().keep
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)

    print("Starting etcd and kube-apiserver on loopback...")
    with (
        tempfile.TemporaryDirectory(prefix="leasehold-demo-") as directory,
        (plane := ControlPlane(Path(directory))) as cluster,
    ):
        with Sandbox(cluster, Path(tempfile.mkdtemp(dir=directory))) as box:
            tour(box, plane)
        if keep:
            with Sandbox(cluster, Path(directory), "playground") as box:
                box.allow("events", ["create"])
                box.leader("pod-a", timings=TIMINGS)
                for name in ("pod-b", "pod-c"):
                    box.sidecar(name, timings=TIMINGS)
                invite(cluster.kubeconfig, box.sidecars)
                sys.stdout.flush()
                signal.pause()


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        print("\nStopped, and cleaned up.")
