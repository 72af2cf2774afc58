"""Every client passes every script of tests/protocol, against the real sidecar."""

import pytest

from harness.sidecar import assert_no_sanitizer_report
from protocol.driver import DRIVERS, Driver
from protocol.runner import SCRIPTS, run

CASES = [
    pytest.param(
        driver.name,
        script,
        marks=[pytest.mark.core] if (driver.name, script) == ("exec", "handover") else [],
    )
    for driver in sorted(DRIVERS.iterdir())
    for script in SCRIPTS
]


@pytest.mark.parametrize(("client", "script"), CASES)
def test_client(box, client, script):
    run(box, Driver.built(client, box.cluster.directory), SCRIPTS[script])
    for log in box.directory.glob("app-*.log"):
        assert_no_sanitizer_report(log.read_text())
        assert "DATA RACE" not in log.read_text()


@pytest.mark.parametrize(
    ("mistake", "script", "complaint"),
    [
        ("needs no grant", "no_api_server", "work that it must not|without a grant|wrong token"),
        ("confirms first", "handover", "not held for a|b began before a's work had ended"),
        ("names no token", "handover", "names the wrong token"),
        ("has no timer", "frozen_sidecar", "b began before a was told to stop"),
        ("has 32-bit tokens", "large_tokens", "wrong token"),
    ],
)
def test_a_wrong_client_fails(box, mistake, script, complaint):
    driver = Driver(DRIVERS.parent / "wrong_driver", {"MISTAKE": mistake})
    with pytest.raises(AssertionError, match=complaint):
        run(box, driver, SCRIPTS[script])
