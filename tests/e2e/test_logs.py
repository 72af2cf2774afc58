"""One line for each change, nothing in between, and no secrets."""

from datetime import datetime

import pytest

from harness import BRISK, FAST, Response, eventually


@pytest.mark.core
def test_json_lines_begin_with_the_settings_and_record_each_change(box):
    a = box.leader("pod-a", "--log-format=json")
    token = a.grant()["token"]
    a.terminate()
    a.wait_for(state="draining")
    a.post("/stop")
    assert a.wait_exit() == 0

    for record in a.log_records():
        assert datetime.fromisoformat(record["time"]).tzinfo
        assert record["level"] in ("info", "warn")
        assert record["msg"]
    first, *rest = a.log().splitlines()
    version = box.command("--version").stdout.split()[1]
    for fact in (version, box.cluster.url, f"{box.namespace}/demo", "pod-a", "1m", "45s", "500ms"):
        assert fact in first
    for fact in (str(token), "shutdown", "released"):
        assert any(fact in line for line in rest), fact


def test_steady_state_is_silent(box):
    a, b = box.leader("a", "--events=false"), box.follower("b")
    box.app(a).wait_for(leader=True)
    box.app(b)
    box.wait_for_renewals()
    before = a.log(), b.log()
    box.wait_for_renewals(5)
    assert (a.log(), b.log()) == before


def test_the_level_filters(box):
    a = box.leader("a", "--log-level=error")
    a.terminate()
    assert a.wait_exit() == 0
    assert a.log() == ""


def test_a_repeated_error_is_logged_once_and_so_is_its_end(box):
    relay = box.relay()
    a = box.leader("a", "--events=false", timings=BRISK, via=relay)
    before = len(relay.requests)
    relay.intercept = lambda e: Response.failure(500, "etcd is full") if e.is_lease_write else None
    eventually(lambda: len(relay.requests) > before + 12, "several attempts")
    assert a.log().count("etcd is full") == 1
    lines = len(a.log().splitlines())
    relay.heal()
    eventually(lambda: len(a.log().splitlines()) == lines + 1, "word of the recovery")


def test_a_lost_term_is_logged_with_its_cause(box):
    relay = box.relay()
    a = box.leader("a", timings=FAST, via=relay)
    relay.intercept = lambda e: Response.failure(500, "etcd is full") if e.is_lease_write else None
    assert "etcd is full" in a.wait_for_log("renew_failed")


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_no_secret_appears_even_at_debug_level(box, log_format):
    (box.directory / "secret").write_text("open-sesame")
    relay = box.relay()
    flags = ["--log-level=debug", f"--log-format={log_format}", "--auth-file=secret"]
    a = box.sidecar("a", *flags, via=relay)
    a.secret = "open-sesame"
    a.grant()
    a.get("/fence", {"Authorization": "Bearer nearly-open-sesame"})
    relay.intercept = lambda exchange: Response(
        400, str(exchange.headers).encode()
    )  # a chatty proxy
    shown = a.wait_for_error("400") + a.wait_for_log("400") + a.log()
    assert "open-sesame" not in shown
    assert box.credentials.token[:40] not in shown


def test_a_name_cannot_forge_a_line(box):
    box.write_lease(holderIdentity="other\nforged line", leaseDurationSeconds=60)
    a = box.follower("a")
    assert "other" in a.wait_for_log("forged line")
