"""The PrometheusRule."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from chart.helm import only
from harness import Client, free_port
from harness.fence import fence_values
from harness.riders import Rider


def rule_file(helm, **values):
    objects = helm.render(
        {**fence_values(), "rideOut": "5m", "prometheusRule": {"enabled": True, **values}}
    )
    return only(objects, kind="PrometheusRule")["spec"]


@pytest.mark.promtool
def test_each_alert_fires_when_it_should(helm, tmp_path):
    (tmp_path / "rules.yaml").write_text(json.dumps(rule_file(helm)))
    cases = shutil.copy(Path(__file__).with_name("alerts.yaml"), tmp_path)
    subprocess.run(["promtool", "test", "rules", cases], check=True)


def test_alerts_can_be_left_out(helm):
    rules = rule_file(helm, without=["LeaseholdNoLeader"])["groups"][0]["rules"]
    assert len(rules) == 8
    assert "LeaseholdNoLeader" not in {rule["alert"] for rule in rules}


def test_the_sidecar_exports_every_series_that_an_alert_reads(box, release):
    address = f"127.0.0.1:{free_port()}"
    Rider(box, "a", f"--ops-listen={address}").sidecar.grant()
    lines = Client(f"http://{address}").get("/metrics").body.decode().splitlines()
    for rule in rule_file(release)["groups"][0]["rules"]:
        selectors = re.findall(r"(\w+)\{(.*?)\}", rule["expr"])
        assert selectors
        for name, labels in selectors:
            series = [line for line in lines if line.startswith(name + "{")]
            assert any(all(label in line for label in labels.split(",")) for line in series), name
