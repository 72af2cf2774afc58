"""`leasehold exec`: no process of one term is alive when the next term's command starts.

What it shares with every other client is in test_client_protocol.py.
"""

import contextlib
import os
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from harness import BINARY, FAST, ROOMY, Timings, clean_env, eventually, free_port, throughout
from harness.namespaces import unshare
from harness.process import children_of

# Notes any earlier process that still runs. Then it makes a family: a child, and one that has left
# the group and closed the lifeline. Everything ends by itself should a test fail.
PROLOGUE = """
for pid in $(cat ./*.pids 2>/dev/null); do
  grep -qs '^State:.[^ZX]' "/proc/$pid/status" && echo "$pid" >> overlap
done
sleep 120 & family="$$ $!"
if [ -n "$STRAY" ]; then setsid sleep 120 100>&- & family="$family $!"; fi
"""
EPILOGUE = """
echo "$family" > "$NAME.pids"
echo "$LEASEHOLD_TOKEN" >> "$NAME.tokens"
while ((SECONDS < 120)); do sleep 0.2 & wait $!; done  # one may miss a signal
"""
STUBBORN = "trap 'echo TERM >> $NAME.signals' TERM"
SLOW = """trap 'echo TERM >> $NAME.signals
  while [ ! -e finish ] && ((SECONDS < 120)); do sleep 0.05; done; exit 7' TERM"""


def is_running(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] not in "ZX"
    return False


class Runner:
    """A sidecar, and `leasehold exec` beside it."""

    def __init__(
        self, box, name, traps="", *flags, stray=True, heartbeat="30s", exec_flags=(), **options
    ):
        self.box, self.name = box, name
        self.sidecar = box.sidecar(name, "--campaign=manual", *flags, **options)
        env = {"LEASEHOLD_URL": self.sidecar.url, "NAME": name, "STRAY": "yes" if stray else ""}
        script = PROLOGUE + traps + EPILOGUE
        argv = [BINARY, "exec", f"--heartbeat={heartbeat}", *exec_flags, "--", "bash", "-c", script]
        self.front = box.spawn(name, argv, env)
        box.callback(self.check)
        self.sidecar.wait_until(lambda status: status["state"] != "stopped", "the attachment")

    def words(self, kind):
        path = self.box.directory / f"{self.name}.{kind}"
        return path.read_text().split() if path.exists() else []

    def term(self, number=1):
        eventually(lambda: len(self.words("tokens")) >= number, f"term {number} of {self.name}")
        return int(self.words("tokens")[number - 1])

    def never_ran(self):
        return not self.words("tokens")

    def alive(self):
        return [pid for pid in self.words("pids") if is_running(pid)]

    def guardian(self):
        (pid,) = children_of(self.front.pid)
        return pid

    def check(self):
        log = (self.box.directory / f"{self.name}.log").read_text()
        print(f"--- exec {self.name}\n{log}")
        assert "Sanitizer" not in log
        assert "runtime error:" not in log
        assert not (self.box.directory / "overlap").exists(), "two terms' processes ran at once"


def pair(box, traps="", *flags, timings=ROOMY, **options):
    a = Runner(box, "a", traps, *flags, timings=timings, **options)
    a.term()
    return a, Runner(box, "b", timings=timings)


def execute(box, *command, **env):
    sidecar = box.sidecar("a", "--campaign=manual")
    return sidecar, box.command("exec", "--", *command, env={"LEASEHOLD_URL": sidecar.url, **env})


@pytest.mark.core
def test_it_passes_on_arguments_the_token_and_the_exit_code(box):
    script = 'printf "%s|" "$LEASEHOLD_TOKEN" "$@"; "$0" check; printf $?; exit 42'
    sidecar, result = execute(
        box, "sh", "-c", script, str(BINARY), "a b", "--url", "$HOME", LEASEHOLD_TOKEN="1"
    )
    token, *rest = result.stdout.split("|")
    assert (result.returncode, rest, result.stderr) == (42, ["a b", "--url", "$HOME", "0"], "")
    assert int(token) > 1
    sidecar.wait_for(state="stopped", reason="stop_requested")
    assert box.holder() == ""


def test_the_command_starts_with_no_signal_blocked_or_ignored(box):
    _, result = execute(box, "grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status")
    masks = [int(mask, 16) for mask in result.stdout.split()[1::2]]
    ours = sum(1 << (number - 1) for number in (signal.SIGPIPE, signal.SIGTERM, signal.SIGCHLD))
    assert [mask & ours for mask in masks] == [0, 0]


def test_mistakes_show_before_any_term(box):
    env = {"LEASEHOLD_URL": f"http://127.0.0.1:{free_port()}"}
    missing = box.command("exec", "--", "no-such-program", env=env)
    assert missing.returncode == 127
    assert "no-such-program" in missing.stderr
    assert box.command("exec", env=env).returncode == 2
    assert box.command("exec", "--heartbeat=1ms", "--", "true", env=env).returncode == 2
    for flag, complaint in [
        ("--stop-signal=SIGNOPE", "is not a signal"),
        ("--stop-timeout=0s", "must be above 0"),
        ("--state-dir=/dev/null/state", "must be writable"),
        ("--gain-timeout=1s", "needs --on-gain"),
        ("--on-gain= ", "--on-gain: it is empty"),
        ("--on-gain=no-such-program", "is not a program"),
        ("--on-lose=true && true", "write sh -c"),
        ("--on-lose=http://localhost:0/", "--on-lose: the URL needs"),
        ("--stop-sign=TERM", "unknown flag"),
    ]:
        result = box.command("exec", flag, "--", "echo", "ran", env=env)
        assert (result.returncode, result.stdout) == (2, "")
        assert complaint in result.stderr

    guarded = box.sidecar("a", f"--auth-file={box.directory}/secret")
    refused = box.command("exec", f"--url={guarded.url}", "--", "echo", "ran")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "--auth-file" in refused.stderr


def test_a_command_that_ignores_sigterm_is_killed_at_the_end_of_the_grant(box):
    a, b = pair(box, STUBBORN, timings=FAST)
    a.sidecar.freeze()
    b.term()
    assert a.words("signals") == ["TERM"]


def test_in_a_drain_it_is_killed_at_the_stop_timeout(box):
    a, b = pair(box, STUBBORN, exec_flags=["--stop-timeout=2s"])
    box.annotate("leasehold/handover-to", "b")
    b.term()
    assert a.words("signals") == ["TERM"]
    a.sidecar.wait_for(state="candidate")


@pytest.mark.parametrize("frozen", ["sidecar", "exec"])
def test_a_drain_outlasts_the_grant_but_not_the_hold_on_the_lease(box, frozen):
    options = {"stray": False, "heartbeat": "3s", "exec_flags": ["--stop-timeout=5m"]}
    a, b = pair(box, STUBBORN, timings=FAST, **options)
    box.annotate("leasehold/handover-to", "b")
    eventually(lambda: a.words("signals"), "SIGTERM")
    throughout(FAST.deadline + 0.2, lambda: b.never_ran() and a.alive(), "a runs and b waits")
    if frozen == "sidecar":
        a.sidecar.freeze()
    else:
        for pid in (a.front.pid, a.guardian()):
            os.kill(pid, signal.SIGSTOP)
    b.term()  # which notes any process of a's that still runs


@pytest.mark.core
@pytest.mark.parametrize("cause", ["handover", "signal", "both"])
def test_only_the_main_process_gets_the_stop_signal_and_only_once(box, cause):
    traps = SLOW.replace("TERM", "USR1") + "\ntrap 'echo WINCH >> $NAME.signals' WINCH"
    a, b = pair(box, traps, exec_flags=["--stop-signal=SIGUSR1"])
    if cause != "signal":
        box.annotate("leasehold/handover-to", "b")
        eventually(lambda: a.words("signals"), "the stop signal")
    if cause != "handover":
        a.front.send_signal(signal.SIGUSR1)
    eventually(lambda: a.words("signals"), "the stop signal")
    a.front.send_signal(signal.SIGWINCH)  # which can't overtake a signal with a lower number
    eventually(lambda: "WINCH" in a.words("signals"), "the last signal")
    assert a.alive() == a.words("pids")

    (box.directory / "finish").touch()
    b.term()
    assert a.words("signals") == ["USR1", "WINCH"]
    if cause == "handover":
        a.sidecar.wait_for(state="candidate")
    else:
        assert a.front.wait(30) == 7


def test_what_a_shell_leaves_behind_gets_sigterm_and_time_to_stop(box):
    worker = f"{SLOW}\ntouch up; while ((SECONDS < 120)); do sleep 0.05; done"
    a, b = pair(box, f"bash -c {shlex.quote(worker)} &")
    eventually((box.directory / "up").exists, "the worker")
    box.annotate("leasehold/handover-to", "b")
    eventually(lambda: a.words("signals"), "SIGTERM")
    throughout(0.5, b.never_ran, "b waits")
    (box.directory / "finish").touch()
    b.term()


def test_rare_signals_are_forwarded_too(box):
    names = ["TTIN", "TSTP", "PWR", "RTMIN"]
    a = Runner(box, "a", "\n".join(f"trap 'echo {n} >> $NAME.signals' {n}" for n in names))
    a.term()
    for name in names:
        a.front.send_signal(signal.Signals[f"SIG{name}"])
        eventually(lambda name=name: name in a.words("signals"), name)


def test_the_command_has_its_own_words_input_and_directory(box):
    sidecar = box.sidecar("a", "--campaign=manual")
    words = ["[a,b]", "[]", "[[aa]]", "{}", "", "--", "++", "status", "--help"]
    script = 'cat; pwd; printf "%s\\n" "$@"; [ -z "$NOTHING" ]'
    argv = [BINARY, "exec", f"--url={sidecar.url}", "--", "sh", "-c", script, "sh", *words]
    options = {"env": clean_env(box.directory), "cwd": box.directory, "timeout": 30, "text": True}
    output = subprocess.check_output(argv, input="typed\n", **options)
    assert output.splitlines() == ["typed", str(box.directory), *words]


def test_signals_are_forwarded_and_a_requested_stop_may_take_its_time(box):
    traps = SLOW + "\ntrap 'echo HUP >> $NAME.signals' HUP; trap 'echo USR1 >> $NAME.signals' USR1"
    a, b = pair(box, traps, timings=FAST, heartbeat="3s")
    for count, number in enumerate((signal.SIGHUP, signal.SIGUSR1, signal.SIGTERM), 1):
        a.front.send_signal(number)
        eventually(lambda count=count: len(a.words("signals")) == count, number.name)
    throughout(FAST.duration + 1, lambda: b.never_ran() and a.alive(), "a runs and b waits")

    (box.directory / "finish").touch()
    assert a.front.wait(30) == 7
    assert a.words("signals") == ["HUP", "USR1", "TERM"]
    b.term()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1])
def test_a_waiting_exec_ends_on_sigterm_or_its_stop_signal_and_withdraws(box, number):
    box.leader("a")
    b = Runner(box, "b", exec_flags=["--stop-signal=USR1"])
    b.front.send_signal(number)
    assert b.front.wait(30) == 128 + number
    b.sidecar.wait_for(state="stopped")
    assert b.never_ran()


def test_a_killed_exec_does_not_speak_for_another_containers_grant(box):
    a, b = pair(box, timings=FAST)
    grant = a.sidecar.grant()
    a.front.kill()
    assert b.sidecar.wait_for(state="leader").received > grant.grant_end


def test_exec_speaks_for_the_checks_of_its_own_command(box):
    _, b = pair(box, f'"{BINARY}" check || exit')
    box.annotate("leasehold/handover-to", "b")
    b.term()  # in far less than the 45 s of that grant


def test_a_stop_by_the_command_itself_is_confirmed_only_when_it_is_gone(box):
    script = f'{SLOW}\n(while [ ! -e go ]; do sleep 0.05; done; "{BINARY}" stop) &'
    a, b = pair(box, script)
    (box.directory / "go").touch()
    eventually(lambda: a.words("signals"), "SIGTERM")
    throughout(1, b.never_ran, "b waits")
    (box.directory / "finish").touch()
    b.term()


def test_a_frozen_exec_is_dead_by_the_end_of_its_grant(box):
    """With a short heartbeat the drain, and so the release, follows close on that grant."""
    timings = Timings(4, 3, 2)
    a = Runner(box, "a", timings=timings, stray=False, heartbeat="300ms")
    a.term()
    b = Runner(box, "b", timings=timings)
    frozen = (a.front.pid, a.guardian())
    status = a.sidecar.status
    eventually(lambda: 2800 < status()["validForMs"] < 2980, "a fresh renewal", interval=0.01)
    for pid in frozen:
        os.kill(pid, signal.SIGSTOP)
    b.term()  # which notes any process of a's that still runs


@pytest.mark.parametrize("victim", ["command", "front", "front's group", "guardian"])
def test_after_a_kill_nothing_is_left_and_no_timeout_is_waited_for(box, victim):
    a, b = pair(box)
    pids = {
        "command": int(a.words("pids")[0]),
        "front": a.front.pid,
        "front's group": -a.front.pid,
        "guardian": a.guardian(),
    }
    os.kill(pids[victim], signal.SIGKILL)
    b.term()
    assert a.front.wait(30) in (-signal.SIGKILL, 128 + signal.SIGKILL)
    assert not a.alive()


@pytest.mark.parametrize("victim", ["front", "guardian"])
def test_the_survivor_holds_the_lifeline_until_it_has_cleaned_up(box, victim):
    a, b = pair(box)
    killed, survivor = a.front.pid, a.guardian()
    if victim == "guardian":
        killed, survivor = survivor, killed
    os.kill(survivor, signal.SIGSTOP)
    try:
        os.kill(killed, signal.SIGKILL)
        throughout(1, lambda: b.never_ran() and a.alive(), "a's processes run and b waits")
    finally:
        os.kill(survivor, signal.SIGCONT)
    b.term()


def test_the_kernel_kills_the_group_when_both_processes_are_killed(box):
    a, b = pair(box, stray=False)
    both = [a.front.pid, a.guardian()]
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for pid in reversed(both):
            os.kill(pid, number)
    b.term()


def test_a_descendant_that_outlives_both_processes_holds_the_lifeline(box):
    a, b = pair(box, "setsid sleep 120 & echo $! > a.stray", stray=False)
    stray = int(a.words("stray")[0])
    try:
        eventually(lambda: os.getsid(stray) == stray, "it to leave the group")
        both = [a.guardian(), a.front.pid]
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for pid in both:
                os.kill(pid, number)
        throughout(0.5, b.never_ran, "b waits")
    finally:
        os.kill(stray, signal.SIGKILL)
    b.term()


def test_the_kernel_kills_the_group_when_both_processes_sleep_through_the_grant(box):
    a, b = pair(box, timings=FAST, stray=False)
    for pid in (a.front.pid, a.guardian()):
        os.kill(pid, signal.SIGSTOP)
    eventually(lambda: not a.alive(), "the group to die")
    assert b.never_ran()
    a.front.send_signal(signal.SIGCONT)
    assert a.front.wait(30) == 128 + signal.SIGKILL
    b.term()


def test_as_pid_1_it_forwards_sigterm_and_reaps_orphans(box):
    as_pid_1 = unshare("--pid", "--kill-child", "--mount-proc")
    script = """
      sleep 120 &
      trap 'exit 9' TERM
      orphan=$(sh -c 'sleep 0.1 >/dev/null & echo $!')
      while [ -e /proc/$orphan ]; do sleep 0.05; done
      readlink /proc/1/exe > reaped; wait
    """
    sidecar = box.sidecar("a", "--campaign=manual")
    argv = [*as_pid_1, BINARY, "exec", f"--url={sidecar.url}", "--", "sh", "-c", script]
    outer = box.spawn("a", argv)
    reaped = box.directory / "reaped"
    eventually(lambda: reaped.exists() and reaped.read_text() == f"{BINARY}\n", "the reaping")
    (pid_1,) = children_of(outer.pid)
    os.kill(pid_1, signal.SIGTERM)
    assert outer.wait(30) == 9
    sidecar.wait_for(state="stopped")
