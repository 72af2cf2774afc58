"""What is linked into a binary, by the records of the packages that it was built from."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

from .project import Architecture, PackagingError

# Each library's package on conda-forge.
HEADER_ONLY = {
    "CLI11": "cli11",
    "cpp-httplib": "cpp-httplib",
    "fmt": "fmt",
    "nlohmann_json": "nlohmann_json",
}
COMPILED = {"OpenSSL": "libopenssl-static", "yaml-cpp": "yaml-cpp-static"}


@dataclass(frozen=True)
class Library:
    name: str
    version: str
    origin: str


def from_conda(prefix: Path, packages: Mapping[str, str]) -> list[Library]:
    records = (json.loads(path.read_text()) for path in prefix.glob("conda-meta/*.json"))
    versions = {record["name"]: record["version"] for record in records}
    if missing := sorted(set(packages.values()) - set(versions)):
        raise PackagingError(f"{prefix} has no record of {', '.join(missing)}")
    return [
        Library(name, versions[package], f"conda-forge/{package}")
        for name, package in packages.items()
    ]


def from_compiler(prefix: Path, architecture: Architecture) -> list[Library]:
    packages = {"glibc": "sysroot", "libgcc": "libgcc-devel", "libstdc++": "libstdcxx-devel"}
    suffix = architecture.conda_platform
    return from_conda(prefix, {name: f"{package}_{suffix}" for name, package in packages.items()})


def table(linked: Mapping[str, Sequence[Library]]) -> str:
    rows = [("ARCHITECTURE", "LIBRARY", "VERSION", "PACKAGE")]
    for architecture, libraries in linked.items():
        rows += sorted((architecture, *astuple(library)) for library in libraries)
    return "".join("{:<13} {:<14} {:<20} {}\n".format(*row) for row in rows)
