"""Someone at a shell, with a copy of dist/ and its install page."""

import json
import re
import shutil
import subprocess
from pathlib import Path

from harness import ROOT, clean_env

DIST = ROOT / "dist"


def copy_of_dist(destination: Path) -> Path:
    assert (DIST / "SHA256SUMS").exists(), "run ./dev package first"
    return Path(shutil.copytree(DIST, destination))


def index_digest(dist: Path) -> str:
    (index,) = json.loads((dist / "image/index.json").read_text())["manifests"]
    return str(index["digest"])


def blocks(root: Path, heading: str, language: str = "sh") -> list[str]:
    """The code under one heading of the install page."""
    page = (root / "docs/install.md").read_text()
    section = page.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    found = re.findall(rf"```{language}\n(.*?)```", section, re.DOTALL)
    assert found, f'the install page has no {language} under "{heading}"'
    return found


class Shell:
    def __init__(self, directory: Path, home: Path) -> None:
        self.directory = directory
        self.env = clean_env(home)

    def attempt(self, script: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            ["bash", "-euo", "pipefail", "-c", script],
            cwd=self.directory,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
        )

    def run(self, script: str) -> str:
        result = self.attempt(script)
        assert result.returncode == 0, f"{script}\n{result.stdout}{result.stderr}"
        return result.stdout
