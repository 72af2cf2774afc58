"""What the Python and Node clients do beyond the shared scripts of tests/protocol."""

import os
import re
import signal
import sys
import textwrap
import time
from pathlib import Path

import pytest

import leasehold
from harness import FAST, ROOT, eventually, throughout
from harness.namespaces import unshare
from harness.process import PATIENCE, children_of
from harness.proxy import Proxy
from protocol.driver import Driver

PYTHON = """
import asyncio, ctypes, os, signal, sys, threading, time
import leasehold

def await_file(name):
    while not os.path.exists(name):
        time.sleep(0.02)

{define} work(term):
    print("working", term.token)
{body}

client = leasehold.Client({options})
{run}
print("run returned")
"""
NODE = """
import {{ execSync }} from "node:child_process";
import {{ once }} from "node:events";
import {{ existsSync }} from "node:fs";
import {{ setTimeout as sleep }} from "node:timers/promises";
import {{ run }} from "{build}/clients/node/src/index.js";

const block = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
const shutdown = new AbortController();

async function work(term) {{
  console.log(`working ${{term.token}}`);
{body}
}}

const options = {{ {options} }};
{run}
console.log("run returned");
"""
RUN = {
    "python": "client.run(work)",
    "asyncio": "asyncio.run(client.run_async(work))",
    "node": "await run(work, options);",
}

# The bodies of work functions.
OBEYS = {
    "python": "term.sleep(); print('stopped:', term.reason)",
    "asyncio": """
        try: await asyncio.sleep(600)
        finally: print('stopped:', term.reason)""",
    "node": """
        await sleep(600_000, 0, { signal: term.signal })
          .finally(() => console.log("stopped:", term.signal.reason.reason));""",
}
IGNORES = {
    "python": "time.sleep(600)",
    "asyncio": """
        while True:
            try: await asyncio.sleep(600)
            except asyncio.CancelledError: pass""",
    "node": "await sleep(600_000);",
}
BLOCKS = {
    "python": "ctypes.PyDLL(None).sleep(600)  # which keeps the GIL",
    "asyncio": "time.sleep(600)",
    "node": "block(600_000);",
}

each_client = pytest.mark.parametrize("client", RUN)


def option(client, python, node):
    return node if client == "node" else python


class App:
    def __init__(self, process, log):
        self.process, self._log = process, log

    def output(self):
        return self._log.read_text()

    def wait_for(self, text):
        eventually(lambda: text in self.output(), f"the app to print {text!r}")

    def wait(self):
        return self.process.wait(PATIENCE)

    def runs(self, pid=None):
        """A process loses its memory before its connections close, and is a zombie only later."""
        try:
            return not Path(f"/proc/{pid or self.process.pid}/statm").read_text().startswith("0 ")
        except (FileNotFoundError, ProcessLookupError):
            return False


@pytest.fixture
def start(box, cluster):
    def start_app(client, url, body, options="", run="", env=None, prefix=()):
        body = textwrap.indent(textwrap.dedent(body), "    ")
        parts = {"body": body, "options": options, "run": run or RUN[client]}
        if client == "node":
            build = Driver.built("node", cluster.directory).env["DRIVER_BUILD"]
            code = NODE.format(build=build, **parts)
            argv = ["node", "--input-type=module", "--eval", code]
        else:
            code = PYTHON.format(define="def" if client == "python" else "async def", **parts)
            argv = [sys.executable, "-Suc", code]
        env = {"LEASEHOLD_URL": url, "PYTHONPATH": str(ROOT / "clients/python"), **(env or {})}
        log = box.directory / "app.log"
        log.unlink(missing_ok=True)
        return App(box.spawn("app", [*prefix, *argv], env), log)

    yield start_app
    for log in box.directory.glob("app.log"):
        print(f"--- app\n{log.read_text()[-4000:]}")


@pytest.fixture
def lead(box, start):
    """Starts an app that leads on the sidecar a, and then a second sidecar, b."""

    def start_pair(client, body, *args, via=None, timings=None, **options):
        timing = {"timings": timings} if timings else {}
        a = box.sidecar("a", "--campaign=manual", via=via, **timing)
        app = start(client, a.url, body, *args, **options)
        app.wait_for("working")
        b = box.sidecar("b", **timing)
        b.wait_until(lambda status: status["name"], "a holder")  # b itself, if the app has died
        return app, a, b

    return start_pair


@each_client
@pytest.mark.parametrize("work", [IGNORES, BLOCKS], ids=["ignores", "blocks"])
def test_work_that_goes_on_is_gone_before_another_pod_leads(box, lead, client, work):
    relay = box.relay()
    app, _, b = lead(client, work[client], via=relay, timings=FAST)
    relay.cut()
    b.wait_for(state="leader")
    assert not app.runs()
    # On a busy machine, the watchdog may come before an event loop that isn't blocked.
    assert app.wait() in (1, -signal.SIGKILL)
    assert re.search("has ended|Timeout", app.output())


@pytest.mark.parametrize(
    ("client", "body"), [("python", BLOCKS["python"]), ("node", "execSync('sleep 600');")]
)
def test_a_containers_first_process_can_end_itself_when_blocked(box, start, client, body):
    container = ["prlimit", "--core=0", *unshare("--pid", "--fork", "--kill-child")]
    a = box.sidecar("a", "--campaign=manual", timings=FAST)
    app = start(client, a.url, body, prefix=container)
    app.wait_for("working")
    assert app.wait() != 0


@each_client
def test_a_voluntary_stop_may_outlast_the_grant_but_not_the_stop_timeout(box, lead, client):
    timeout = option(client, "stop_timeout=4", "stopTimeoutMs: 4000")
    app, _, b = lead(client, IGNORES[client], timeout, timings=FAST)
    asked = time.monotonic()
    box.annotate("leasehold/handover-to", "b")
    b.wait_for(state="leader")
    assert time.monotonic() - asked > 3.9 > FAST.deadline
    assert not app.runs()
    assert app.wait() in (1, -signal.SIGKILL)


@pytest.mark.parametrize("client", ["asyncio", "node"])
def test_the_gate_closes_by_the_clock_and_a_blocked_loop_sends_no_heartbeats(box, lead, client):
    python = """
        while term.active: time.sleep(0.02)
        try: term.check()
        except leasehold.NotLeaderError as error: print("refused:", error.reason)
        time.sleep(600)"""
    node = """
        while (term.isActive()) block(20);
        try { term.check(); } catch (error) { console.log("refused:", error.reason); }
        block(600_000);"""
    options = option(
        client, "heartbeat=2, exit_if_overdue=False", "heartbeatMs: 2000, exitIfOverdue: false"
    )
    app, a, b = lead(client, option(client, python, node), options, timings=FAST)
    b.wait_for(state="leader")
    assert "refused: renew_failed" in app.output()
    assert a.status()["reason"] == "app_down"
    assert app.runs()


def test_the_clocks_count_a_suspend(box, start, cluster):
    """A time namespace can add what looks like a long suspend."""
    suspended = unshare("--time", "--fork", "--kill-child", "--boottime=1000000000")
    clock = Path(Driver.built("node", cluster.directory).env["DRIVER_BUILD"], "clients/node/src")
    for client, run in {
        "python": "print(leasehold._clock.now())",
        "node": f"console.log((await import('{clock}/clock.js')).now() / 1000);",
    }.items():
        app = start(client, "unix:none", "", run=run, prefix=suspended)
        assert app.wait() == 0
        assert (
            0 < time.clock_gettime(time.CLOCK_BOOTTIME) + 1e9 - float(app.output().split()[0]) < 60
        )


@each_client
def test_a_guard_keeps_the_lease_after_the_work_has_returned(box, lead, client):
    python = """
        def step():
            with term.guard():
                print("guarded")
                await_file("finish")
            try:
                with term.guard(): pass
            except leasehold.NotLeaderError: print("refused")
    """
    python = textwrap.dedent(python)
    body = {
        "python": f"{python}threading.Thread(target=step).start(); term.sleep()",
        "asyncio": f"{python}await asyncio.to_thread(step)",
        "node": """
            term.guard(async () => {
              console.log("guarded");
              while (!existsSync("finish")) await sleep(20);
            }).then(() => term.guard(() => {})).catch(() => console.log("refused"));
            await once(term.signal, "abort");""",
    }
    app, a, b = lead(client, body[client])
    app.wait_for("guarded")
    box.annotate("leasehold/handover-to", "b")
    a.wait_for(state="draining")
    a.stays(0.5, state="draining")
    (box.directory / "finish").touch()
    b.wait_for(state="leader")
    app.wait_for("refused")


@each_client
def test_work_that_returns_gets_a_new_term(box, start, client):
    app = start(client, box.sidecar("a", "--campaign=manual").url, "")
    eventually(lambda: app.output().count("working") > 2, "three terms")
    tokens = [int(token) for token in re.findall(r"working (\d+)\n", app.output())]
    assert tokens == sorted(set(tokens))


@each_client
def test_a_pause_and_sigterm_on_a_unix_socket(box, start, client):
    a = box.sidecar("a", "--campaign=manual", f"--listen=unix:{box.directory}/a.sock")
    app = start(client, a.url, OBEYS[client])
    app.wait_for("working")
    box.annotate("leasehold/paused", "yes")  # a reason that the clients don't know by name
    app.wait_for("stopped: paused")
    box.annotate("leasehold/paused", None)
    eventually(lambda: app.output().count("working") == 2, "the next term")
    app.process.terminate()
    assert app.wait() == 0
    assert app.output().endswith("stopped: withdrawn\nrun returned\n")
    assert a.status().has(state="stopped", reason="stop_requested")


@each_client
def test_ctrl_c_withdraws_and_proxy_variables_are_ignored(box, lead, client):
    proxy = box.enter_context(Proxy("http", None, box.cluster.serving))
    env = dict.fromkeys(["http_proxy", "HTTP_PROXY", "ALL_PROXY"], proxy.url)
    prefix = ["env", "--default-signal=INT", "NODE_USE_ENV_PROXY=1"]  # CI may ignore the signal
    app, a, b = lead(client, OBEYS[client], env=env, prefix=prefix)
    app.process.send_signal(signal.SIGINT)
    assert app.wait() == option(client, -signal.SIGINT, 0)
    b.wait_for(state="leader")
    assert a.status().has(state="stopped", reason="stop_requested")
    assert proxy.connections == 0


@each_client
def test_an_app_may_handle_sigterm_itself(lead, client):
    python = "signal.signal(signal.SIGTERM, lambda *_: (os.write(1, b'mine'), client.stop()))"
    node = """
        process.on("SIGTERM", () => {
          console.log(process.listenerCount("SIGTERM") === 1 && "mine");
          shutdown.abort();
        });"""
    run = f"{option(client, python, node)}\n{RUN[client]}"
    app, _, _ = lead(client, OBEYS[client], option(client, "", "signal: shutdown.signal"), run)
    app.process.terminate()
    assert app.wait() == 0
    assert "mine" in app.output()


def test_an_absent_sidecar_is_reported_once_and_sigterm_ends_the_wait(box, start):
    for client in RUN:
        app = start(client, "unix:absent", "")
        app.wait_for("not attached to unix:absent")
        throughout(0.2, lambda app=app: app.output().count("not attached") == 1, "one warning")
        app.process.terminate()
        assert app.wait() == 0


BAD_URLS = [
    "localhost:4040",
    "https://localhost:4040",
    "http://localhost",
    "http://localhost:0",
    "http://localhost:65536",
    "http://localhost:4040/fence",
    "http://me@localhost:4040",
    "http://localhost:4040\n",
    "unix:",
]


def test_python_refuses_bad_options():
    for url in BAD_URLS:
        with pytest.raises(ValueError, match="must be http://HOST:PORT or unix:PATH"):
            leasehold.Client(url=url)
    for name in ("heartbeat", "stop_timeout"):
        for value in (0, -1, float("nan")):
            with pytest.raises(ValueError, match=f"{name} is {value}"):
                leasehold.Client(**{name: value})
    for url in ("http://[::1]:4040", "http://localhost:4040/"):
        leasehold.Client(url=url)


def test_node_refuses_bad_options(start):
    run = f"""
        const times = [0, -1, NaN, "5"]
          .flatMap((x) => [{{ heartbeatMs: x }}, {{ stopTimeoutMs: x }}]);
        for (const bad of [...{BAD_URLS}.map((url) => ({{ url }})), ...times]) {{
          await run(work, bad).catch((error) => console.log(error.message));
        }}
        for (const url of ["http://[::1]:4040", "http://localhost:4040/"]) {{
          await run(work, {{ url, signal: AbortSignal.abort() }});
        }}"""
    app = start("node", "unix:none", "", run=run)
    assert app.wait() == 0
    assert app.output().count("must be http://HOST:PORT or unix:PATH") == len(BAD_URLS)
    assert app.output().count("heartbeatMs is") == app.output().count("stopTimeoutMs is") == 4


def test_run_refuses_a_coroutine_function(box, start):
    app = start("asyncio", box.sidecar("a", "--campaign=manual").url, "", run=RUN["python"])
    assert app.wait() == 1
    assert "use run_async" in app.output()


def test_a_pool_of_forked_workers_makes_way(box, lead):
    body = """
        import multiprocessing
        with multiprocessing.get_context("fork").Pool(2) as pool:
            pool.map_async(time.sleep, [600])
            print("sum", sum(pool.map(abs, [-1, -2])))
            term.sleep()"""
    app, a, b = lead("python", body)
    app.wait_for("sum 3")
    box.annotate("leasehold/handover-to", "b")
    b.wait_for(state="leader")
    assert children_of(app.process.pid) == []
    assert a.status()["state"] == "candidate"


def test_a_child_of_the_work_dies_before_the_lease_is_released(box, lead):
    app, a, b = lead("python", "os.fork() or print('forked'); time.sleep(600)")
    app.wait_for("forked")
    (child,) = children_of(app.process.pid)
    os.kill(child, signal.SIGSTOP)
    try:
        threads = list(Path(f"/proc/{child}/task").glob("*/status"))
        eventually(lambda: all("(stopped)" in x.read_text() for x in threads), "the child to stop")
        app.process.kill()
        app.wait()
        a.stays(0.5, state="leader")
    finally:
        os.kill(child, signal.SIGCONT)
    b.wait_for(state="leader")
    assert not app.runs(child)


def test_a_child_shares_the_gate_and_its_exit_confirms_nothing(box, lead):
    body = """
        if not (child := os.fork()):
            print("forked")
            while term.active: time.sleep(0.02)
            sys.exit(7)
        print("child:", os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        if not (child := os.fork()):
            os.kill(os.getpid(), signal.SIGTERM)
            time.sleep(600)
        print("child:", os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        await_file("finish")"""
    app, a, b = lead("python", body)
    app.wait_for("forked")
    box.annotate("leasehold/handover-to", "b")
    app.wait_for("child: 7")
    app.wait_for(f"child: {-signal.SIGTERM}")
    a.stays(0.3, state="draining")
    (box.directory / "finish").touch()
    b.wait_for(state="leader")
    assert a.status()["state"] == "candidate"


@pytest.mark.parametrize("forked", ["in an earlier term", "between terms"])
def test_any_other_child_lives_on_and_keeps_no_lifeline(box, lead, forked):
    run = """
def fork():
    if not os.fork():
        print("forked")
        await_file("finish")
        os._exit(0)
signal.signal(signal.SIGUSR1, lambda *_: fork())
client.run(work)"""
    app, a, b = lead("python", "term.sleep()", "heartbeat=600", run)

    def fork():
        app.process.send_signal(signal.SIGUSR1)
        app.wait_for("forked")

    def hand_over():
        box.annotate("leasehold/handover-to", "b")
        b.wait_for(state="leader")

    try:
        for step in (hand_over, fork) if forked == "between terms" else (fork, hand_over):
            step()
        (child,) = children_of(app.process.pid)
        app.process.kill()
        a.wait_for(state="stopped")
        assert app.runs(child)
    finally:
        (box.directory / "finish").touch()
