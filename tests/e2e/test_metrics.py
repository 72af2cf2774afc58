"""Metrics on --ops-listen."""

import contextlib
import json
import subprocess

import pytest

from harness import Client, Response, eventually, free_port, ops_flag

MASTER = 'leader_election_master_status{name="demo"}'


def wait_for_sample(sidecar, series, least=1):
    eventually(lambda: sidecar.ops.metrics().get(series, 0) >= least, f"{series} >= {least}")


def states(metrics):
    return [s.split('"')[1] for s, v in metrics.items() if s.startswith("leasehold_state") and v]


@pytest.mark.core
def test_metrics_follow_a_term(box):
    a, b = box.leader("a", ops_flag()), box.follower("b", ops_flag())
    token = a.grant()["token"]
    a.get(f"/fence?token={token - 1}")
    b.get("/fence")
    leading, following = a.ops.metrics(), b.ops.metrics()
    assert (leading[MASTER], following[MASTER]) == (1, 0)
    assert (states(leading), states(following)) == (["leader"], ["candidate"])
    assert leading["leasehold_validity_seconds"] > following["leasehold_validity_seconds"] == 0
    assert leading["leasehold_terms_started_total"] == 1
    assert leading['leasehold_fence_answers_total{answer="granted"}'] == 1
    assert leading['leasehold_fence_answers_total{answer="stale_token"}'] == 1
    assert following['leasehold_fence_answers_total{answer="not_leader"}'] == 1
    ended = 'leasehold_terms_ended_total{reason="handover"}'
    assert leading[ended] == 0, "increase() misses a series that starts at 1"
    wait_for_sample(a, 'leasehold_api_request_duration_seconds_count{operation="renew"}')

    box.annotate("leasehold/handover-to", "b")
    wait_for_sample(a, "leasehold_drain_age_seconds", 0.5)
    draining = a.ops.metrics()
    assert (draining[MASTER], draining[ended], states(draining)) == (0, 1, ["draining"])

    a.post("/stop?wait=20s")
    wait_for_sample(b, MASTER)
    assert a.ops.metrics()["leasehold_drain_age_seconds"] == 0


def test_api_trouble_is_counted(box):
    relay = box.relay()
    a = box.leader("a", ops_flag(), via=relay)

    def restarted():
        relay.drop_connections()  # again and again, since only a watch that had opened counts
        return a.ops.metrics()["leasehold_watch_restarts_total"] >= 1

    eventually(restarted, "the watch to restart", interval=0.5)
    for status, series in [
        (409, "leasehold_api_conflicts_total"),
        (500, 'leasehold_api_errors_total{operation="renew"}'),
    ]:
        failure = Response.failure(status, "Refused")
        relay.intercept = lambda e, failure=failure: failure if e.method == "PUT" else None
        wait_for_sample(a, series, a.ops.metrics()[series] + 1)


def test_prometheus_scrapes_them(box):
    sidecars = [box.leader("a", ops_flag()), box.follower("b", ops_flag())]
    targets = [sidecar.ops.url.removeprefix("http://") for sidecar in sidecars]
    job = {"job_name": "pods", "scrape_interval": "1s", "static_configs": [{"targets": targets}]}
    (box.directory / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
    address = f"127.0.0.1:{free_port()}"
    box.spawn("prometheus", ["prometheus", f"--web.listen-address={address}"])

    def query(expression):
        with contextlib.suppress(OSError, ValueError):  # still starting
            reply = Client(f"http://{address}").get(f"/api/v1/query?query={expression}")
            return {s["metric"]["instance"]: s["value"][1] for s in reply["data"]["result"]}

    expected = dict(zip(targets, "10", strict=True))
    eventually(lambda: query("leader_election_master_status") == expected, "a scrape", 60, 0.5)
    assert query(f'leasehold_state{{state="leader",lease="{box.namespace}/demo"}}') == expected


@pytest.mark.promtool
def test_promtool_accepts_them(box):
    a = box.leader("a", ops_flag())
    box.wait_for_renewals()
    metrics = a.ops.get("/metrics")
    assert metrics.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    subprocess.run(["promtool", "check", "metrics"], input=metrics.body, check=True)
