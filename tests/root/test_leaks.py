"""An app that leaks connections never costs the term, under a container's limits."""

import contextlib
import tempfile

import pytest

from harness import BINARY, BRISK, Timings, eventually, free_port, ops_flag
from root.cgroup import Cgroup

CHART_MEMORY_MIB = 64
PIDS = 32
MAX_WAITERS = 1024
LEAKS = 3 * MAX_WAITERS
LITTLE_ROOM = 1024  # what our end doesn't take backs up into the sidecar
RARE_RENEWALS = Timings(60, 45, 2)


@pytest.fixture
def cgroup(box):
    return box.enter_context(Cgroup(CHART_MEMORY_MIB, PIDS))


@pytest.fixture(params=["tcp", "unix"])
def start_leader(box, cgroup, request):
    directory = box.enter_context(tempfile.TemporaryDirectory())  # short enough for a socket
    listen = f"unix:{directory}/api" if request.param == "unix" else f"127.0.0.1:{free_port()}"

    def start(timings):
        a = box.sidecar("a", f"--listen={listen}", ops_flag(), timings=timings, start=False)
        box.spawn("a", [*cgroup.command(BINARY, box.directory / "leasehold"), *a.args], a.env)
        eventually(lambda: box.holder() == "a", "a to lead")
        a.post("/start")  # or attaching would change the revision, and empty the waiting room
        return a, a.grant()["token"]

    return start


def waiting(a):
    return a.ops.metrics()["leasehold_waiting_clients"]


def assert_unharmed(box, a, token):
    box.wait_for_renewals()
    assert a.get("/healthz").status == 200
    assert a.get("/fence")["token"] == token
    with a.send("POST", "/start?attach=true") as attachment:
        assert attachment.event()["token"] == token
        assert a.post("/stop").status in (200, 202)  # it waits only a second for the release
    eventually(lambda: box.holder() == "", "the release")


def assert_peak(cgroup, most_mib):
    print(f"peak: {cgroup.peak_mib():.1f} MiB")
    assert cgroup.peak_mib() <= most_mib


@pytest.mark.parametrize("path", ["/sse", "/status?wait=5m"])
def test_a_full_waiting_room_fits_in_24_mib_and_refuses_more(box, cgroup, start_leader, path):
    a, token = start_leader(RARE_RENEWALS)
    calls = [box.enter_context(a.send("GET", path)) for _ in range(MAX_WAITERS)]
    eventually(lambda: waiting(a) == MAX_WAITERS, "all to wait")
    assert_peak(cgroup, 24)
    for _ in range(LEAKS):
        calls.append(box.enter_context(a.send("GET", path)))
        assert calls[-1].response.status == 503
    assert waiting(a) == MAX_WAITERS
    assert_unharmed(box, a, token)
    assert_peak(cgroup, 32)


def test_streams_that_nobody_reads_keep_their_places(box, cgroup, start_leader):
    a, token = start_leader(BRISK)  # each renewal is an event
    for _ in range(LEAKS):
        sock = box.enter_context(a.connect(receive_buffer=LITTLE_ROOM))
        sock.sendall(b"GET /sse HTTP/1.1\r\n\r\n")
    box.wait_for_renewals(40)
    assert waiting(a) == MAX_WAITERS
    assert a.get("/sse").problem == (503, "too_many_waiters")
    assert_unharmed(box, a, token)
    assert_peak(cgroup, 40)


def test_connections_that_ask_and_never_read(box, cgroup, start_leader):
    a, token = start_leader(RARE_RENEWALS)
    for _ in range(LEAKS):
        sock = box.enter_context(a.connect(receive_buffer=LITTLE_ROOM))
        with contextlib.suppress(ConnectionError):
            sock.sendall(b"GET /status HTTP/1.1\r\n\r\n" * 200)
    assert_unharmed(box, a, token)
    assert_peak(cgroup, 60)
