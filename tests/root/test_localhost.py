"""The default listener, in a network namespace of its own."""

import subprocess

import pytest

from harness import BINARY, clean_env, eventually


@pytest.mark.parametrize("has_ipv6", [True, False])
def test_the_default_listener_answers_on_each_loopback_address_that_exists(box, has_ipv6):
    setup = "ip link set lo up"
    if not has_ipv6:
        setup += " && echo 1 >/proc/sys/net/ipv6/conf/lo/disable_ipv6"
    run = [BINARY, "run", "--ha-mode=disabled"]
    sidecar = box.spawn("a", ["unshare", "--net", "sh", "-c", f'{setup} && exec "$@"', "-", *run])
    log = box.directory / "a.log"
    eventually(lambda: "leasehold started" in log.read_text(), "it to start in its namespace")

    def inside(*command):
        enter = ["nsenter", f"--net=/proc/{sidecar.pid}/ns/net"]
        return subprocess.run([*enter, *command], env=clean_env(box.directory), timeout=30)

    def spider(host):
        return (
            inside(
                "wget",
                "--quiet",
                "--spider",
                "--tries=1",
                "--timeout=5",
                f"http://{host}:4040/healthz",
            ).returncode
            == 0
        )

    assert spider("127.0.0.1")
    assert spider("localhost")
    assert spider("[::1]") == has_ipv6
    assert inside(*run).returncode == 2, "a second sidecar can't share the port"
