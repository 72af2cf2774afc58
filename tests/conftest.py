"""One API server for the whole run, started on first use, and a namespace for each test."""

import contextlib
import os
import resource
import tempfile
import threading
from pathlib import Path

import pytest

from harness import Cluster, ControlPlane, Sandbox, eventually
from harness.cluster import INJECTION_KIND

RUN_DIRECTORY = "TEST_RUN_DIRECTORY"  # how xdist workers find the main process's cluster


def serve_cluster(directory, finished):
    """Runs in the main process, the only one that outlives every worker."""
    while not (directory / "wanted").exists():
        if finished.wait(0.05):
            return
    try:
        with ControlPlane(directory / "cluster"):
            (directory / "ready").touch()
            finished.wait()
    finally:
        (directory / "ended").touch()


def pytest_configure(config):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    if hasattr(config, "workerinput"):
        return
    stack = contextlib.ExitStack()
    config.add_cleanup(stack.close)
    directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="leasehold-")))
    os.environ[RUN_DIRECTORY] = str(directory)
    finished = threading.Event()
    thread = threading.Thread(target=serve_cluster, args=(directory, finished), daemon=True)
    thread.start()
    stack.callback(thread.join)
    stack.callback(finished.set)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """Skips a test that fails for want of injection, if its API server indeed has none."""
    try:
        return (yield)
    except Exception as error:
        cluster = item.funcargs.get("cluster")
        if cluster and INJECTION_KIND in str(error) and not cluster.serves_injection():
            pytest.skip(f"this API server has no {INJECTION_KIND}")
        raise


@pytest.fixture(scope="session")
def cluster():
    directory = Path(os.environ[RUN_DIRECTORY])
    (directory / "wanted").touch()
    ready, ended = directory / "ready", directory / "ended"
    eventually(lambda: ready.exists() or ended.exists(), "the API server", timeout=150)
    assert ready.exists(), "the API server did not start; the reason is printed above"
    return Cluster(directory / "cluster")


@pytest.fixture
def box(cluster, tmp_path):
    """A Sandbox. Closing it fails the test on a crash, a sanitizer report or two leaders."""
    sandbox = Sandbox(cluster, tmp_path)
    try:
        with sandbox:
            yield sandbox
    finally:
        for sidecar in sandbox.sidecars:  # pytest shows this only for a failure
            print(f"--- {sidecar.identity}\n{sidecar.log()[-6000:]}")
