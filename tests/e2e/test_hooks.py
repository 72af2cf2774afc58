"""`leasehold exec` with hooks: a server runs on every pod, and at most one is promoted."""

import os
import shlex
import signal
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harness import BINARY, FAST, Timings, eventually, throughout
from harness.process import children_of

SERVER = """
echo $$ > $NAME.pid
trap 'echo stopping >> $NAME.events; while [ -e $NAME.lingers ]; do sleep 0.05; done; exit 7' TERM
trap 'echo reload >> $NAME.events' HUP
while ((SECONDS < 120)); do sleep 0.2 & wait $!; done
"""
# Files steer it. NAME.role counts as promoted from the first try to gain until a lose succeeds.
HOOK = """
while [ ! -s $NAME.pid ]; do sleep 0.02; done
if [ $1 = gain ]; then
  for other in *.role; do
    grep -qs '^State:.[^ZX]' /proc/$(cat ${other%.role}.pid 2>/dev/null)/status &&
      [ $other != $NAME.role ] && [ -e $other ] && touch overlap
  done
  touch $NAME.role
fi
echo $1:$LEASEHOLD_REASON:$LEASEHOLD_TOKEN >> $NAME.events
while [ -e $NAME.$1-hangs ] && ((SECONDS < 120)); do sleep 0.05; done
[ -e $NAME.$1-fails ] && exit 3
[ $1 = gain ] || rm -f $NAME.role
"""
HOOKS = [f"--on-{kind}=bash -c {shlex.quote(HOOK)} hook {kind}" for kind in ("gain", "lose")]


class Pod:
    def __init__(self, box, name, *flags, hooks=HOOKS, **options):
        self.box, self.name = box, name
        self.sidecar = box.sidecar(name, "--campaign=manual", **options)
        argv = [BINARY, "exec", *hooks, *flags, "--", "bash", "-c", SERVER]
        self.front = box.spawn(name, argv, {"LEASEHOLD_URL": self.sidecar.url, "NAME": name})
        box.callback(self.check)

    def file(self, kind):
        return self.box.directory / f"{self.name}.{kind}"

    def lines(self):
        return self.file("events").read_text().split() if self.file("events").exists() else []

    def events(self):
        """Without their tokens."""
        return [line.rsplit(":", 1)[0] for line in self.lines()]

    def wait_for(self, event, count=1):
        eventually(lambda: self.events().count(event) >= count, f"{event} on {self.name}")

    def never_led(self):
        return GAIN not in self.events()

    def check(self):
        log = self.file("log").read_text()
        print(f"--- exec {self.name}\n{log}")
        assert "Sanitizer" not in log
        assert "runtime error:" not in log
        assert not (self.box.directory / "overlap").exists(), "two servers were promoted at once"


START, GAIN = "lose:not_started", "gain:elected"


def pair(box, *flags, **options):
    a = Pod(box, "a", *flags, **options)
    a.wait_for(GAIN)
    b = Pod(box, "b")
    b.sidecar.wait_for(state="candidate")
    return a, b


def hand_over(box, to):
    box.annotate("leasehold/handover-to", to)


@pytest.mark.core
def test_the_lose_hook_finishes_before_the_release_and_the_server_runs_on(box):
    a, b = pair(box)
    token = a.sidecar.status()["token"]
    a.file("lose-hangs").touch()
    hand_over(box, "b")
    a.wait_for("lose:handover")
    throughout(0.5, b.never_led, "b waits")
    a.file("lose-hangs").unlink()
    b.wait_for(GAIN)
    assert a.lines() == [f"{START}:0", f"{GAIN}:{token}", f"lose:handover:{token}"]

    a.front.send_signal(signal.SIGHUP)
    a.wait_for("reload")
    hand_over(box, "a")
    a.wait_for(GAIN, 2)
    b.front.terminate()
    assert b.front.wait(30) == 7
    assert b.events() == [START, GAIN, "lose:handover", "stopping"]


def test_on_sigterm_the_lease_is_released_without_waiting_for_the_server_to_exit(box):
    a, b = pair(box)
    a.file("lingers").touch()
    a.front.terminate()
    b.wait_for(GAIN)
    a.wait_for("stopping")
    assert a.events() == [START, GAIN, "lose:shutdown", "stopping"]
    assert a.front.poll() is None
    a.file("lingers").unlink()
    assert a.front.wait(30) == 7


def test_a_pod_campaigns_only_after_its_lose_hook_has_succeeded(box):
    (box.directory / "a.lose-fails").touch()
    a = Pod(box, "a")
    a.wait_for(START, 3)
    assert a.sidecar.status()["state"] == "stopped"
    a.file("lose-fails").unlink()
    a.wait_for(GAIN)


@pytest.mark.parametrize("fault", ["lose-fails", "lose-hangs"])
def test_a_server_that_is_not_demoted_is_dead_before_the_release(box, fault):
    a, b = pair(box, "--stop-timeout=2s")
    a.file(fault).touch()
    a.file("lingers").touch()
    hand_over(box, "b")
    b.wait_for(GAIN)
    assert a.front.wait(30) == 1


def test_without_a_lose_hook_the_server_is_stopped(box):
    a, b = pair(box, hooks=HOOKS[:1])
    hand_over(box, "b")
    b.wait_for(GAIN)
    assert (a.front.wait(30), a.events()) == (1, [GAIN, "stopping"])


@pytest.mark.parametrize("victim", ["server", "front", "guardian"])
def test_after_a_kill_the_next_pod_leads_at_once(box, victim):
    a, b = pair(box)
    pids = {
        "server": int(a.file("pid").read_text()),
        "front": a.front.pid,
        "guardian": children_of(a.front.pid)[0],
    }
    os.kill(pids[victim], signal.SIGKILL)
    b.wait_for(GAIN)
    assert a.front.wait(30) in (-signal.SIGKILL, 128 + signal.SIGKILL)


def test_a_frozen_exec_takes_its_promoted_server_with_it(box):
    a, b = pair(box, "--heartbeat=3s", timings=FAST)
    for pid in (a.front.pid, *children_of(a.front.pid)):
        os.kill(pid, signal.SIGSTOP)
    b.wait_for(GAIN)


def test_a_lost_sidecar_costs_the_lead_but_not_the_server(box):
    a = Pod(box, "a", timings=FAST)
    a.wait_for(GAIN)
    a.sidecar.kill()
    a.wait_for("lose:sidecar_lost")
    throughout(FAST.deadline + 0.2, lambda: a.front.poll() is None, "the server runs")


def test_a_pod_whose_gain_hook_keeps_failing_gives_way(box):
    b = Pod(box, "b")
    b.wait_for(GAIN)
    (box.directory / "a.gain-fails").touch()
    long_turns = Timings(60, 45, 20)  # so that b goes first however slow the machine is
    a = Pod(box, "a", "--gain-timeout=1s", timings=long_turns)
    a.sidecar.wait_for(state="candidate")
    hand_over(box, "a")
    b.wait_for(GAIN, 2)
    first_event, *tries, last_event = a.events()
    assert (first_event, set(tries), last_event) == (START, {GAIN}, "lose:gain_failed")
    a.sidecar.wait_for(state="candidate")
    assert "app_down" not in a.sidecar.log()


@pytest.mark.parametrize("ends", [True, False])
def test_a_gain_hook_that_still_runs_ends_before_the_lose_hook_begins(box, ends):
    (box.directory / "a.gain-hangs").touch()
    a, b = pair(box, f"--stop-timeout={30 if ends else 4}s")
    hand_over(box, "b")
    a.sidecar.wait_until(lambda status: not status["leader"], "the end of the term")
    if ends:
        throughout(0.3, lambda: a.events() == [START, GAIN], "the lose hook waits")
        a.file("gain-hangs").unlink()
    b.wait_for(GAIN)
    assert a.events() == [START, GAIN, "lose:handover", *([] if ends else ["stopping"])]


def test_a_url_is_posted_to_with_the_token_and_the_reason(box):
    calls = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            headers = self.headers
            calls.append((self.path, headers["Leasehold-Reason"], int(headers["Leasehold-Token"])))
            self.send_response(503 if len(calls) == 2 else 204)
            self.end_headers()

    server = box.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
    threading.Thread(target=server.serve_forever, args=[0.02]).start()
    box.callback(server.shutdown)
    url = f"http://127.0.0.1:{server.server_port}/role"
    a = Pod(box, "a", hooks=[f"--on-gain={url}?is=leader", f"--on-lose={url}/"])
    eventually(lambda: len(calls) == 3, "the second try to gain")
    token = a.sidecar.status()["token"]
    a.front.terminate()
    a.front.wait(30)
    gain = ("/role?is=leader", "elected", token)
    assert calls == [("/role/", "not_started", 0), gain, gain, ("/role/", "shutdown", token)]
    assert f"POST {url}: the answer is HTTP 503" in a.file("log").read_text()
