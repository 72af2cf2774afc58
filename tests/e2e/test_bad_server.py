"""Whatever the API server sends, the sidecar says no, stays small, and recovers."""

import itertools
import json
import time

import pytest

from harness import FAST, Response, eventually


def lease(box, version="7", **spec):
    metadata = {"name": "demo", "namespace": box.namespace, "uid": "u", "resourceVersion": version}
    kind = {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease"}
    return json.dumps({**kind, "metadata": metadata, "spec": spec}).encode()


def drip():
    while True:
        time.sleep(0.1)
        yield b" "


BAD_REPLIES = {
    "empty": lambda box: Response(200, b""),
    "html": lambda box: Response(502, b"<html>\xff\x1b[2J\n</html>" * 5000),
    "not an object": lambda box: Response(200, b"[1]"),
    "another kind": lambda box: Response(200, b'{"kind": "Status"}'),
    "truncated": lambda box: Response(200, lease(box)[:-9]),
    "deep": lambda box: Response(200, b"[" * 1_000_000),
    "wide": lambda box: Response(200, b"[" + b"{}," * 1_300_000 + b"{}]"),
    "endless": lambda box: Response(200, itertools.repeat(b" " * 65536)),
    "slow": lambda box: Response(200, drip()),
    "half sent": lambda box: Response(200, b"{", {"Content-Length": "1000"}),
    "huge length": lambda box: Response(200, b"{", {"Content-Length": "9" * 18}),
    "huge header": lambda box: Response(200, b"{}", {"X": "a" * 1_000_000}),
    "redirect": lambda box: Response(307, b"", {"Location": f"{box.cluster.url}{box.lease_path}"}),
    "holder not text": lambda box: Response(200, lease(box, holderIdentity=[5])),
    "version not a number": lambda box: Response(200, lease(box, version="x")),
}


@pytest.mark.core
@pytest.mark.parametrize("kind", BAD_REPLIES)
def test_a_bad_reply_is_an_error_and_never_a_yes(box, kind):
    relay = box.relay()
    relay.intercept = lambda _: BAD_REPLIES[kind](box)
    a = box.sidecar("a", timings=FAST, via=relay)
    error = a.wait_for_error()
    assert len(error) < 1000
    assert error.isprintable()
    assert not a.status()["leader"]
    relay.heal()
    a.wait_for(state="leader", error="")


@pytest.mark.parametrize("kind", ["deep", "wide", "endless", "huge length"])
def test_a_bad_reply_takes_bounded_memory(box, kind):
    relay = box.relay()
    relay.intercept = lambda _: BAD_REPLIES[kind](box)
    a = box.sidecar("a", timings=FAST, via=relay)
    eventually(lambda: len(relay.requests) >= 3, "three attempts")
    assert a.memory_kib("VmHWM") < 40 * 1024


@pytest.mark.parametrize("kind", ["empty", "another kind"])
def test_a_write_is_confirmed_only_by_our_own_record(box, kind):
    relay = box.relay()
    relay.intercept = lambda exchange: BAD_REPLIES[kind](box) if exchange.is_lease_write else None
    a = box.sidecar("a", via=relay)
    eventually(lambda: any(r.is_lease_write for r in relay.requests), "a write")
    a.stays(1, leader=False)


BAD_STREAMS = {
    "closed at once": lambda: [],
    "garbage": lambda: [b"\xff\xfe\n"],
    "no object": lambda: [b'{"type": "MODIFIED"}\n'],
    "deep": lambda: [b'{"object":' * 100_000 + b"\n"],
    "endless line": lambda: itertools.repeat(b"a" * 65536),
}


@pytest.mark.core
@pytest.mark.parametrize("kind", BAD_STREAMS)
def test_a_bad_watch_costs_no_term_and_starts_no_storm(box, kind):
    relay = box.relay()
    relay.intercept = lambda e: Response(200, BAD_STREAMS[kind]()) if e.is_watch else None
    started = time.monotonic()
    a = box.leader("a", via=relay)
    a.stays(1.5, token=a.grant()["token"])
    assert 1 <= sum(r.is_watch for r in relay.requests) < 6 + 4 * (time.monotonic() - started)


@pytest.mark.core
def test_watch_events_may_be_split_anywhere(box):
    def split(exchange):
        if exchange.is_watch:
            lines = exchange.forward().body
            return Response(200, (s[at : at + 7] for s in lines for at in range(0, len(s), 7)))

    a, relay = box.leader("a"), box.relay()
    relay.intercept = split
    b = box.follower("b", via=relay)
    eventually(lambda: any(r.is_watch for r in relay.requests), "a watch")
    a.post("/stop?rejoin=false")
    b.wait_for(state="leader")
    assert sum(r.is_watch for r in relay.requests) == 1


def test_the_largest_lease_that_the_server_accepts(box):
    a, b = box.leader("a"), box.follower("b")
    box.annotate("large", "<" * 250_000)  # Go writes each of these as six bytes
    a.post("/stop?rejoin=false")
    b.wait_for(state="leader")
    assert len(box.lease()["metadata"]["annotations"]["large"]) == 250_000


def test_odd_annotations_and_the_longest_duration(box):
    box.write_lease(holderIdentity="other\n\x1b[2J", leaseDurationSeconds=2**31 - 1)
    for key in ("last-transition", "settling", "handover-to"):
        box.annotate(f"leasehold/{key}", "{[-1e999\n")
    a = box.follower("a", timings=FAST)
    a.stays(1, leader=False)
    assert "\x1b" not in a.log()
    box.write_lease(holderIdentity="")
    a.wait_for(state="leader")
