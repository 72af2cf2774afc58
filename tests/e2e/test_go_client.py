"""Runs the Go client's own tests, under the race detector, on our API server and binary."""

import os
import subprocess

from harness import BINARY, ROOT, clean_env


def test_go_client(box):
    toolchain = {name: value for name, value in os.environ.items() if name.startswith(("GO", "CC"))}
    cache = subprocess.check_output(["go", "env", "GOCACHE"], text=True).strip()
    settings = {
        **toolchain,
        "GOCACHE": cache,
        "CGO_ENABLED": "1",  # the race detector needs it
        "TEST_BINARY": str(BINARY),
        "TEST_API_SERVER": box.cluster.url,
        "TEST_API_CA": str(box.cluster.ca.cert),
        "TEST_NAMESPACE": box.namespace,
        "TEST_ADMIN_TOKEN": box.admin.credentials.token,
        "TEST_APP_TOKEN": box.credentials.token,
    }
    result = subprocess.run(
        ["go", "test", "-race", "-v", "-count=1", "-parallel=12", "-timeout=4m", "./..."],
        cwd=ROOT / "clients/go",
        env=clean_env(box.directory, settings),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    print(result.stdout)
    assert result.returncode == 0
    assert "needs an API server" not in result.stdout
