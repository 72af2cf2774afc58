"""The client commands, but for exec."""

import http.server
import json
import signal
import threading

import pytest

from harness import BINARY, eventually, free_port

COMMANDS = ["status", "watch", "check", "start", "stop"]


def command(box, sidecar, *args, **env):
    return box.command(*args, env={"LEASEHOLD_URL": sidecar.url, **env})


@pytest.mark.core
def test_start_check_and_stop_move_the_lease(box):
    a, b = (box.sidecar(name, "--campaign=manual") for name in "ab")
    assert command(box, a, "check").returncode == 1

    assert command(box, a, "start").returncode == 0
    granted = command(box, a, "check", "--wait=20s", "--print-token")
    token = int(granted.stdout)
    assert (granted.returncode, token) == (0, a.status()["token"])
    assert command(box, b, "start").returncode == 0
    refused = command(box, b, "check", "--print-token")
    assert (refused.returncode, refused.stdout, refused.stderr) == (1, "", "")

    assert command(box, a, "stop", "--wait=20s").returncode == 0
    assert a.status()["state"] == "stopped"
    assert int(command(box, b, "check", "--wait=20s", "--print-token").stdout) > token


def test_check_can_ask_for_a_term_and_for_time(box):
    a = box.sidecar("a")
    token = a.grant()["token"]
    assert command(box, a, "check", f"--token={token}", "--for=10s").returncode == 0
    assert command(box, a, "check", f"--token={token - 1}").returncode == 1
    impossible = command(box, a, "check", "--for=1h")
    assert impossible.returncode == 2
    assert "bad_parameter" in impossible.stderr


def test_stop_takes_a_token_and_rejoin(box):
    a = box.sidecar("a")
    token = a.grant()["token"]
    stale = command(box, a, "stop", f"--token={token - 1}")
    assert (stale.returncode, a.status()["token"]) == (2, token)
    assert "stale_token" in stale.stderr

    assert command(box, a, "stop", f"--token={token}", "--wait=20s").returncode == 0
    assert a.grant()["token"] > token
    assert command(box, a, "stop", "--rejoin=false", "--wait=20s").returncode == 0
    assert a.status()["state"] == "stopped"


def test_stop_says_when_the_release_is_still_pending(box):
    relay = box.relay()
    a = box.sidecar("a", via=relay)
    a.grant()
    relay.cut()
    result = command(box, a, "stop", "--wait=100ms")
    assert result.returncode == 1
    assert "not released yet" in result.stderr


def test_start_promises_a_heartbeat(box):
    a = box.sidecar("a", "--campaign=manual")
    a.post("/start")
    a.wait_for(state="leader")
    assert command(box, a, "start", "--heartbeat=200ms").returncode == 0
    a.wait_for(reason="app_down")


@pytest.mark.core
def test_status_is_readable_or_json_and_never_a_grant(box):
    a = box.sidecar("a")
    status = a.wait_for(state="leader")
    b = box.sidecar("b")
    follower = b.wait_for(name="a")

    text = command(box, a, "status").stdout
    assert text.startswith(status["summary"])
    assert f"Token:     {status['token']}\n" in text
    result = command(box, b, "status")
    assert result.returncode == 0
    assert "Holder:    a\n" in result.stdout
    assert "Token" not in result.stdout
    assert json.loads(command(box, b, "status", "-o", "json").stdout).keys() == follower.json.keys()

    a.terminate()  # the app was never told that it leads, so there is nothing to wait for
    assert a.wait_exit() == 0


def test_a_holders_name_stays_text(box):
    spec = {"holderIdentity": "x\x1b[2J\nState: leader", "leaseDurationSeconds": 600}
    box.admin.post(box.leases, {"metadata": {"name": box.lease_name}, "spec": spec})
    a = box.sidecar("a")
    a.wait_until(lambda status: status["name"], "the holder")
    text = command(box, a, "status").stdout
    assert "\x1b" not in text
    assert "\nState: leader" not in text


def test_watch_prints_each_change_and_outlasts_a_restart(box):
    a = box.sidecar("a", "--campaign=manual")
    env = {"LEASEHOLD_URL": a.url}
    watchers = [
        box.spawn(form, [BINARY, "watch", f"--output={form}"], env) for form in ("text", "json")
    ]

    def lines(form):
        return (box.directory / f"{form}.log").read_text().splitlines()

    def wait_for(state):
        eventually(
            lambda: any(f'"{state}"' in x.split('"state"')[-1] for x in lines("json")[-1:]), state
        )
        eventually(lambda: any(line.split()[1] == state for line in lines("text")[-1:]), state)

    wait_for("stopped")
    a.post("/start")
    wait_for("leader")
    assert json.loads(lines("json")[-1])["token"] == a.status()["token"]
    a.kill()
    a.start()
    wait_for("stopped")
    assert sum("trying again" in line for line in lines("text")) == 1

    for watcher, number in zip(watchers, (signal.SIGTERM, signal.SIGINT), strict=True):
        watcher.send_signal(number)
        assert watcher.wait(30) == 0


def test_a_unix_socket_and_a_secret(box, tmp_path_factory):
    directory = tmp_path_factory.mktemp("s")
    secret = directory / "secret"
    a = box.sidecar("a", f"--listen=unix:{directory}/api", f"--auth-file={secret}")
    assert (
        box.command("check", f"--url={a.url}", f"--auth-file={secret}", "--wait=20s").returncode
        == 0
    )
    assert command(box, a, "check", LEASEHOLD_AUTH_FILE=str(secret)).returncode == 0

    without = command(box, a, "check")
    assert without.returncode == 2
    assert "--auth-file" in without.stderr
    missing = command(box, a, "check", f"--auth-file={directory}/missing")
    assert missing.returncode == 2
    assert f"{directory}/missing" in missing.stderr


def test_proxy_variables_are_ignored(box):
    proxy = box.relay()
    address = f"http://127.0.0.1:{proxy.port}"
    names = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"]
    env = dict.fromkeys([*names, *map(str.lower, names)], address)
    assert command(box, box.sidecar("a"), "check", "--wait=20s", **env).returncode == 0
    assert proxy.connections == 0


@pytest.mark.parametrize("name", COMMANDS)
def test_no_sidecar_is_an_error_that_names_the_address(box, name):
    address = f"127.0.0.1:{free_port()}"
    result = box.command(name, f"--url=http://{address}")
    assert (result.returncode, result.stdout) == (2, "")
    assert address in result.stderr


@pytest.mark.parametrize("url", ["127.0.0.1:1", "https://127.0.0.1:1", "unix:", "http://:1"])
def test_a_bad_url_is_named(box, url):
    result = box.command("check", f"--url={url}")
    assert result.returncode == 2
    assert "--url" in result.stderr


@pytest.mark.parametrize(
    ("status", "body"),
    [(200, b"ok"), (200, b"{}"), (200, b"[" * 100_000), (404, b"<html>")],
    ids=["text", "empty", "nested", "missing"],
)
def test_another_servers_answer_is_never_a_yes(box, status, body):
    class Other(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with http.server.HTTPServer(("127.0.0.1", 0), Other) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        result = box.command("check", f"--url=http://127.0.0.1:{server.server_port}")
    assert result.returncode == 2
    assert "check --url" in result.stderr


def test_status_can_wait_for_a_sidecar_that_is_starting(box):
    a = box.sidecar("a", "--auth-file=secret", start=False)
    flags = [f"--url={a.url}", "--auth-file=secret"]
    assert box.command("status", *flags, "--wait=100ms").returncode == 2
    waiting = box.spawn("status", [BINARY, "status", *flags, "--wait=25s"])
    a.start()
    assert waiting.wait(30) == 0


def test_copy_writes_a_binary_that_anyone_can_run_even_over_a_running_one(box):
    copy = box.directory / "bin" / "leasehold"
    missing = box.command("copy", str(copy))
    assert missing.returncode == 2
    assert "writable directory" in missing.stderr

    copy.parent.mkdir()
    assert box.command("copy", str(copy)).returncode == 0
    running = box.spawn("copy", [copy, "exec", "--url=unix:nothing", "--", "true"])
    assert box.command("copy", str(copy)).returncode == 0
    assert running.poll() is None
    assert copy.read_bytes() == BINARY.read_bytes()
    assert copy.stat().st_mode & 0o7777 == 0o755
    assert list(copy.parent.iterdir()) == [copy]
