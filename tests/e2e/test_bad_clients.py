"""Broken, slow and numerous clients get a quick refusal, and cost the leader nothing."""

import contextlib
import fcntl
import json
import os
import random
import socket
import struct
import tempfile
import time
from pathlib import Path

import pytest

from harness import BINARY, BRISK, FAST, Call, eventually, ops_flag

MAX_WAITERS = 1024
HEAD = b"GET /fence HTTP/1.1\r\nHost: x\r\n"
POST = b"POST /stop HTTP/1.1\r\nHost: x\r\n"

REFUSALS = [
    (b"nonsense\r\n\r\n", 400, "bad_request"),
    (b"GET /fence\r\n\r\n", 400, "bad_request"),
    (b"GET /fence HTTP/9.9\r\n\r\n", 400, "bad_request"),
    (b"GET /fe\0nce HTTP/1.1\r\n\r\n", 400, "bad_request"),
    (HEAD + b"no colon\r\n\r\n", 400, "bad_request"),
    (POST + b"Content-Length: 12\r\n\r\nrejoin=false", 400, "bad_request"),
    (POST + b"Content-Length: -1\r\n\r\n", 400, "bad_request"),
    (POST + b"Content-Length: 99999999999999999999\r\n\r\n", 413, "too_large"),
    (POST + b"Content-Length: 0\r\nContent-Length: 5\r\n\r\nhello", 400, "bad_request"),
    (POST + b"Transfer-Encoding: chunked\r\n\r\n1\r\nx\r\n0\r\n\r\n", 400, "bad_request"),
    (b"GET /" + b"a" * 9000 + b" HTTP/1.1\r\n\r\n", 431, "too_large"),
    (HEAD + b"X: " + b"a" * 9000 + b"\r\n\r\n", 431, "too_large"),
    (HEAD + b"X: a\r\n" * 2000 + b"\r\n", 431, "too_large"),
]


def open_files(sidecar):
    return len(list(Path(f"/proc/{sidecar.process.pid}/fd").iterdir()))


def thread_count(sidecar):
    return len(list(Path(f"/proc/{sidecar.process.pid}/task").iterdir()))


@pytest.mark.core
def test_a_malformed_or_oversized_request_is_refused_and_changes_nothing(box):
    a = box.leader("a")
    token = a.grant()["token"]
    for request, status, code in REFUSALS:
        reply = Call(a.connect(), "GET", request).reply()
        assert reply.status == status, request[:80]
        assert reply.problem == (status, code), request[:80]
    assert a.status().has(token=token)


@pytest.mark.core
def test_a_refusal_that_quotes_the_request_stays_json(box):
    a = box.leader("a")
    for text in ("%ff%fe", "%22%5c", "%00", "%0d%0aInjected:%201", "%", "%zz"):
        for path in (f"/fence?{text}=1", f"/fence?token={text}", f"/{text}"):
            reply = a.get(path)
            assert reply.status in (400, 404), path
            assert json.loads(reply.body.decode())["status"] == reply.status
            assert "Injected" not in reply.headers


@pytest.mark.core
def test_damaged_requests(box):
    a = box.leader("a")
    token = a.grant()["token"]
    dice = random.Random(1)
    for _ in range(300):
        request = bytearray(b"GET /fence?token=1&for=1m3.5s HTTP/1.1\r\nAccept: */*\r\n\r\n")
        for _ in range(dice.randint(1, 4)):
            at = dice.randrange(len(request))
            request[at : at + dice.randint(0, 3)] = dice.randbytes(dice.randint(0, 3))
        with a.connect() as sock, contextlib.suppress(ConnectionError):
            sock.sendall(request)
            sock.shutdown(socket.SHUT_WR)
            assert sock.recv(10) in (b"", b"HTTP/1.1 4", b"HTTP/1.1 2"), request
    assert a.status().has(token=token)


def test_an_endless_request_is_cut_off_in_bounded_memory(box):
    a = box.leader("a")
    before = a.memory_kib("VmHWM")
    for start in (b"GET /", HEAD + b"X: ", POST + b"Content-Length: 1000000000\r\n\r\n"):
        call = Call(a.connect(), "GET", start + b"a" * 20_000)
        with contextlib.suppress(ConnectionError):
            call.socket.sendall(b"a" * 30_000_000)
        assert call.reply()["code"] == "too_large"
    assert a.memory_kib("VmHWM") - before < 4096


def test_a_slow_request_is_cut_off_however_steadily_it_drips(box):
    a = box.leader("a")
    half_sent = Call(a.connect(), "POST", POST)
    dripping = Call(a.connect(), "GET", HEAD + b"X: ")
    while not dripping.answered_within(0.3):
        dripping.socket.sendall(b"a")
        assert a.get("/fence").status == 200
        assert time.monotonic() - dripping.sent < 15
    assert dripping.reply().problem == half_sent.reply().problem == (408, "request_timeout")
    assert a.status().has(state="leader", reason="")


def test_a_full_house_of_waiters_starves_nothing(box):
    a = box.leader("a", ops_flag())
    status = a.post("/start")  # or the attachment below would change the revision
    poll = f"/status?after={status['revision']}&wait=5m"
    threads = thread_count(a)
    waiters = [box.enter_context(a.send("GET", poll)) for _ in range(MAX_WAITERS)]
    eventually(lambda: a.ops.metrics()["leasehold_waiting_clients"] == MAX_WAITERS, "all to wait")
    assert thread_count(a) == threads

    for path in (poll, "/sse", "/stop?wait=1m"):
        assert a.get(path).problem == (503, "too_many_waiters")
    box.wait_for_renewals(2)
    assert a.get("/fence")["token"] == status["token"]
    assert a.get("/healthz").status == 200
    with a.send("POST", "/start?attach=true") as attachment:
        assert attachment.event()["token"] == status["token"]
        assert a.post("/stop?rejoin=false&wait=20s").json == {"released": True}
    assert not any(waiter.reply()["leader"] for waiter in waiters)


def test_a_low_limit_on_files_means_fewer_waiters_and_no_lost_term(box):
    a = box.sidecar("a", start=False)
    box.spawn("a", ["sh", "-c", 'ulimit -n 512 && exec "$@"', "-", BINARY, *a.args], a.env)
    eventually(lambda: box.holder() == "a", "a to lead")
    token = a.grant()["token"]
    streams = [box.enter_context(a.send("GET", "/sse")) for _ in range(600)]
    assert a.get("/sse").problem == (503, "too_many_waiters")
    box.wait_for_renewals(2)
    assert a.get("/fence")["token"] == streams[0].event()["token"] == token


def test_idle_connections_starve_nothing(box):
    a = box.leader("a")
    for number in range(3 * MAX_WAITERS):
        sock = box.enter_context(a.connect())
        if number % 2:
            sock.sendall(HEAD)
    fence = a.get("/fence")
    assert fence.status == 200
    assert fence.received - fence.sent < 4, "it must not wait for the others to time out"
    assert a.post("/stop?rejoin=false&wait=20s").json == {"released": True}


@pytest.mark.core
def test_clients_that_vanish_leave_nothing_behind(box):
    a = box.leader("a", ops_flag())
    status = a.get("/leader")
    box.wait_for_renewals()
    before = open_files(a)
    paths = ["/sse", f"/leader?after={status['revision']}&wait=5m", "/stop?wait=5m", "/fence"]
    calls = [a.send("GET", path) for path in paths * 25]
    for call in calls[::3]:
        call.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    for call in calls:
        call.close()
    eventually(lambda: open_files(a) <= before + 2, "the sockets to be closed", timeout=10)
    eventually(lambda: a.ops.metrics()["leasehold_waiting_clients"] == 0, "no waiters", timeout=10)
    assert a.status().has(token=status["token"])


def test_a_client_that_never_reads_holds_up_nobody(box):
    a = box.leader("a", timings=FAST)
    token = a.grant()["token"]
    with a.connect(timeout=1) as sock:
        with contextlib.suppress(TimeoutError, ConnectionError):
            sock.sendall((HEAD + b"\r\n") * 1_000_000)
        a.stays(FAST.deadline + 0.5, token=token)


def back_up(box, sidecar, request):
    """Opens a stream, and leaves it unread until the kernel takes no more of it."""
    call = Call(sidecar.connect(), request.split()[0], f"{request} HTTP/1.1\r\n\r\n".encode())
    sizes = [0]

    def is_full():
        box.wait_for_renewals(2)
        sizes.append(len(call.socket.recv(1 << 20, socket.MSG_PEEK)))
        return sizes[-1] == sizes[-2]

    eventually(is_full, "the stream to back up")
    return box.enter_context(call)


@pytest.fixture
def brisk(box):
    """A leader that sends many events, on a Unix socket, where few of them fit."""
    directory = box.enter_context(tempfile.TemporaryDirectory())  # short enough for a socket
    return box.leader("a", f"--listen=unix:{directory}/api", timings=BRISK)


@pytest.mark.core
def test_a_stream_that_backs_up_catches_up_when_it_is_read(box, brisk):
    stream = back_up(box, brisk, "GET /sse")
    brisk.post("/stop?rejoin=false&wait=20s")
    brisk.wait_for(state="stopped")
    assert stream.until(leader=False).has(state="stopped")


@pytest.mark.core
def test_a_lifeline_that_backs_up_keeps_its_term_and_still_confirms_by_closing(box, brisk):
    token = brisk.status()["token"]
    lifeline = back_up(box, brisk, "POST /start?attach=true&lifeline=true")
    assert brisk.status().has(token=token)
    lifeline.close()
    brisk.wait_for(state="stopped", reason="app_down")  # long before the drain timeout


@pytest.mark.core
def test_a_stop_ends_an_attachment_that_has_backed_up(box, brisk):
    attachment = back_up(box, brisk, "POST /start?attach=true")
    assert brisk.post("/stop?wait=20s").has(released=True)
    assert b"data: " in attachment.reply().body


@pytest.mark.core
def test_requests_that_wait_are_answered_before_the_exit(box):
    box.leader("a")
    b = box.follower("b", ops_flag())
    polls = [b.send("GET", "/fence?wait=5m") for _ in range(3)]
    stream = b.send("GET", "/sse")
    eventually(lambda: b.ops.metrics()["leasehold_waiting_clients"] == 4, "all to wait")
    b.terminate()
    assert b.wait_exit() == 0
    assert {poll.reply().problem for poll in polls} == {(409, "not_leader")}
    assert b"data: " in stream.reply().body, "a stream that was cut off would raise"


@pytest.mark.core
@pytest.mark.parametrize("reader", ["blocked", "gone"])
def test_a_log_that_nobody_reads_delays_nothing(box, reader):
    read_end, write_end = os.pipe()
    os.write(write_end, bytes(fcntl.fcntl(write_end, fcntl.F_SETPIPE_SZ, 4096)))
    a = box.sidecar("a", "--log-level=debug", "--campaign=manual", timings=BRISK, start=False)
    if reader == "gone":
        os.close(read_end)
    else:
        box.callback(os.close, read_end)
    a.launch(output=write_end)
    os.close(write_end)
    a.wait_listening()
    for _ in range(20):
        a.post("/start")
        a.grant()
        assert a.post("/stop?wait=20s").has(released=True)
    a.post("/start")
    a.wait_for(state="leader")
    box.wait_for_renewals(2)
    a.terminate()
    assert a.wait_exit(10) == 0
