"""An archive of each Go module under clients/."""

import os
from pathlib import Path

from .archives import File, compress, tar


def write(source: Path, destination: Path, version: str) -> None:
    """They unpack into one tree, like the repository's, where their `replace` lines hold."""
    destination.mkdir()
    modules = {path.parent for path in source.rglob("go.mod")}
    for module in modules:
        files = {
            f"leasehold/clients/{path.relative_to(source)}": _read(path)
            for path in module.rglob("*")
            if path.is_file() and next(p for p in path.parents if p in modules) == module
        }
        name = "-".join(["leasehold", *module.relative_to(source).parts, version])
        (destination / f"{name}.tar.gz").write_bytes(compress(tar(files)))


def _read(path: Path) -> File:
    return File(path.read_bytes(), executable=os.access(path, os.X_OK))
