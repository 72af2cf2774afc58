"""Runs a script. Each public method of Steps is a step that scripts can use."""

import signal
import time
from collections.abc import Callable
from pathlib import Path

import yaml  # type: ignore[import-untyped]

from harness import FAST, ROOMY, Json, Sandbox, Timings, eventually
from harness.balancer import Delay

from .driver import Driver, Work
from .pod import Pod, Setup

# Scripts by their name, in groups by their file's.
SCRIPTS: dict[str, dict[str, Json]] = {
    path.stem: yaml.safe_load(path.read_text())
    for path in sorted((Path(__file__).parent / "scripts").glob("*.yaml"))
}
TIMINGS = {"roomy": ROOMY, "fast": FAST, "medium": Timings(10, 8, 0.4)}
POLL_INTERVAL = 0.01


def run(box: Sandbox, driver: Driver, script: Json) -> None:
    options = {"timings": "roomy", **script.get("setup", {})}
    steps = Steps(box, driver, Setup(**{**options, "timings": TIMINGS[options["timings"]]}))
    for number, step in enumerate([*script["steps"], {"expect_no_change": 0}], 1):
        ((name, given),) = step.items()
        try:
            getattr(steps, name)(*(given if isinstance(given, list) else [given]))
        except Exception as error:
            error.add_note(f"in step {number}, {name}: {given}")
            raise


class Steps:
    """A pod is made when a step first names it. Times are in seconds."""

    def __init__(self, box: Sandbox, driver: Driver, setup: Setup) -> None:
        self._box, self._driver, self._setup = box, driver, setup
        self._pods: dict[str, Pod] = {}
        self._last_token = 0
        self._stranger_grant_end = 0.0

    def _pod(self, name: str) -> Pod:
        if name not in self._pods:
            self._pods[name] = Pod(self._box, name, self._driver, self._setup)
        return self._pods[name]

    def _works(self) -> list[tuple[Pod, Work]]:
        return [(pod, work) for pod in self._pods.values() for work in pod.works]

    def _observe(self) -> None:
        """Takes in what has happened, and checks what must hold in every script."""
        started = [(pod, work) for pod in self._pods.values() if (work := pod.accept_work())]
        for _, work in self._works():  # only now, so that whatever came before a start is seen
            work.read()
        for pod, new in started:
            assert time.monotonic() > self._stranger_grant_end, "it ended another owner's grant"
            for other, old in self._works():
                if old is new or old.gone or old.frozen:
                    continue
                assert old.excused, f"{pod.name} began before {other.name}'s work had ended"
                assert other is not pod, f"{pod.name} runs two terms at once"
                assert not old.active, f"{pod.name} began before {other.name} was told to stop"

    def _until(self, what: str, holds: Callable[[], object]) -> None:
        def observed() -> object:
            self._observe()
            return holds()

        eventually(observed, what, interval=POLL_INTERVAL)

    # What happens to a pod.

    def start(self, pod: str) -> None:
        """Its sidecar and its app, until the app has attached."""
        self.start_sidecar(pod)
        self.start_app(pod)
        self._pod(pod).sidecar.wait_until(lambda s: s["state"] != "stopped", "the attachment")

    def start_sidecar(self, pod: str) -> None:
        self._pod(pod).start_sidecar()

    def terminate_sidecar(self, pod: str) -> None:
        self._pod(pod).sidecar.terminate()

    def kill_sidecar(self, pod: str) -> None:
        if not self._setup.state_dir:  # with one, the next sidecar knows of the work
            self._pod(pod).excuse_work()
        self._pod(pod).sidecar.kill()

    def freeze_sidecar(self, pod: str) -> None:
        self._pod(pod).excuse_work()
        self._pod(pod).sidecar.freeze()

    def thaw_sidecar(self, pod: str) -> None:
        self._pod(pod).sidecar.thaw()

    def cut_off(self, pod: str) -> None:
        """From the API server."""
        self._pod(pod).excuse_work()
        self._pod(pod).relay.cut()

    def reconnect(self, pod: str) -> None:
        self._pod(pod).relay.heal()

    def start_app(self, pod: str) -> None:
        """The steps that follow are about this one, even if the pod has another."""
        self._pod(pod).start_app()

    def terminate_app(self, pod: str) -> None:
        self._pod(pod).apps[-1].terminate()

    def kill_app(self, pod: str) -> None:
        self._pod(pod).apps[-1].kill()
        self._pod(pod).apps[-1].wait()

    def freeze_app(self, pod: str) -> None:
        self._pod(pod).work.frozen = True
        Pod.signal_all(self._pod(pod).apps[-1], signal.SIGSTOP)

    def thaw_app(self, pod: str) -> None:
        Pod.signal_all(self._pod(pod).apps[-1], signal.SIGCONT)

    def give_wrong_secret(self, pod: str) -> None:
        wrong = self._box.directory / "wrong.secret"
        wrong.write_text("wrong")
        self._pod(pod).env["LEASEHOLD_AUTH_FILE"] = str(wrong)

    def delay_answers(self, pod: str, seconds: float) -> None:
        """At the tap."""
        self._pod(pod).tap.delay = Delay(reply=seconds, handshakes=True)

    def break_connections(self, pod: str) -> None:
        """At the tap."""
        self._pod(pod).tap.reset_connections()

    def finish_work(self, pod: str) -> None:
        self._pod(pod).work.order("finish")

    def fail_work(self, pod: str) -> None:
        self._pod(pod).work.order("fail")

    # What others do.

    def hand_over_to(self, pod: str) -> None:
        self._box.annotate("leasehold/handover-to", pod)

    def delete_lease_under(self, pod: str) -> None:
        self._pod(pod).excuse_work()
        self._box.admin.delete(self._box.lease_path)

    def stranger_stops(self, pod: str) -> None:
        self._pod(pod).sidecar.post("/stop?wait=0s")

    def stranger_gets_grant(self, pod: str) -> None:
        """No work may start until it has run out."""
        self._stranger_grant_end = self._pod(pod).sidecar.grant().grant_end

    def wait(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        self._until("the time to pass", lambda: time.monotonic() >= end)

    # What must follow.

    def expect_work(self, name: str) -> None:
        """New work, with its sidecar's token, which is above every earlier one."""
        pod = self._pod(name)
        pod.expected += 1
        self._until(
            f"{name} to start work",
            lambda: len(pod.works) >= pod.expected and pod.work.token is not None,
        )
        status = pod.sidecar.status()
        assert status["leader"], f"{name} works without a grant"
        assert pod.work.token == status["token"], f"{name} works with the wrong token"
        assert status["token"] > self._last_token or self._setup.ha_disabled
        assert status["token"] > 2**53 or not self._setup.large_tokens
        self._last_token = status["token"]

    def expect_stopping(self, pod: str, *reasons: str) -> None:
        """The work is told to stop. If its client says why, it is one of these reasons."""
        work = self._pod(pod).work
        self._until(f"{pod} to be told to stop", lambda: not work.active)
        may_be_abrupt = work.excused or work.frozen
        assert work.reason is not None or may_be_abrupt, f"{pod}'s work was ended without warning"
        assert not work.reason or work.reason in reasons, f"{pod} stops for {work.reason}"

    def expect_no_change(self, seconds: float) -> None:
        """No work has started unasked, and none starts, ends or is told to stop for this long."""
        works = [pod.work for pod in self._pods.values() if pod.expected]
        before = [(work.gone, work.reason) for work in works]
        self.wait(seconds)
        for pod in self._pods.values():
            assert len(pod.works) == pod.expected, f"{pod.name} started work that it must not"
        assert not seconds or before == [(w.gone, w.reason) for w in works], "work was disturbed"

    def expect_holder(self, pod: str) -> None:
        assert self._box.holder() == pod, f"the Lease is not held for {pod}"

    def expect_request(self, pod: str) -> None:
        """At the tap."""
        self._until(f"a request from {pod}'s app", lambda: self._pod(pod).requests)

    def expect_confirmation(self, name: str) -> None:
        """At the tap: POST /stop, with the token of the work that has ended."""
        pod = self._pod(name)
        self._until(f"{name} to confirm", pod.confirmed_tokens)
        assert set(pod.confirmed_tokens()) == {str(pod.work.token)}, "it names the wrong token"

    def expect_state(self, pod: str, state: str, reason: str | None = None) -> None:
        """Of the sidecar."""
        sidecar = self._pod(pod).sidecar
        self._until(f"{pod} to be {state}", lambda: sidecar.status()["state"] == state)
        assert reason in (None, sidecar.status()["reason"])

    def expect_app_exit(self, pod: str, how: str = "") -> None:
        app = self._pod(pod).apps[-1]
        self._until(f"{pod}'s app to exit", lambda: app.poll() is not None)
        assert app.returncode or how != "failure", "it exited with 0"

    def expect_sidecar_exit(self, pod: str) -> None:
        assert self._pod(pod).sidecar.wait_exit() == 0
