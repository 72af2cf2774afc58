"""Runs the Go modules' own tests, under the race detector, on our API server and binary."""

import fcntl
import os
import subprocess

import pytest

from harness import BINARY, ROOT

CLIENT = ROOT / "clients/go"
# Unoptimised and without debugging data, Kubernetes' libraries compile much sooner.
QUICK_BUILD = ["-gcflags=all=-N -l -dwarf=false", "-ldflags=-w", "-vet=off"]


def compile_tests(module, directory):
    """Returns a binary for each package. The first call downloads what the module needs."""
    directory.mkdir()
    with open(__file__) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # or both tests would compile the standard library
        subprocess.run(
            ["nice", "go", "test", "-c", "-race", *QUICK_BUILD, "-o", directory, "./..."],
            cwd=CLIENT / module,
            env={**os.environ, "CGO_ENABLED": "1"},  # the race detector needs it
            check=True,
        )
    return sorted(directory.iterdir())


@pytest.mark.parametrize(
    "modules",
    [["."], ["leaderelection", "controllerruntime", "examples"]],
    ids=["base", "kubernetes"],
)
def test_go_modules(box, modules):
    settings = {
        "TEST_BINARY": str(BINARY),
        "TEST_API_SERVER": box.cluster.url,
        "TEST_API_CA": str(box.cluster.ca.cert),
        "TEST_NAMESPACE": box.namespace,
        "TEST_ADMIN_TOKEN": box.admin.credentials.token,
        "TEST_APP_TOKEN": box.credentials.token,
    }
    for number, module in enumerate(modules):
        binaries = compile_tests(module, box.directory / str(number))
        assert binaries
        for binary in binaries:
            flags = ["-test.v", "-test.parallel=12", "-test.timeout=4m"]
            status = box.spawn(binary.name, [binary, *flags], settings).wait()
            output = (box.directory / f"{binary.name}.log").read_text()
            print(output)
            assert status == 0, binary.name
            assert "needs an API server" not in output
