"""Every route and parameter of the app's API. Attachments and heartbeats are in test_draining."""

import http.client
import json

import pytest

from harness import FAST, ROOMY, Timings

pytestmark = pytest.mark.core

SSE = {"Accept": "text/event-stream"}


def test_leader_answers_for_a_leader_and_a_follower(box):
    a, b = box.leader("a"), box.follower("b")
    common = {"name": "a", "lease": f"{box.namespace}/demo", "campaign": "auto", "error": ""}

    yes = a.get("/leader")
    assert yes.status == 200
    assert yes.headers["Content-Type"] == "application/json"
    assert yes.has(leader=True, state="leader", reason="", identity="a", waitedMs=0, **common)
    assert yes["token"] > 0
    assert 0 < yes["validForMs"] <= ROOMY.deadline * 1000

    no = b.get("/leader")
    assert no.status == 200
    assert no.has(leader=False, state="candidate", reason="not_started", identity="b", **common)
    assert no.has(token=0, validForMs=0, waitedMs=0)


def test_the_root_answers_as_the_old_leader_elector_did(box):
    a, b = box.leader("a"), box.follower("b")
    assert a.get("/").body == b.get("/?anything=goes").body == b'{"name":"a"}'

    a.terminate()  # "/" told the app that it leads, so this is a drain
    a.wait_for(state="draining")
    assert a.get("/").body == b'{"name":""}'
    a.stays(1, state="draining")


def test_status_is_not_a_grant(box):
    a = box.leader("a")
    assert a.status().json.keys() == a.get("/leader").json.keys() | {"summary", "priority"}
    a.post("/stop?rejoin=false")
    b = box.leader("b")
    assert b.status()["leader"]
    b.terminate()
    assert b.wait_exit(ROOMY.deadline / 2) == 0  # no app to wait for


def test_the_summary_says_what_the_pod_waits_for(box):
    a = box.leader("pod-a")
    assert "pod-a" in box.follower("b").status()["summary"]
    assert "/start" in box.follower("c", "--campaign=manual").status()["summary"]
    a.grant()
    a.terminate()
    assert "/stop" in a.wait_for(state="draining")["summary"]


def test_the_revision_ignores_renewals_and_differs_across_restarts(box):
    a = box.leader("a")
    b = box.follower("b")
    before = a.get("/leader")["revision"], b.get("/leader")["revision"]
    box.wait_for_renewals(2)
    assert (a.get("/leader")["revision"], b.get("/leader")["revision"]) == before
    b.kill()
    b.start()
    assert b.wait_for(name="a")["revision"] != before[1]


@pytest.mark.parametrize("route", ["/leader", "/status"])
def test_a_long_poll_ends_at_a_change_or_at_its_time(box, route):
    a, b = box.leader("a"), box.follower("b")
    revision = b.get(route)["revision"]
    assert b.get(f"{route}?after=other&wait=5m")["revision"] == revision

    timed_out = b.get(f"{route}?after={revision}&wait=300ms")
    assert timed_out["revision"] == revision
    assert 299 <= timed_out["waitedMs"] <= (timed_out.received - timed_out.sent) * 1000

    poll = b.send("GET", f"{route}?after={revision}")
    assert not poll.answered_within(0.3)
    a.post("/stop?rejoin=false")
    assert poll.reply()["revision"] != revision


@pytest.mark.parametrize("route", ["/leader?after={revision}&wait=5m", "/stop?wait=5m"])
def test_a_wait_that_keeps_an_app_leading_ends_while_its_grant_is_live(box, route):
    a = box.leader("a", timings=Timings(6, 5, 0.4))
    grant = a.get("/leader")
    reply = a.get(route.format(revision=grant["revision"]))
    assert grant.sent + 1 < reply.received < grant.grant_end
    assert reply.has(leader=True) or reply.has(stop=False)


@pytest.mark.parametrize(("path", "headers"), [("/sse", {}), ("/leader", SSE)])
def test_a_stream_reports_now_at_each_renewal_and_at_each_change(box, path, headers):
    a = box.leader("a")
    with a.send("GET", path, headers) as stream:
        assert stream.response.status == 200
        assert stream.response.headers["Content-Type"].startswith("text/event-stream")
        assert stream.response.headers["Cache-Control"] == "no-store"
        first, *_, third = (stream.event() for _ in range(3))
        assert third.has(leader=True, token=first["token"], revision=first["revision"])
        assert first.grant_end < third.grant_end <= third.received + ROOMY.deadline
        a.post("/stop?rejoin=false")
        stream.until(state="stopped", reason="stop_requested")


def test_fence(box):
    a, b = box.leader("a"), box.follower("b")
    yes = a.get("/fence")
    token = yes["token"]
    assert yes.status == 200
    assert yes.json.keys() == {"token", "tokenText", "validForMs", "waitedMs"}
    assert token == a.status()["token"]
    assert a.get(f"/fence?token={token}&for=3s&wait=1s")["validForMs"] >= 3000

    assert b.get("/fence").problem == (409, "not_leader")
    assert a.get(f"/fence?token={token - 1}").problem == (409, "stale_token")
    assert a.get(f"/fence?token={token + 1}").problem == (409, "stale_token")
    assert a.get(f"/fence?for={ROOMY.deadline + 1}s").problem == (400, "bad_parameter")


def test_fence_waits_for_a_yes(box):
    a, b = box.leader("a"), box.follower("b")
    no = b.get("/fence?wait=300ms")
    assert no.problem == (409, "not_leader")
    assert no.received - no.sent >= 0.3

    waiting = b.send("GET", "/fence?wait=20s")
    assert not waiting.answered_within(0.3)
    a.post("/stop?rejoin=false")
    yes = waiting.reply()
    assert yes.status == 200
    assert 0 < yes["waitedMs"] <= (yes.received - yes.sent) * 1000


def test_fence_refuses_work_that_would_outlast_the_grant(box):
    relay = box.relay()
    a = box.leader("a", via=relay)
    relay.refuse()
    work = f"/fence?for={ROOMY.deadline - 1}s"
    a.wait_until(lambda status: status["validForMs"] < (ROOMY.deadline - 1) * 1000, "a second")
    assert a.get(work).problem == (409, "expiring")
    assert a.get("/fence").status == 200
    relay.heal()
    assert a.get(f"{work}&wait=20s").status == 200


def test_must_i_stop(box):
    a = box.leader("a")
    token = a.grant()["token"]
    assert a.get("/stop").json == {"stop": False, "reason": ""}
    assert a.get(f"/stop?token={token}&wait=100ms").has(stop=False)
    assert a.get(f"/stop?token={token - 1}&wait=20s").has(stop=True)
    assert box.follower("b", "--campaign=manual").get("/stop").has(stop=True)
    assert a.status().has(state="leader", token=token), "asking changes nothing"

    waiting = a.send("GET", f"/stop?token={token}&wait=20s")
    assert not waiting.answered_within(0.3)
    a.terminate()
    assert waiting.reply().json == {"stop": True, "reason": "shutdown"}


def test_must_i_stop_stays_true_for_an_old_term_when_a_new_one_begins(box):
    a = box.leader("a")
    old = a.grant()["token"]
    waiting = a.send("GET", "/stop?wait=20s")
    assert not waiting.answered_within(0.3)
    a.post("/stop")
    assert a.grant()["token"] > old
    assert waiting.reply().has(stop=True)
    assert a.get(f"/stop?token={old}").has(stop=True)


@pytest.mark.parametrize(
    ("campaign", "query", "rejoins"),
    [
        ("auto", "", True),
        ("auto", "&rejoin=false", False),
        ("manual", "", False),
        ("manual", "&rejoin=true", True),
    ],
)
def test_stop_rejoins_by_default_only_under_auto(box, campaign, query, rejoins):
    a = box.sidecar("a", f"--campaign={campaign}")
    if campaign == "manual":
        a.post("/start")
    old = a.grant()["token"]
    stop = a.post(f"/stop?wait=20s{query}")
    assert (stop.status, stop.json) == (200, {"released": True})
    if rejoins:
        assert a.grant()["token"] > old
    else:
        a.stays(2 * ROOMY.retry, state="stopped", reason="stop_requested")
        assert box.holder() == ""


def test_a_pod_that_has_just_stepped_down_yields(box):
    timings = Timings(60, 45, 6)
    a, b = box.leader("a", timings=timings), box.follower("b", timings=timings)
    a.post("/stop")
    b.wait_for(state="leader")
    a.wait_for(state="candidate", name="b")


def test_stop_answers_202_and_keeps_trying_while_it_cannot_release(box):
    relay = box.relay()
    a = box.leader("a", via=relay)
    a.grant()
    relay.refuse()
    stop = a.post("/stop?rejoin=false")
    assert (stop.status, stop.json) == (202, {"released": False})
    assert stop.received - stop.sent >= 1
    assert a.get("/fence").problem == (409, "not_leader")
    relay.heal()
    box.leader("b")


def test_a_late_stop_does_not_end_a_later_term(box):
    a = box.leader("a")
    old = a.grant()["token"]
    assert a.post(f"/stop?token={old}&wait=20s").has(released=True)
    new = a.grant()["token"]
    assert a.post(f"/stop?token={old}").problem == (409, "stale_token")
    assert a.status().has(state="leader", token=new)


def test_stop_on_a_follower_leaves_the_holder_alone(box):
    box.leader("a")
    b = box.follower("b")
    assert b.post("/stop?rejoin=false").json == {"released": True}
    assert b.status().has(state="stopped", name="a")
    assert box.holder() == "a"


def test_start_is_idempotent(box):
    a = box.sidecar("a", "--campaign=manual")
    a.stays(0.5, state="stopped", campaign="manual")
    assert box.holder() == ""
    assert a.post("/start").status == 200
    token = a.grant()["token"]
    assert a.post("/start").has(state="leader", token=token)


def test_the_first_start_switches_to_a_manual_campaign(box):
    a = box.leader("a")
    assert a.post("/start").has(state="leader", campaign="manual")
    a.post("/stop?wait=20s")
    assert a.status().has(state="stopped")


def test_healthz_passes_for_a_follower_without_an_api_server(box):
    relay = box.relay()
    relay.refuse()
    a = box.sidecar("a", via=relay)
    a.wait_for_error()
    assert a.get("/healthz").status == 200
    assert a.get("/leader").status == 200


BAD_PARAMETERS = [
    ("GET /leader?bogus=1", "bogus"),
    ("GET /leader?after=x&wait=30", "wait"),
    ("GET /leader?after=x&wait=-1s", "wait"),
    ("GET /leader?after=x&wait=5m1s", "wait"),
    ("GET /leader?after=x&wait=", "wait"),
    ("GET /leader?after=x&wait=99999999999999999999h", "wait"),
    ("GET /leader?after=x&wait=1s&wait=2s", "wait"),
    ("GET /status?token=1", "token"),
    ("GET /sse?wait=1s", "wait"),
    ("GET /healthz?verbose=1", "verbose"),
    ("GET /fence?tokne=1", "tokne"),
    ("GET /fence?token", "token"),
    ("GET /fence?token=", "token"),
    ("GET /fence?token=abc", "token"),
    ("GET /fence?token=-1", "token"),
    ("GET /fence?token=1.5", "token"),
    ("GET /fence?token=99999999999999999999999", "token"),
    ("GET /fence?for=soon", "for"),
    ("GET /stop?rejoin=true", "rejoin"),
    ("POST /stop?rejoin=maybe", "rejoin"),
    ("POST /stop?token=x", "token"),
    ("POST /stop?wait=1h", "wait"),
    ("POST /stop?for=1s", "for"),
    ("POST /start?attach=perhaps", "attach"),
    ("POST /start?lifeline=true", "lifeline"),
    ("POST /start?heartbeat=often", "heartbeat"),
]


def test_a_bad_parameter_is_named_and_changes_nothing(box):
    a = box.leader("a")
    revision = a.status()["revision"]
    for request, name in BAD_PARAMETERS:
        reply = a.send(*request.split()).reply()
        assert reply.status == 400, request
        assert reply.problem == (400, "bad_parameter"), request
        assert name in reply["detail"], request
    assert a.status()["revision"] == revision


def test_unknown_routes_and_methods(box):
    a = box.leader("a")
    for path in ("/leaders", "/leader/", "/Leader", "/metrics"):
        assert a.get(path).problem == (404, "not_found"), path
    for request, allowed in [("GET /start", "POST"), ("POST /fence", "GET"), ("PUT /stop", "POST")]:
        reply = a.send(*request.split()).reply()
        assert reply.problem == (405, "method_not_allowed"), request
        assert allowed in reply.headers["Allow"]
    assert a.status().has(state="leader", campaign="auto")


def test_a_web_page_can_neither_read_nor_stop(box):
    a = box.leader("a")
    for request in ("GET /", "GET /leader", "GET /sse", "POST /stop", "POST /start"):
        reply = a.send(*request.split(), {"origin": "null"}).reply()
        assert reply.problem == (403, "origin_refused"), request
    assert a.status().has(state="leader", campaign="auto")


def test_no_answer_may_be_cached(box):
    a = box.leader("a")
    for path in ("/", "/leader", "/fence", "/fence?token=1", "/stop", "/status", "/healthz", "/x"):
        assert a.get(path).headers["Cache-Control"] == "no-store", path


def test_one_connection_serves_many_requests_refusals_included(box):
    a = box.leader("a")
    connection = http.client.HTTPConnection(a.url.removeprefix("http://"))
    box.callback(connection.close)
    connection.connect()
    sock = connection.sock
    for _ in range(150):
        connection.request("GET", "/fence?token=1")
        assert json.load(connection.getresponse())["code"] == "stale_token"
    assert connection.sock is sock


def test_a_post_without_a_length_does_not_swallow_the_next_request(box):
    a = box.leader("a")
    with a.connect() as sock:
        sock.sendall(
            b"POST /start HTTP/1.1\r\nHost: x\r\n\r\n"
            b"GET /healthz HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n"
        )
        assert sock.makefile("rb").read().count(b"HTTP/1.1 200") == 2


def test_disabled_mode_always_leads_and_calls_no_api(box):
    relay = box.relay()
    a = box.sidecar("a", "--ha-mode=disabled", via=relay, timings=FAST)
    valid = FAST.deadline * 1000
    assert a.get("/leader").has(leader=True, name="a", token=0, validForMs=valid)
    assert a.get("/fence?token=0").has(token=0, validForMs=valid)
    assert a.post("/stop").json == {"released": True}
    assert a.get("/stop").has(stop=False)
    with a.send("GET", "/sse") as stream:
        assert all(stream.event().has(leader=True) for _ in range(3))
    assert relay.connections == 0


def test_disabled_mode_needs_no_lease_and_no_credentials(box):
    a = box.bare_sidecar("a", "--ha-mode=disabled")
    assert a.status()["leader"]
    a.terminate()
    assert a.wait_exit() == 0
