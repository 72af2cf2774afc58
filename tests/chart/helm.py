"""Helm, run on the chart with no settings of the developer's."""

import json
import shutil
import subprocess
from pathlib import Path
from typing import Any

import yaml  # type: ignore[import-untyped]

from harness import ROOT, Json, clean_env

CHART = ROOT / "charts/leasehold"
PARENT = Path(__file__).parent / "parent"
TWO_ELECTIONS = Path(__file__).parent / "two-elections"
WHOLE_POD = Path(__file__).parent / "whole-pod"
INJECTION_API = "admissionregistration.k8s.io/v1beta1/MutatingAdmissionPolicy"


class HelmError(Exception):
    pass


class Helm:
    """Without a kubeconfig it can only render and package."""

    def __init__(
        self,
        home: Path,
        namespace: str = "apps",
        kubeconfig: Path | None = None,
        chart: Path = CHART,
    ) -> None:
        self.home = home
        self.namespace = namespace
        self.chart = chart
        self._env = clean_env(home, {"KUBECONFIG": str(kubeconfig)} if kubeconfig else {})

    def run(self, *args: str | Path, values: Json | None = None) -> str:
        argv = ["helm", f"--namespace={self.namespace}", *args]
        if values is not None:
            argv.append("--values=-")
        result = subprocess.run(
            argv,
            env=self._env,
            input=json.dumps(values),
            capture_output=True,
            text=True,
            timeout=180,
        )
        if result.returncode:
            raise HelmError(result.stderr)
        return result.stdout

    def render(self, values: Json, *flags: str, chart: Path | None = None) -> list[Json]:
        text = self.run("template", "demo", chart or self.chart, *flags, values=values)
        return [document for document in yaml.safe_load_all(text) if document]

    def install(self, values: Json, *flags: str, chart: Path | None = None) -> str:
        """Installs or upgrades the release `demo`, and returns its notes."""
        text = self.run("upgrade", "--install", "demo", chart or self.chart, *flags, values=values)
        return text.partition("NOTES:\n")[2]

    def snippet(self, values: Json) -> Json:
        """Installs the chart by itself, and returns what it says to paste."""
        snippet: Json = yaml.safe_load(self.install(values))
        return snippet

    def uninstall(self) -> None:
        self.run("uninstall", "demo", "--ignore-not-found")

    def package(self, directory: Path) -> Path:
        self.run("package", CHART, f"--destination={directory}")
        return next(directory.glob("leasehold-*.tgz"))

    def parent(self, source: Path = PARENT) -> Path:
        """A user's chart, with the packaged chart as its dependency."""
        parent = shutil.copytree(source, self.home / "parent")
        self.package(parent / "charts")
        return parent


def only(objects: list[Json], **fields: Any) -> Json:
    """The one object with these fields."""
    (found,) = (item for item in objects if fields.items() <= item.items())
    return found


def variables(container: Json) -> dict[str, str]:
    return {item["name"]: item.get("value", "") for item in container.get("env", [])}


def paste(snippet: Json, app: Json, **spec: Any) -> Json:
    """The Pod spec that a user gets by pasting the snippet around their container."""
    app = {**app, "env": snippet["extraEnv"], "volumeMounts": snippet["extraVolumeMounts"]}
    return {
        "initContainers": snippet["extraInitContainers"],
        "containers": [app],
        "volumes": snippet["extraVolumes"],
        **spec,
    }
