"""The Python client as a wheel, and the Node client as an npm package."""

import shutil
import tempfile
from pathlib import Path

from .project import ROOT, run

_EARLIEST_ZIP_TIME = 315532800  # so that a wheel's bytes don't depend on when it was built


def write_wheel(destination: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:  # setuptools leaves files beside the source
        source = Path(scratch, "python")
        shutil.copytree(ROOT / "clients/python", source, ignore=shutil.ignore_patterns("build"))
        run(
            *("env", f"SOURCE_DATE_EPOCH={_EARLIEST_ZIP_TIME}", "python", "-m", "pip", "wheel"),
            *("--no-index", "--no-build-isolation", f"--wheel-dir={destination}", source),
        )


def write_npm_package(destination: Path) -> None:
    run(ROOT / "environments/install-node")
    shutil.rmtree(ROOT / "clients/node/lib", ignore_errors=True)
    run("npm", "pack", "--ignore-scripts=false", f"--pack-destination={destination}")
