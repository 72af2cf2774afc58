"""Where things are, the architectures, and running a tool."""

import json
import platform
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TOOLS = ROOT / ".tools"


class PackagingError(Exception):
    pass


@dataclass(frozen=True)
class Architecture:
    name: str  # in images and in Debian
    machine: str  # in compilers and `uname -m`
    conda_platform: str

    @property
    def native(self) -> bool:
        return self.machine == platform.machine()


ARCHITECTURES = {
    "amd64": Architecture("amd64", "x86_64", "linux-64"),
    "arm64": Architecture("arm64", "aarch64", "linux-aarch64"),
}


def run(*argv: str | Path, cwd: Path = ROOT) -> str:
    """Returns the tool's output, which is shown only if it fails."""
    result = subprocess.run(argv, cwd=cwd, capture_output=True, text=True)
    if result.returncode:
        raise PackagingError(f"{Path(argv[0]).name} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def install(environment: Path, name: str, *installer_args: str) -> Path:
    prefix = (ROOT / f".tools-{name}").resolve()
    run(ROOT / "environments/install", environment, prefix, *installer_args)
    return prefix


def version() -> str:
    """As the native build has it."""
    return str(
        json.loads((ROOT / "build/meson-info/intro-projectinfo.json").read_text())["version"]
    )
