"""Flags and their variables. A bad one exits 2, naming the flag, before any request is sent."""

import socket

import pytest

from harness import free_port

BAD_SETTINGS = [
    ("--lease=", "--lease"),
    ("--lease=Not_A_Name", "--lease"),
    ("--lease=a/../b", "--lease"),
    ("--lease=" + "a" * 254, "--lease"),
    ("--namespace=a.b", "--namespace"),
    ("--namespace=a?watch=true", "--namespace"),
    ("--identity=two\nlines", "--identity"),
    ("--lease-duration=20", "--lease-duration"),
    ("--lease-duration=0s", "--lease-duration"),
    ("--lease-duration=-20s", "--lease-duration"),
    ("--lease-duration=20500ms", "--lease-duration"),
    ("--lease-duration=9999999999h", "--lease-duration"),
    ("--lease-duration=15s", "--renew-deadline"),
    ("--renew-deadline=19500ms", "--renew-deadline"),
    ("--retry-period=13s", "--retry-period"),
    ("--retry-period=0s", "--retry-period"),
    ("--drain-timeout=14s", "--drain-timeout"),
    ("--heartbeat=often", "--heartbeat"),
    ("--standby-delay=-1s", "--standby-delay"),
    ("--ride-out=5m", "--peer-listen"),
    ("--ride-out=7h", "at most 6h"),
    ("--peer-listen=127.0.0.1:4042", "--ride-out"),
    ("--campaign=sometimes", "manual"),
    ("--ha-mode=passive", "standby"),
    ("--log-format=xml", "json"),
    ("--log-level=loud", "debug"),
    ("--events=maybe", "--events"),
    ("--listen=4040", "--listen"),
    ("--listen=127.0.0.1:70000", "--listen"),
    ("--listen=unix:", "--listen"),
    ("--listen=unix:" + "x" * 200, "--listen"),
    ("--listen=0.0.0.0:4040", "--auth-file"),
    ("--listen=:4040", "--auth-file"),
    ("--ops-listen=nonsense", "--ops-listen"),
    ("--pod=no-namespace", "--pod"),
    ("--pod=a/b/c", "--pod"),
    ("--app-container=app", "--pod"),
    ("--leader-label=role=leader", "--pod"),
    ("--pod=a/b --leader-label=novalue", "--leader-label"),
    ("--pod=a/b --leader-label=role=a,b", "--leader-label"),
    ("--kubeconfig=missing.yaml", "missing.yaml"),
    ("--context=elsewhere", "elsewhere"),
    ("--auth-file=missing/secret", "--auth-file"),
    ("--state-dir=/dev/null/state", "--state-dir"),
    ("--lease-durration=20s", "--lease-durration"),
    ("stray", "stray"),
]


@pytest.mark.core
def test_a_bad_setting_exits_2_and_names_its_cause(box):
    relay = box.relay()
    env = {
        "LEASEHOLD_LEASE": "demo",
        "LEASEHOLD_LISTEN": f"127.0.0.1:{free_port()}",
        "KUBECONFIG": str(box.kubeconfig(relay)),
    }
    for flags, named in BAD_SETTINGS:
        result = box.command("run", *flags.split(" "), env=env)
        assert result.returncode == 2, (flags, result.stderr)
        assert named in result.stderr, flags
    assert relay.connections == 0


def test_the_lease_is_required(box):
    result = box.command("run", f"--kubeconfig={box.kubeconfig()}")
    assert result.returncode == 2
    assert "--lease" in result.stderr


def test_a_bad_variable_is_refused_like_its_flag(box):
    env = {"LEASEHOLD_CAMPAIGN": "sometimes", "KUBECONFIG": str(box.kubeconfig())}
    result = box.command("run", "--lease=demo", f"--listen=127.0.0.1:{free_port()}", env=env)
    assert result.returncode == 2
    assert "campaign" in result.stderr.lower()


def test_variables_set_flags_and_a_flag_wins(box):
    env = {
        "LEASEHOLD_LEASE": "demo",
        "LEASEHOLD_KUBECONFIG": str(box.kubeconfig()),
        "LEASEHOLD_LEASE_DURATION": "1m30s",
        "LEASEHOLD_IDENTITY": "from-variable",
        "POD_NAME": "from-pod",
    }
    box.bare_sidecar("a", "--identity=from-flag", env=env).wait_for(name="from-flag")
    assert box.lease()["spec"]["leaseDurationSeconds"] == 90
    assert box.bare_sidecar("b", env=env).status()["identity"] == "from-variable"


def test_defaults(box):
    flags = ["--lease=demo", f"--kubeconfig={box.kubeconfig()}"]
    status = box.bare_sidecar("a", *flags).wait_for(state="leader")
    assert status.has(identity=socket.gethostname(), campaign="auto")
    assert 5000 < status["validForMs"] <= 15000
    assert box.lease()["spec"]["leaseDurationSeconds"] == 20
    assert box.bare_sidecar("b", *flags, env={"POD_NAME": "web-0"}).status().has(identity="web-0")


def test_an_identity_stays_text(box):
    identity = 'site-1/é"\\%2F{}_lh-x'
    a = box.leader(identity)
    assert a.get("/").json == {"name": identity}
    assert box.follower("b").status()["name"] == identity


def test_help_lists_every_flag(box):
    result = box.command("run", "--help")
    assert result.returncode == 0
    for flag in {flags.split("=")[0] for flags, _ in BAD_SETTINGS[:-2]}:
        assert flag in result.stdout


def test_version(box):
    result = box.command("--version")
    assert result.returncode == 0
    assert result.stdout.startswith("leasehold ")


def test_a_start_without_enough_threads_fails_cleanly_and_takes_no_lease(box):
    # Root has no limit on processes, so each thread is given a stack that takes up a GiB.
    sidecar = box.sidecar("a", start=False)
    sidecar.args = [f"--stack={1 << 30}", f"--as={5 << 29}", str(sidecar.binary), *sidecar.args]
    sidecar.binary = "prlimit"
    sidecar.launch()
    assert sidecar.wait_exit() == 1
    assert "cannot start a thread" in sidecar.log()
    assert box.admin.find(box.lease_path) is None
