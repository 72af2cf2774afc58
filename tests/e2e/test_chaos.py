"""Random faults on real processes: each kind once, and more rounds until CHAOS_SECONDS is up."""

import os
import random
import time

import pytest

from harness import ControlPlane, Sandbox, Timings, eventually

SECONDS = float(os.environ.get("CHAOS_SECONDS", "0"))
SEED = int(os.environ.get("CHAOS_SEED", "1"))
# Short enough that most faults outlast the Lease. A term lost to a slow machine is one more fault.
TIMINGS = Timings(2, 1, 0.2)


class Chaos:
    """Each fault strikes one candidate, lasts a while and heals."""

    def __init__(self, box, control_plane):
        self.box = box
        self.control_plane = control_plane
        self.random = random.Random(SEED)
        self.relays = {}
        for number, name in enumerate(["a", "b", "twin", "twin"]):
            relay, state = box.relay(), box.directory / f"state-{number}"
            state.mkdir()
            flags = [f"--state-dir={state}"] if name == "a" else []
            sidecar = box.sidecar(name, *flags, timings=TIMINGS, via=relay)
            box.app(sidecar, confirms=name != "b")
            self.relays[sidecar] = relay

    def linger(self):
        time.sleep(self.random.uniform(0.3, 1.5) * TIMINGS.duration)

    def kill(self, sidecar):
        sidecar.kill()
        self.linger()
        sidecar.start()

    def terminate(self, sidecar):
        sidecar.terminate()
        assert sidecar.wait_exit() == 0
        sidecar.start()

    def freeze(self, sidecar):
        sidecar.freeze()
        self.linger()
        sidecar.thaw()

    def cut(self, sidecar):
        self.relays[sidecar].cut()
        self.linger()
        self.relays[sidecar].heal()

    def slow_down(self, sidecar):
        self.relays[sidecar].delay = self.random.uniform(0.1, 0.4)
        self.linger()
        self.relays[sidecar].heal()

    def lose_replies(self, sidecar):
        self.relays[sidecar].intercept = lambda exchange: exchange.forward() and exchange.hold()
        self.linger()
        self.relays[sidecar].heal()
        self.relays[sidecar].drop_connections()

    def hand_over(self, _):
        self.box.annotate("leasehold/handover-to", self.random.choice(["a", "twin", "any"]))
        self.linger()

    def delete_lease(self, _):
        # The guarantee covers a deletion only among candidates that saw the Lease exist.
        for sidecar in self.box.sidecars:
            sidecar.wait_until(lambda s: s["name"] or "this identity" in s["summary"], "a holder")
        self.box.admin.delete(self.box.lease_path)

    def restart_api_server(self, _):
        self.control_plane.kill_api_server()
        self.control_plane.start_api_server()

    def next_leader(self):
        since = time.monotonic()
        grants = self.box.ledger.grants
        return eventually(lambda: grants and grants[-1].start > since and grants[-1], "a leader")

    def run(self):
        faults = [self.kill, self.terminate, self.freeze, self.cut, self.slow_down]
        faults += [self.lose_replies, self.hand_over, self.delete_lease, self.restart_api_server]
        end = time.monotonic() + SECONDS
        while True:
            for fault in self.random.sample(faults, len(faults)):
                leader = self.next_leader().holder
                victim = self.random.choice([*self.box.sidecars, *[leader] * 12])
                print(f"{time.monotonic():.3f} {fault.__name__} {victim.identity}")
                fault(victim)
            if time.monotonic() > end:
                return self.next_leader()


@pytest.fixture
def control_plane(tmp_path):
    """Its own, since the API server is killed."""
    plane = ControlPlane(tmp_path / "cluster")
    with plane:
        yield plane


def test_grants_never_overlap_and_a_leader_always_returns(control_plane, tmp_path):
    with Sandbox(control_plane.cluster, tmp_path) as box:
        Chaos(box, control_plane).run()
        box.ledger.check()
        print(f"seed {SEED}: {len(box.ledger.grants)} grants in {len(box.ledger.tokens())} terms")
        assert len(box.ledger.tokens()) >= 4
