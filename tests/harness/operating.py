"""The operator's commands, run with just the rights that the manual names."""

import json
import subprocess
from collections.abc import Sequence

from .api import Json
from .process import eventually
from .sandbox import Sandbox
from .sidecar import BINARY

LEASES = "coordination.k8s.io"
READER = ("get", "list", "watch")
OPERATOR = (*READER, "patch", "update")
PATIENT = "--wait=25s"  # for a roll call that every listed pod will answer


class Operator:
    def __init__(self, box: Sandbox, name: str = "operator", verbs: Sequence[str] = OPERATOR):
        self.box = box
        credentials = box.account(name)
        box.allow("leases", verbs, LEASES, account=name)
        self.env = {"KUBECONFIG": str(box.kubeconfig(credentials=credentials))}

    def run(self, *args: str) -> subprocess.CompletedProcess[str]:
        return self.box.command(*args, env=self.env)

    def succeeds(self, *args: str) -> str:
        result = self.run(*args)
        assert result.returncode == 0, result
        return result.stdout

    def json(self, *args: str) -> Json:
        reply: Json = json.loads(self.succeeds(*args, "-o", "json"))
        return reply

    def refusal(self, *args: str) -> str:
        result = self.run(*args)
        assert result.returncode == 1, result
        return result.stderr

    def problems(self, wait: str = PATIENT) -> dict[str, str]:
        found = self.json("describe", self.box.lease_name, wait)["problems"]
        return {problem["code"]: problem["text"] for problem in found}

    def start(self, *args: str) -> "Running":
        return Running(self.box, args[0], self.box.spawn(args[0], [BINARY, *args], self.env))


class Running:
    """A command in the background, with its two outputs in one."""

    def __init__(self, box: Sandbox, name: str, process: subprocess.Popen[bytes]) -> None:
        self.process = process
        self._log = box.directory / f"{name}.log"

    def output(self) -> str:
        return self._log.read_text()

    def wait_for_output(self, text: str) -> None:
        eventually(lambda: text in self.output(), f"the output {text!r}")


def roster_path(box: Sandbox) -> str:
    return f"{box.lease_path}.leasehold-candidates"


def entries(box: Sandbox) -> dict[str, Json]:
    roster = box.admin.find(roster_path(box)) or {"metadata": {}}
    texts = roster["metadata"].get("annotations", {}).values()
    return {entry["identity"]: entry for entry in map(json.loads, texts)}


def wait_for_entries(box: Sandbox, *names: str) -> None:
    eventually(lambda: sorted(entries(box)) == sorted(names), f"the list to be {names}")


def entry_key(identity: str) -> str:
    digest = 0xCBF29CE484222325
    for byte in identity.encode():
        digest = (digest ^ byte) * 0x100000001B3 % 2**64
    return f"candidate.leasehold/{digest:016x}"
