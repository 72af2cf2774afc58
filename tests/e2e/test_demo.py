"""The demo that the README starts with."""

import re
import signal
import sys

import pytest

from harness import BINARY, ROOT, Client, eventually


def test_the_demo_runs_stays_up_and_cleans_up_on_ctrl_c(box):
    scratch = box.directory / "scratch"
    scratch.mkdir()
    env = {"TEST_BINARY": str(BINARY), "TMPDIR": str(scratch)}
    demo = box.spawn("demo", [sys.executable, ROOT / "tests/demo.py", "--keep"], env)
    log = box.directory / "demo.log"
    eventually(lambda: "Ctrl-C" in log.read_text() or demo.poll() is not None, "the demo", 180)
    output = log.read_text()
    assert "grants overlapped" in output, output
    assert "riding out an outage on the word of" in output
    url = re.search(r"curl (\S+)/leader", output)[1]
    Client(url).wait_until(lambda status: status["name"], "a leader")

    api_port = int(next(scratch.glob("*/port")).read_text())
    demo.send_signal(signal.SIGINT)
    assert demo.wait(60) == 0, log.read_text()
    for address in (url, f"http://127.0.0.1:{api_port}"):
        with pytest.raises(ConnectionRefusedError):
            Client(address).connect()
    assert list(scratch.iterdir()) == []
