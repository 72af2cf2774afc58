"""The Python and Node clients install as their pages say, and the pages' examples then run."""

import os
import re
import shutil
import subprocess

import pytest

from harness import ROOT, eventually
from harness.process import PATIENCE
from shipping.project import version

GIT_HOST = "https://git.example.com/team"
each_source = pytest.mark.parametrize("source", ["dist/clients", GIT_HOST], ids=["dist", "git"])


def blocks(client, language):
    page = (ROOT / f"docs/{client}-client.md").read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", page, re.DOTALL | re.MULTILINE)


@pytest.fixture
def sh(box):
    """In an app's directory. It has our own environment, which may name a package mirror."""
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    # The checkout's own compiler must not stand in for one that the package fails to ask for.
    env["PATH"] = env["PATH"].replace(f"{ROOT}/node_modules/.bin:", "")

    def run(script):
        subprocess.run(["bash", "-ec", script], cwd=box.directory, env=env, check=True, timeout=600)

    return run


def install_command(box, sh, client, source):
    (command,) = [block for block in blocks(client, "sh") if source in block]
    if source != GIT_HOST:
        shutil.copytree(ROOT / source, box.directory / source)
        return command
    repository = box.directory / "host/leasehold.git"
    repository.mkdir(parents=True)
    sh(f"""
        git init -q {repository}
        git -C {repository} --work-tree='{ROOT}' add '{ROOT}'
        git -C {repository} -c user.name=test -c user.email= commit -qm all
    """)
    return command.replace(GIT_HOST, f"file://{repository.parent}")


def check_examples(box, interpreter, suffix, examples):
    """Each works while its pod leads, makes way in a handover, and exits cleanly on SIGTERM."""
    assert examples
    a, b = box.sidecar("a", "--campaign=manual"), box.sidecar("b", "--campaign=manual")

    def wait_for_work(sidecar, name):
        line = f"working with the token {sidecar.wait_for(state='leader')['token']}\n"
        eventually(lambda: line in (box.directory / f"{name}.log").read_text(), f"{name} to work")

    for number, example in enumerate(examples):
        (box.directory / f"app{suffix}").write_text(example)
        argv = [interpreter, f"app{suffix}"]
        first = box.spawn(f"a{number}", argv, {"LEASEHOLD_URL": a.url})
        wait_for_work(a, f"a{number}")
        second = box.spawn(f"b{number}", argv, {"LEASEHOLD_URL": b.url})
        b.wait_for(state="candidate")
        box.annotate("leasehold/handover-to", "b")
        wait_for_work(b, f"b{number}")
        for app in (first, second):
            app.terminate()
            assert app.wait(PATIENCE) == 0


@each_source
def test_python(box, sh, source):
    examples = blocks("python", "python")
    (box.directory / "typed.py").write_text(examples[0])
    sh(f"""
        python -m venv venv
        . venv/bin/activate
        {install_command(box, sh, "python", source)}
        pip freeze --local | grep -c . | grep -x 1
        pip show leasehold | grep -x 'Version: {version()}'
        mypy --strict --python-executable=venv/bin/python typed.py
    """)
    check_examples(box, box.directory / "venv/bin/python", ".py", examples)


@each_source
def test_node(box, sh, source):
    examples = blocks("node", "js")
    (box.directory / "typed.mts").write_text(examples[0])
    sh(f"""
        echo '{{}}' >package.json
        {install_command(box, sh, "node", source)}
        test "$(ls node_modules)" = leasehold
        grep '"version": "{version()}"' node_modules/leasehold/package.json
        node --eval 'require("leasehold").run.name'
        '{ROOT}/node_modules/.bin/tsc' --strict --noEmit --module node20 \\
            --types node --typeRoots '{ROOT}/node_modules/@types' typed.mts
    """)
    check_examples(box, "node", ".mjs", examples)
