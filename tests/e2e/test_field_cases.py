"""Ways in which other electors have failed in public, each replayed against leasehold.

A docstring names the report; k/k is kubernetes/kubernetes. When a test ends, its sandbox checks
the grants that the apps recorded: never two at once, and tokens that rise.
"""

import json
import threading
import time
from datetime import UTC, datetime, timedelta

import pytest

from harness import FAST, ROOMY, Response, Timings, eventually, pki
from harness.account_dir import AccountDir
from harness.proxy import Proxy
from harness.relay import failure_status


def test_a_renewal_that_is_never_answered(box):
    """k/k#44887"""
    relay = box.relay()
    a = box.leader("a", timings=FAST, via=relay)
    app = box.app(a)
    app.wait_for(leader=True)
    hung = time.monotonic()
    relay.intercept = lambda exchange: exchange.hold() if exchange.is_lease_write else None
    app.wait_for(leader=False, reason="renew_failed")
    assert max(grant.end for grant in box.ledger.grants) <= hung + FAST.deadline + 0.01


def test_one_identity_twice(box):
    """k/k#61151"""
    first = box.leader("twin", timings=FAST)
    second = box.sidecar("twin", timings=FAST)
    box.app(first).wait_for(leader=True)
    box.app(second)
    second.stays(FAST.duration + 1, leader=False, name="")
    second.wait_for_log("(?i:warn).*identity")


def test_reading_our_own_record_after_a_restart_starts_no_term(box):
    """fabric8io/kubernetes-client#7350"""
    relay = box.relay()
    a = box.leader("a", f"--state-dir={box.directory}", timings=FAST, via=relay)
    b = box.follower("b", timings=FAST)
    a.kill()
    b_leads = threading.Event()
    relay.intercept = lambda e: e.hold(b_leads.is_set) if e.is_lease_write else None
    a.start()
    box.app(a)
    box.app(b).wait_for(leader=True)
    b_leads.set()
    a.wait_for(state="candidate", name="b")
    assert box.ledger.of(a) == []


def test_the_lease_is_deleted_while_the_leader_is_cut_off(box):
    """k/k#109777"""
    relay = box.relay()
    a = box.leader("a", timings=Timings(7, 6, 0.4), via=relay)
    b = box.follower("b", timings=FAST)
    box.app(a, confirms=False).wait_for(leader=True)
    new_app = box.app(b)
    relay.cut()
    deleted = time.monotonic()
    box.admin.delete(box.lease_path)
    eventually(lambda: box.holder() == "b", "b to recreate the Lease")
    assert new_app.wait_for(leader=True).received - deleted > 7


def test_expiry_goes_by_the_holders_duration(box):
    """k/k#47671"""
    box.leader("a", timings=Timings(60, 45, 30))
    box.follower("b", timings=FAST).stays(FAST.duration + 2, leader=False, name="a")


@pytest.mark.core
def test_a_thawed_leaders_first_answer_is_no(box):
    """cilium/cilium#42920"""
    a = box.leader("a", timings=FAST)
    b = box.follower("b", timings=FAST)
    box.ledger.record(a, a.grant())
    a.freeze()
    box.ledger.record(b, b.grant())
    fence, leader, root = (a.send("GET", path) for path in ("/fence", "/leader", "/"))
    a.thaw()
    assert fence.reply().problem == (409, "not_leader")
    assert leader.reply().has(leader=False, token=0)
    assert root.reply()["name"] != "a"


def test_every_survivor_names_the_new_leader(box):
    """kubernetes-retired/contrib#2933"""
    a = box.leader("a", timings=FAST)
    apps = [box.app(box.follower(name, timings=FAST)) for name in "bc"]
    a.kill()
    winner = eventually(lambda: box.ledger.grants, "a new leader")[0].holder.identity
    for app in apps:
        app.wait_for(name=winner)
        assert app.sidecar.get("/").json == {"name": winner}


def hold_back_one_renewal(relay, until):
    """Returns once a renewal has been committed, with its reply and all watch events held."""
    committed = threading.Event()

    def intercept(exchange):
        if exchange.is_watch:
            exchange.hold(until)
        elif exchange.is_lease_write and not committed.is_set():
            reply = exchange.forward()
            committed.set()
            exchange.hold(until)
            return reply
        elif committed.is_set():
            exchange.hold(until)

    relay.intercept = intercept
    relay.drop_connections()
    eventually(committed.is_set, "a renewal")


@pytest.mark.core
@pytest.mark.parametrize("reply", ["late", "lost"])
def test_stop_while_a_renewal_is_unconfirmed(box, reply):
    """kubernetes/client-go#1289"""
    relay, let_go = box.relay(), threading.Event()
    a = box.leader("a", via=relay)
    hold_back_one_renewal(relay, let_go.is_set)
    assert a.post("/stop?rejoin=false&wait=100ms").status == 202
    if reply == "lost":
        relay.drop_connections()
    let_go.set()
    eventually(lambda: box.holder() == "", "the release")


def test_a_late_release_leaves_the_next_holder_alone(box):
    """kubernetes/client-go#1289"""
    relay, let_go = box.relay(), threading.Event()
    a = box.leader("a", timings=FAST, via=relay)
    b = box.follower("b", timings=FAST)
    hold_back_one_renewal(relay, let_go.is_set)
    a.post("/stop?rejoin=false&wait=0s")
    token = b.grant()["token"]
    let_go.set()
    a.wait_for(state="stopped", name="b")
    b.stays(1, token=token)


def test_an_attached_app_may_drain_for_as_long_as_it_needs(box):
    """k/k#139504"""
    a = box.sidecar("a", "--campaign=manual", timings=FAST)
    with a.send("POST", "/start?attach=true&lifeline=true") as attachment:
        attachment.until(leader=True)
        b = box.follower("b", timings=FAST)
        a.terminate()
        attachment.until(state="draining", reason="shutdown")
        assert "no time limit" in a.status()["summary"]
        b.stays(FAST.deadline + FAST.duration + 0.5, leader=False, name="a")
        assert a.post("/stop?wait=20s").has(released=True)
    assert a.wait_exit() == 0
    b.wait_for(state="leader")


@pytest.mark.core
@pytest.mark.parametrize("phase", ["refused", "handshake", "read", "watch", "create"])
def test_a_signal_in_each_phase_of_start_up(box, phase):
    """k/k#125880"""
    in_phase = {
        "read": lambda exchange: exchange.method == "GET",
        "watch": lambda exchange: exchange.is_watch,
        "create": lambda exchange: exchange.is_lease_write,
    }.get(phase)
    relay = box.relay()
    if in_phase:
        relay.intercept = lambda exchange: exchange.hold() if in_phase(exchange) else None
    elif phase == "refused":
        relay.refuse()
    else:
        relay.cut()
    # A create may have landed, so only in that phase is it worth one request timeout to find out.
    a = box.sidecar("a", via=relay, timings=FAST if phase == "create" else ROOMY)
    eventually(lambda: any(map(in_phase, relay.requests)) if in_phase else relay.connections, phase)
    assert a.get("/healthz").status == 200
    a.terminate()
    assert a.wait_exit(10) == 0


def test_a_leader_returns_after_each_long_outage(box):
    """jcmoraisjr/haproxy-ingress#1210"""
    timings = Timings(2, 1, 0.2)  # a term lost to a slow machine does no harm here
    relay = box.relay()
    for name in "ab":
        box.app(box.sidecar(name, timings=timings, via=relay))
    eventually(lambda: box.ledger.grants, "a leader")
    for outage in (relay.cut, relay.refuse, relay.cut):
        outage()
        time.sleep(3 * timings.duration)
        assert not any(sidecar.status()["leader"] for sidecar in box.sidecars)
        terms = len(box.ledger.tokens())
        relay.heal()
        eventually(lambda terms=terms: len(box.ledger.tokens()) > terms, "a new term")


def test_open_connections_go_silent(box):
    """kubernetes/client-go#374"""
    timings = Timings(6, 5, 0.4)
    relay = box.relay()
    a = box.leader("a", timings=timings, via=relay)
    b = box.follower("b", timings=timings, via=relay)
    token = a.grant()["token"]
    eventually(lambda: sum(r.is_watch for r in relay.requests) >= 2, "both to watch")
    relay.stall_connections()
    a.stays(timings.duration + 1, token=token)
    assert b.status().has(leader=False, name="a")
    stop = a.post("/stop?rejoin=false")
    assert b.grant().received - stop.sent < timings.duration / 2


def test_too_many_requests(box):
    """aws/karpenter-provider-aws#4168"""
    timings = Timings(6, 5, 0.2)
    relay = box.relay()
    a = box.leader("a", "--events=false", timings=timings, via=relay)
    token = a.grant()["token"]

    def throttle(seconds, times):
        refused = []

        def intercept(exchange):
            if exchange.is_lease and not exchange.is_watch and len(refused) < times:
                refused.append(exchange.time)
                return Response.failure(429, "TooManyRequests", {"Retry-After": str(seconds)})

        relay.intercept = intercept
        return refused

    refused = throttle(1, times=2)
    a.stays(timings.deadline + 0.5, token=token)
    assert refused[1] - refused[0] >= 0.99

    refused = throttle(60, times=1000)
    assert "429" in a.wait_for(leader=False, reason="renew_failed")["error"]
    assert len(refused) == 1
    relay.heal()
    assert a.grant()["token"] > token, "a Retry-After is honoured for one lease duration at most"


@pytest.mark.core
def test_the_token_is_rotated(box):
    """akka/akka-management#1412"""
    relay, account = box.relay(), AccountDir(box)
    a = account.sidecar("a", via=relay)
    term = a.grant()["token"]
    fresh = box.token()
    account.swap({"token": fresh})
    relay.intercept = lambda exchange: (
        None if fresh in exchange.headers["authorization"] else Response.failure(401, "Expired")
    )
    box.wait_for_renewals(2)
    a.wait_for(token=term, error="")


@pytest.mark.core
def test_the_authority_is_rotated(box):
    """k/k#119483"""
    relay, account = box.relay(), AccountDir(box)
    a = account.sidecar("a", via=relay)
    term = a.grant()["token"]

    authority = pki.issue(box.directory / "new-ca")
    relay.serve_certificate(pki.issue(box.directory / "new", authority, names=pki.LOOPBACK_NAMES))
    relay.drop_connections()
    a.wait_for_error("certificate")
    account.swap({"ca.crt": authority.cert.read_text()})
    box.wait_for_renewals(2)

    account.swap({"ca.crt": "-----BEGIN CERTIFICATE-----\nhalf"})
    relay.drop_connections()
    box.wait_for_renewals(2)
    a.wait_for(token=term, error="")


def test_an_ipv6_service_address(box):
    """kube-rs/kube#874"""
    relay, impostor = box.relay("::1"), box.relay("::1")
    AccountDir(box).sidecar("a", via=relay).wait_for(state="leader")
    impostor.serve_certificate(pki.issue(box.directory / "s", box.cluster.ca, names="IP:127.0.0.1"))
    AccountDir(box).sidecar("b", via=impostor).wait_for_error("certificate")
    assert impostor.requests == []


def test_a_fractional_duration_is_not_truncated(box):
    """ome-projects/ome#913"""
    timings = ["--lease-duration=1500ms", "--renew-deadline=400ms", "--retry-period=100ms"]
    result = box.command("run", "--lease=demo", f"--kubeconfig={box.kubeconfig()}", *timings)
    assert result.returncode == 2
    assert "whole" in result.stderr


def test_proxy_variables_are_ignored(box):
    """cert-manager/cert-manager#4173"""
    proxy = box.enter_context(Proxy("http", None, box.cluster.serving))
    names = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY")
    env = {spelling: proxy.url for name in names for spelling in (name, name.lower())}
    a = AccountDir(box).sidecar("a", env=env)
    a.wait_for(state="leader")
    assert box.command("check", f"--url={a.url}", env=env).returncode == 0
    assert proxy.connections == 0


@pytest.mark.core
def test_connections_are_reset_at_first(box):
    """istio/istio#5442"""
    relay = box.relay()
    relay.refuse()
    a = box.sidecar("a", via=relay)
    a.wait_for_error()
    a.stays(2, leader=False)
    relay.heal()
    a.wait_for(state="leader", error="")


def test_a_stale_read_makes_no_leader(box):
    """k/k#59848"""
    relay = box.relay()
    a = box.leader("a", timings=FAST, via=relay)
    b = box.follower("b", timings=FAST)
    stale = box.lease()
    relay.cut()
    token = b.grant()["token"]
    served = []

    def serve_the_past(exchange):
        if exchange.method != "GET":
            return None
        served.append(exchange)
        if exchange.is_watch:
            return Response(
                200, [json.dumps({"type": "MODIFIED", "object": stale}).encode(), b"\n"]
            )
        listing = {"kind": "LeaseList", "metadata": stale["metadata"], "items": [stale]}
        return Response(200, json.dumps(listing if "?" in exchange.path else stale).encode())

    relay.heal()
    relay.intercept = serve_the_past
    relay.drop_connections()
    box.app(a)
    b.stays(FAST.duration + 1, token=token)
    assert served
    assert box.ledger.of(a) == []


@pytest.mark.core
@pytest.mark.parametrize("form", ["status", "event"])
def test_the_watch_has_expired(box, form):
    """micronaut-projects/micronaut-kubernetes#374"""
    event = json.dumps({"type": "ERROR", "object": failure_status(410, "Expired")}).encode()
    gone = Response.failure(410, "Expired") if form == "status" else Response(200, [event + b"\n"])
    a = box.leader("a")
    relay = box.relay()
    relay.intercept = lambda exchange: gone if exchange.is_watch else None
    started = time.monotonic()
    observer = box.follower("observer", "--campaign=manual", via=relay)
    a.post("/stop?rejoin=false")
    box.leader("b")
    observer.wait_for(name="b")
    observer.stays(2, name="b")
    assert len(relay.requests) < 10 + 10 * (time.monotonic() - started)


@pytest.mark.parametrize("hours", [-1, 1])
def test_the_holders_wall_clock_is_wrong(box, hours):
    """kubernetes/client-go#448"""

    def renew():
        now = (datetime.now(UTC) + timedelta(hours=hours)).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        box.write_lease(holderIdentity="a_lh-1", leaseDurationSeconds=3, renewTime=now)

    renew()
    b = box.sidecar("b", timings=FAST)
    for _ in range(10):
        last = time.monotonic()
        renew()
        b.stays(0.4, leader=False)
    assert b.grant().received - last >= 3


def test_the_old_gateway_hears_late(box):
    """submariner-io/submariner#2743"""
    a, b = (box.sidecar(name, "--campaign=manual", timings=FAST) for name in "ab")
    old_app, new_app = box.app(a), box.app(b)
    a.post("/start")
    old_app.wait_for(leader=True)
    b.post("/start")
    b.stays(5, leader=False)
    old_app.close()
    stop = a.post("/stop")
    assert new_app.wait_for(leader=True).received > stop.sent


def test_an_app_that_fails_to_start_can_try_again(box):
    """submariner-io/submariner#3337"""
    a = box.sidecar("a", "--campaign=manual")
    tokens = []
    for _ in range(3):
        a.post("/start")
        tokens.append(a.grant()["token"])
        assert a.post("/stop?wait=20s").has(released=True)
        assert box.holder() == ""
    assert tokens == sorted(set(tokens))
