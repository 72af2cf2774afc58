"""Runs each block of docs/recipes.md as it is printed there."""

import os
import re
import subprocess

import pytest

from harness import BINARY, ROOT, eventually

PAGE = (ROOT / "docs/recipes.md").read_text()
RECIPES = dict(re.findall(r"^## ([^\n]+)\n.*?^```\w+\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL))


@pytest.fixture
def path(box):
    directory = box.directory / "bin"
    directory.mkdir()
    (directory / "leasehold").symlink_to(BINARY)
    return f"{directory}:{os.environ['PATH']}"


def program(box, name, then=""):
    """A stand-in that notes its run in the journal."""
    file = box.directory / name
    file.write_text(f'#!/bin/sh\necho "$POD {name}" >> journal\n{then}\n')
    file.chmod(0o755)


def journal(box):
    file = box.directory / "journal"
    return file.read_text().splitlines() if file.exists() else []


def shell(box, sidecar, script, path):
    env = {"PATH": path, "LEASEHOLD_URL": sidecar.url, "POD": sidecar.identity}
    return box.spawn(sidecar.identity, ["/bin/sh", "-c", script], env)


def test_every_block_is_tested():
    assert list(RECIPES) == ["A long-running program", "A script of short steps", "Cron"]
    assert PAGE.count("```") == 2 * len(RECIPES)


def test_a_long_running_program(box, path):
    # A child that is started after the trap could miss the signal, and outlive the worker.
    stop = """sleep 120 & trap 'echo "$POD stops" >> journal; exit' TERM; touch ready; wait"""
    program(box, "worker", stop)
    a, b = box.leader("a"), box.follower("b")
    first = shell(box, a, RECIPES["A long-running program"], path)
    shell(box, b, RECIPES["A long-running program"], path)
    eventually((box.directory / "ready").exists, "the worker")
    first.terminate()
    eventually(lambda: len(journal(box)) == 3, "the next worker")
    assert journal(box) == ["a worker", "a stops", "b worker"]


def test_a_script_stops_between_steps_when_its_term_ends(box, path):
    program(box, "migrate", "while [ ! -e finish ]; do sleep 0.05; done")
    program(box, "reindex")
    a, b = box.leader("a"), box.follower("b")
    scripts = [shell(box, x, RECIPES["A script of short steps"], path) for x in (a, b)]
    eventually(lambda: journal(box), "the first step")
    box.annotate("leasehold/handover-to", "b")
    a.wait_for(state="draining")
    (box.directory / "finish").touch()
    assert [script.wait(30) for script in scripts] == [1, 0]
    assert journal(box) == ["a migrate", "b migrate", "b reindex"]


def test_cron_runs_the_job_on_the_leader_only(box, path):
    program(box, "report")
    *settings, entry = RECIPES["Cron"].splitlines()
    variables = dict(setting.split("=", 1) for setting in settings)
    assert variables.keys() == {"PATH", "LEASEHOLD_URL"}
    command = entry.split(maxsplit=5)[5]
    assert "%" not in command  # which cron would take for a line break
    for sidecar in (box.leader("a"), box.follower("b")):
        env = {"PATH": path, "LEASEHOLD_URL": sidecar.url, "POD": sidecar.identity}
        subprocess.run(["/bin/sh", "-c", command], cwd=box.directory, env=env, timeout=30)
    assert journal(box) == ["a report"]
