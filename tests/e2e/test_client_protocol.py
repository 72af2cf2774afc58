"""Every client passes every script of tests/protocol, against the real sidecar."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Sandbox
from harness.sidecar import assert_no_sanitizer_report
from protocol.driver import DRIVERS, Driver
from protocol.runner import SCRIPTS, run

AT_ONCE = 4  # scripts mostly wait


def check(cluster, directory, client, group, script):
    directory.mkdir(exist_ok=True)
    try:
        with Sandbox(cluster, directory) as box:
            run(box, Driver.built(client, cluster.directory), SCRIPTS[group][script])
        for log in directory.glob("app-*.log"):
            assert_no_sanitizer_report(log.read_text())
            assert "DATA RACE" not in log.read_text()
    except Exception as error:
        error.add_note(f"of the script {script}")
        for log in sorted(directory.glob("*.log")):
            error.add_note(f"--- {log.stem}\n{log.read_text()[-4000:]}")
        raise


@pytest.mark.parametrize("group", SCRIPTS)
@pytest.mark.parametrize("client", sorted(driver.name for driver in DRIVERS.iterdir()))
def test_client(cluster, tmp_path, client, group):
    with ThreadPoolExecutor(AT_ONCE) as pool:
        runs = [
            pool.submit(check, cluster, tmp_path / str(number), client, group, script)
            for number, script in enumerate(SCRIPTS[group])
        ]
    if failures := [error for ended in runs if (error := ended.exception())]:
        raise ExceptionGroup(f"{client} failed {len(failures)} of {len(runs)} scripts", failures)


@pytest.mark.core
def test_exec_hands_over(cluster, tmp_path):
    """One script is enough for the sanitizers and for emulation."""
    check(cluster, tmp_path, "exec", "stopping", "handover")


@pytest.mark.parametrize(
    ("mistake", "script", "complaint"),
    [
        (
            "needs no grant",
            "starting/no_api_server",
            "work that it must not|without a grant|wrong token",
        ),
        ("confirms first", "stopping/handover", "not held for a|b began before a's work had ended"),
        ("names no token", "stopping/handover", "names the wrong token"),
        ("has no timer", "failing/frozen_sidecar", "b began before a was told to stop"),
        ("has 32-bit tokens", "starting/large_tokens", "wrong token"),
    ],
)
def test_a_wrong_client_fails(box, mistake, script, complaint):
    driver = Driver(DRIVERS.parent / "wrong_driver", {"MISTAKE": mistake})
    group, name = script.split("/")
    with pytest.raises(AssertionError, match=complaint):
        run(box, driver, SCRIPTS[group][name])
