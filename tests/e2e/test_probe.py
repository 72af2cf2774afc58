"""`leasehold probe`: the app's own probes, but only while `exec` runs the app."""

import os
import signal
import socket
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harness import BINARY, eventually, free_port, pki
from harness.process import children_of

KINDS = ("liveness", "readiness", "startup")
APP = """
trap 'touch stopping; while [ ! -e finish ]; do sleep 0.05; done; exit' TERM
echo >> runs; while ((SECONDS < 120)); do sleep 0.2 & wait $!; done
"""
PATIENT = "timeoutSeconds=20"


def fields(kind, *words):
    return [f"--{kind}={word}" for word in words]


def file_check(kind, *words):
    """Passes while a file with the probe's name exists."""
    return fields(kind, "exec.command=cat", f"exec.command={kind}", PATIENT, *words)


class Wrapped:
    def __init__(self, box):
        self.box = box
        self.sidecar = box.sidecar("a", "--campaign=manual")
        self.start()

    def start(self):
        argv = [BINARY, "exec", "--state-dir=state", "--", "bash", "-c", APP]
        self.front = self.box.spawn("a", argv, {"LEASEHOLD_URL": self.sidecar.url})

    def wait_for_run(self, number=1):
        runs = self.box.directory / "runs"
        eventually(lambda: runs.exists() and len(runs.read_text()) >= number, "the command")

    def probe(self, kind, *flags, env=None):
        """Why it fails, or "" if it passes."""
        result = self.box.command("probe", kind, "--state-dir=state", *flags, env=env)
        assert result.returncode == (1 if result.stderr else 0), result.stderr
        return result.stderr

    def passing(self, *flags):
        return [kind for kind in KINDS if not self.probe(kind, *flags)]

    def check(self, *words, env=None):
        return self.probe("liveness", *fields("liveness", PATIENT, *words), env=env)


@pytest.fixture
def app(box):
    wrapped = Wrapped(box)
    wrapped.wait_for_run()
    return wrapped


@pytest.mark.core
def test_the_probes_follow_each_run_of_the_command(box):
    flags = [flag for kind in KINDS for flag in file_check(kind)]
    other = box.leader("b")
    app = Wrapped(box)
    app.sidecar.wait_for(state="candidate")
    assert app.passing(*flags) == ["liveness", "readiness", "startup"]

    box.annotate("leasehold/handover-to", "a")
    app.wait_for_run()
    (box.directory / "readiness").touch()
    assert app.passing(*flags) == ["liveness", "startup"]
    assert "still starting" in app.probe("readiness", *flags)

    (box.directory / "startup").touch()
    assert not app.probe("liveness", *flags)
    (box.directory / "startup").unlink()  # once is enough
    assert app.passing(*flags) == ["readiness", "startup"]
    assert "No such file" in app.probe("liveness", *flags)

    box.annotate("leasehold/handover-to", "b")
    eventually((box.directory / "stopping").exists, "the stop signal")
    (box.directory / "readiness").unlink()
    assert app.passing(*flags) == ["liveness", "startup"]

    (box.directory / "finish").touch()
    other.wait_for(state="leader")
    assert app.passing(*flags) == ["liveness", "readiness", "startup"]

    box.annotate("leasehold/handover-to", "a")
    app.wait_for_run(2)
    assert "still starting" in app.probe("readiness", *flags)


def test_delays_and_the_startup_allowance_count_from_the_start_of_the_command(app):
    late = "initialDelaySeconds=600"
    passes = fields("readiness", "exec.command=true", PATIENT)
    assert app.passing(*file_check("liveness", late), *passes) == list(KINDS)
    assert "delay is not over" in app.probe("readiness", *passes, f"--readiness={late}")
    starts_late = fields("startup", "exec.command=true", late)
    assert app.passing(*starts_late, *file_check("liveness")) == ["liveness", "startup"]

    brief = file_check("startup", "periodSeconds=1", "timeoutSeconds=1", "failureThreshold=1")
    eventually(lambda: "did not pass within 1s" in app.probe("liveness", *brief), "the end")
    assert app.passing(*brief) == []


def test_a_slow_startup_check_neither_holds_up_liveness_nor_goes_to_waste(app):
    wait = "exec.command=until [ -e up ]; do sleep 0.05; done"
    slow = fields("startup", "exec.command=sh", "exec.command=-c", wait, "timeoutSeconds=60")
    assert not app.probe("liveness", *slow)
    (app.box.directory / "up").touch()
    eventually(lambda: not app.probe("readiness", *file_check("startup")), "the earlier check")


def test_a_killed_exec_leaves_nothing_that_misleads_the_next(app):
    flags = [*fields("startup", "exec.command=true", PATIENT), *file_check("liveness")]
    eventually(lambda: app.probe("liveness", *flags), "the app's own check")
    os.kill(children_of(app.front.pid)[0], signal.SIGKILL)
    app.front.wait(30)
    assert not app.probe("liveness", *flags)
    app.start()
    app.wait_for_run(2)
    assert "still starting" in app.probe("readiness", *file_check("startup"))


class Site(BaseHTTPRequestHandler):
    """/STATUS answers with that status, and /STATUS/PLACE also with that Location."""

    def do_GET(self):
        self.server.requests.append(self)
        _, status, *place = self.path.split("?")[0].split("/", 2)
        self.send_response(302 if status == "loop" else int(status))
        if place or status == "loop":
            self.send_header("Location", place[0] if place else "/loop")
        self.end_headers()
        self.wfile.write(b"x" * 10 * 1024)


def serve(box, host="127.0.0.1", tls=False):
    server = box.enter_context(ThreadingHTTPServer((host, 0), Site))
    server.requests = []
    if tls:
        keys = pki.issue(box.directory / "stranger")
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(keys.cert, keys.key)
        server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, args=[0.02]).start()
    box.callback(server.shutdown)
    return server


def test_http_statuses_and_redirects(app):
    site, secure = serve(app.box), serve(app.box, tls=True)
    for path, complaint in {
        "200": "",
        "/399": "",
        "/400": "HTTP 400",
        "/302": "",
        "/302//200": "",
        "/307//503": "HTTP 503",
        "/300//503": "",
        f"/301/https://127.0.0.1:{secure.server_port}/500": "HTTP 500",
        f"/301/http://localhost:{site.server_port}/500": "",
        "/loop": "stopped after 10 redirects",
    }.items():
        failure = app.check(f"httpGet.port={site.server_port}", f"httpGet.path={path}")
        assert complaint in failure if complaint else not failure, path
    port = f"httpGet.port={secure.server_port}"
    assert not app.check(port, "httpGet.path=/200", "httpGet.scheme=HTTPS")


def test_http_headers_and_hosts(app):
    site = serve(app.box, "127.0.0.2")
    words = [f"httpGet.port={site.server_port}", "httpGet.path=/200?full=1&a=b"]
    assert "Connection refused" in app.check(*words)
    assert not app.check(*words, env={"LEASEHOLD_POD_IP": "127.0.0.2"})
    given = ["host: shop.example", "User-Agent: mine", "X-Two: [a,b]", "X-Two: c=d: e"]
    assert not app.check(
        *words, "httpGet.host=127.0.0.2", *(f"httpGet.httpHeaders={line}" for line in given)
    )
    plain, dressed = site.requests
    assert plain.path == "/200?full=1&a=b"
    assert plain.headers["User-Agent"].startswith("kube-probe/")
    assert plain.headers["Host"] == f"127.0.0.2:{site.server_port}"
    assert plain.headers["Accept"] == "*/*"
    assert dressed.headers.get_all("Host") == ["shop.example"]
    assert dressed.headers.get_all("User-Agent") == ["mine"]
    assert sorted(dressed.headers.get_all("X-Two")) == ["[a,b]", "c=d: e"]


def test_a_hung_app_passes_only_the_tcp_check(app):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1]
        assert not app.check(f"tcpSocket.port={port}")
        for handler in ("httpGet", "grpc"):
            assert "timed out" in app.check(f"{handler}.port={port}", "timeoutSeconds=1")
    assert "Connection refused" in app.check(f"tcpSocket.port={free_port()}")


def test_a_command_is_judged_by_its_exit_code(app):
    def shell(script, *words):
        return app.check("exec.command=sh", "exec.command=-c", f"exec.command={script}", *words)

    assert not shell("sleep 60 & head -c 1000000 /dev/zero")
    assert 'exited with 3 and printed "so\\nsick"' in shell("echo so; echo sick >&2; exit 3")
    assert "timed out" in shell("sleep 60", "timeoutSeconds=1")
    assert "not a program" in app.check("exec.command=no-such-program")


def test_grpc_against_etcd(app):
    port, peer = free_port(), f"http://127.0.0.1:{free_port()}"
    url = f"http://127.0.0.1:{port}"
    argv = ["etcd", "--unsafe-no-fsync", f"--listen-peer-urls={peer}"]
    argv += [f"--listen-client-urls={url}", f"--advertise-client-urls={url}"]
    argv += [f"--initial-advertise-peer-urls={peer}", f"--initial-cluster=default={peer}"]
    app.box.spawn("etcd", argv, {"ETCD_UNSUPPORTED_ARCH": "arm64"})
    eventually(lambda: not app.check(f"grpc.port={port}"), "etcd to serve", interval=0.2)
    assert "not know the service" in app.check(f"grpc.port={port}", f"grpc.service={'x' * 200}")
    assert app.check(f"grpc.port={serve(app.box).server_port}")


def test_mistakes_show_even_while_the_command_does_not_run(box):
    for words, complaint in {
        "alive --state-dir=.": "use liveness, readiness or startup",
        "liveness": "needs the --state-dir",
        "liveness --state-dir=. --startup=httpGet.port=http": '--startup: "httpGet.port": "http"',
    }.items():
        result = box.command("probe", *words.split())
        assert result.returncode == 2
        assert complaint in result.stderr
