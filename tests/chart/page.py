"""Someone who follows docs/unmodified-apps.md."""

import re
from pathlib import Path

import yaml  # type: ignore[import-untyped]

from chart.helm import Helm
from harness import ROOT, Json
from package.user import Shell

TEXT = (ROOT / "docs/unmodified-apps.md").read_text()


def block(containing: str) -> str:
    """The one block of code with this text."""
    blocks: list[str] = re.findall(r"^```\w+\n(.*?)^```", TEXT, re.DOTALL | re.MULTILINE)
    (found,) = (code for code in blocks if containing in code)
    return found


def printed(name: str) -> Json:
    """The YAML under the comment that names it."""
    content: Json = yaml.safe_load(block(f"# {name}\n"))
    return content


class Reader(Shell):
    """In a directory like dist/, with Helm's namespace as the default."""

    def __init__(self, helm: Helm, kubeconfig: Path) -> None:
        super().__init__(helm.home / "dist", helm.home)
        (self.directory / "charts").mkdir(parents=True)
        (self.directory / "charts/leasehold").symlink_to(helm.chart)
        self.env["KUBECONFIG"] = str(kubeconfig)
        self.run("kubectl config view --flatten --minify >../kubeconfig")
        self.env["KUBECONFIG"] = str(helm.home / "kubeconfig")
        self.run(f"kubectl config set-context --current --namespace={helm.namespace}")

    def write(self, name: str, *documents: Json) -> None:
        (self.directory / name).write_text(yaml.safe_dump_all(documents))

    def follow(self, containing: str) -> str:
        return self.run(block(containing))
