"""Who can reach the sidecar: --listen, --auth-file and --ops-listen."""

import stat
import tempfile

import pytest

from harness import ROOMY, Client, free_port, ops_flag


@pytest.fixture
def socket_path():
    with tempfile.TemporaryDirectory() as directory:  # tmp_path can be too long for a socket
        yield f"{directory}/api.sock"


def run_beside(box, *flags):
    return box.command("run", "--lease=demo", f"--kubeconfig={box.kubeconfig()}", *flags)


def test_ipv6(box):
    assert box.leader("a", f"--listen=[::1]:{free_port()}").grant()["token"]


@pytest.mark.core
def test_a_unix_socket_is_taken_over_after_a_crash_but_not_from_a_live_sidecar(box, socket_path):
    flag = f"--listen=unix:{socket_path}"
    a = box.sidecar("a", flag, "--campaign=manual")
    a.kill()
    a.start()
    result = run_beside(box, flag)
    assert result.returncode == 2
    assert socket_path in result.stderr

    with a.send("POST", "/start?attach=true&lifeline=true") as lifeline:
        lifeline.until(leader=True)
    box.leader("b")


def test_a_file_in_the_sockets_place_is_left_alone(box):
    (box.directory / "notes").write_text("precious")
    assert run_beside(box, "--listen=unix:notes").returncode == 2
    assert (box.directory / "notes").read_text() == "precious"


def test_localhost_is_both_loopback_addresses(box):
    port = free_port()
    token = box.leader("a", f"--listen=localhost:{port}").grant()["token"]
    for host in ("127.0.0.1", "[::1]"):
        assert Client(f"http://{host}:{port}").get("/fence")["token"] == token


@pytest.mark.parametrize(
    ("first", "second", "taken"),
    [
        ("127.0.0.1", "127.0.0.1", "127.0.0.1"),
        ("localhost", "localhost", "127.0.0.1"),
        ("localhost", "[::1]", "[::1]"),
        ("[::1]", "localhost", "[::1]"),
    ],
)
def test_a_port_is_never_shared(box, first, second, taken):
    port = free_port()
    box.bare_sidecar("a", "--ha-mode=disabled", f"--listen={first}:{port}")
    result = run_beside(box, f"--listen={second}:{port}")
    assert result.returncode == 2
    assert f"{taken}:{port}" in result.stderr


@pytest.mark.core
def test_every_request_needs_the_secret(box):
    file = box.directory / "secret"
    a = box.sidecar("a", f"--auth-file={file}")
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    a.secret = secret = file.read_text().strip()
    assert len(secret) >= 32
    token = a.grant()["token"]

    routes = ["/", "/leader", "/sse", "/fence", "/stop", "/status", "/healthz", "/unknown"]
    for wrong in (None, "", secret[:-1], secret + "x"):
        stranger = Client(a.url, wrong)
        for reply in [*map(stranger.get, routes), *map(stranger.post, ["/stop", "/start"])]:
            assert reply.problem == (401, "unauthorized")
            assert reply.headers["WWW-Authenticate"].startswith("Bearer")
    assert a.status().has(token=token, campaign="auto")
    assert secret not in a.log()

    a.kill()
    a.start()
    assert a.status().status == 200, "the secret outlives a restart"


def test_a_given_secret_is_used_without_its_line_end(box):
    (box.directory / "secret").write_text("open-sesame\n")
    a = box.sidecar("a", "--auth-file=secret")
    a.secret = "open-sesame"
    assert a.grant()["token"]


def test_an_empty_secret_is_refused(box):
    (box.directory / "secret").write_text("\n")
    result = run_beside(box, "--auth-file=secret", f"--listen=127.0.0.1:{free_port()}")
    assert result.returncode == 2
    assert "empty" in result.stderr


@pytest.mark.core
def test_the_ops_listener_is_read_only_needs_no_secret_and_grants_nothing(box):
    a = box.sidecar("a", ops_flag(), "--auth-file=secret")
    a.ops.wait_for(state="leader")
    for path in ("/healthz", "/status", "/metrics"):
        assert a.ops.get(path).status == 200
        assert a.ops.post(path).problem == (405, "method_not_allowed")
    for request in ("GET /", "GET /leader", "GET /fence", "GET /sse", "POST /stop", "POST /start"):
        assert a.ops.send(*request.split()).reply().problem == (404, "not_found")
    a.terminate()
    assert a.wait_exit(ROOMY.deadline / 2) == 0


def test_waiters_on_the_ops_listener_cannot_crowd_out_the_app(box):
    a = box.leader("a", ops_flag())
    poll = f"/status?after={a.status()['revision']}&wait=5m"
    for _ in range(1100):
        box.enter_context(a.ops.send("GET", poll))
    assert a.get("/stop?wait=100ms").has(stop=False)
    assert a.ops.get("/healthz").status == 200
