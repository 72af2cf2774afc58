"""Slow and hung API servers. `./dev bench faults` has the full sizes, beside client-go."""

import contextlib
import threading
from dataclasses import replace

import pytest

from harness import BINARY, Timings, eventually
from harness.balancer import Balancer
from harness.cluster import SERVER_NAME
from harness.namespaces import with_hosts_file

SLOW = Timings(11, 10, 0.5)
MOST_REQUESTS = 5
ANNOTATION_LIMIT = 256 * 1024


def test_a_lease_is_gained_and_kept_while_every_request_takes_over_a_third_of_the_deadline(box):
    """k/k#95319"""
    relay = box.relay()
    relay.delay = 0.35 * SLOW.deadline / 2
    a = box.sidecar("a", timings=SLOW, via=relay)
    token = a.grant()["token"]
    a.stays(SLOW.deadline * 0.8, token=token)
    relay.heal()


@pytest.mark.core
def test_a_term_outlasts_more_hung_connections_than_there_are_requests_in_flight(box):
    """patroni#1614"""
    relay = box.relay()
    a = box.leader("a", "--events=false", timings=SLOW, via=relay)
    token = a.grant()["token"]
    hung, waiting, counts = [], set(), []
    answered = threading.Event()

    def hang_at_first(exchange):
        if len(hung) > MOST_REQUESTS:
            answered.set()
        elif exchange.is_lease_write:
            hung.append(exchange.link)
            waiting.add(exchange.link)
            counts.append(len(waiting))
            try:
                exchange.hold()
            finally:
                waiting.discard(exchange.link)

    relay.intercept = hang_at_first
    eventually(answered.is_set, "a try that is let through")
    eventually(lambda: not waiting, "the hung requests to be given up")
    assert a.grant()["token"] == token
    assert len(set(hung)) == len(hung), "each try has a new connection"
    # The relay may see a new connection just before it sees an old one close.
    assert 2 < max(counts) <= MOST_REQUESTS + 1


def test_the_second_try_goes_to_the_servers_other_address(box):
    """k3s#1918"""
    first = box.enter_context(contextlib.closing(Balancer([box.cluster.port], "127.0.0.2")))
    box.enter_context(contextlib.closing(Balancer([box.cluster.port], "127.0.0.3", first.port)))
    first.hung.add(box.cluster.port)
    hosts = box.directory / "hosts"
    hosts.write_text(f"127.0.0.2 {SERVER_NAME}\n127.0.0.3 {SERVER_NAME}\n")
    credentials = replace(box.credentials, server=f"https://{SERVER_NAME}:{first.port}")
    a = box.sidecar("a", timings=SLOW, credentials=credentials, start=False)
    a.binary, *a.args = [*with_hosts_file(hosts), str(a.binary), *a.args]
    a.start()
    token = a.grant()["token"]
    box.wait_for_renewals(3)
    assert a.grant()["token"] == token


def test_a_pod_that_is_too_slow_to_keep_a_term_says_so_and_does_not_bid(box):
    timings = Timings(5, 4, 0.4)
    relay = box.relay()

    relay.delay = 0.55 * timings.deadline / 2
    a = box.sidecar("a", "--campaign=manual", timings=timings, via=relay)
    a.wait_until(lambda status: "too long to keep a term" in status["error"], "the complaint")
    a.post("/start")
    a.stays(timings.deadline, leader=False)
    assert not any(request.is_lease_write for request in relay.requests)
    relay.heal()
    a.wait_for(leader=True, error="")


def test_a_lease_with_no_room_for_our_history_is_still_handed_over(box):
    a = box.leader("a")
    b = box.follower("b")
    used = sum(len(k) + len(v) for k, v in box.lease()["metadata"]["annotations"].items())
    box.annotate("filler", "x" * (ANNOTATION_LIMIT - used - len("filler")))
    assert a.post("/stop?rejoin=false&wait=30s")["released"]
    b.wait_for(leader=True, error="")
    assert list(box.lease()["metadata"]["annotations"]) == ["filler"]


def test_a_command_under_exec_runs_on_through_an_outage(box):
    """consul#1162"""
    relay = box.relay()
    a = box.sidecar("a", "--campaign=manual", timings=SLOW, via=relay)
    script = "echo started; exec sleep 120"
    box.spawn("exec", [BINARY, "exec", f"--url={a.url}", "--", "sh", "-c", script])
    token = a.wait_for(leader=True)["token"]
    output = box.directory / "exec.log"
    eventually(lambda: "started" in output.read_text(), "the command")
    box.wait_for_renewals()
    relay.cut()
    a.stays(SLOW.deadline * 0.6, token=token)
    relay.stall_connections()
    relay.heal()
    a.stays(SLOW.deadline * 0.4, token=token)
    assert output.read_text().count("started") == 1
