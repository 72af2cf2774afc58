"""Another architecture's static libraries from this machine's apt sources, without root."""

import shutil
import tempfile
from pathlib import Path

from .libraries import Library
from .project import Architecture, PackagingError, run

PACKAGES = {"OpenSSL": "libssl-dev", "yaml-cpp": "libyaml-cpp-dev"}


def unpack(architecture: Architecture, prefix: Path) -> list[Library]:
    """Lays prefix out as conda would. Asks every time, so that it gets Debian's security fixes."""
    if not shutil.which("apt-get"):
        raise PackagingError("there is no apt-get to fetch Debian's with")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (scratch / "lists/partial").mkdir(parents=True)
        settings = {
            "APT::Architecture": architecture.name,
            "APT::Architectures": architecture.name,
            "Dir::State::Lists": scratch / "lists",
            "Dir::State::status": "/dev/null",
            "Dir::Cache": scratch,
        }
        apt = ["apt-get", "-qq", *(f"--option={key}={value}" for key, value in settings.items())]
        run(*apt, "update")
        run(*apt, "download", *PACKAGES.values(), cwd=scratch)
        libraries = []
        for library, package in PACKAGES.items():
            (archive,) = scratch.glob(f"{package}_*.deb")
            run("dpkg-deb", "--extract", archive, scratch)
            version = run("dpkg-deb", "--field", archive, "Version").strip()
            libraries.append(Library(library, version, f"Debian/{package}"))
        _flatten(scratch / "usr", f"{architecture.machine}-linux-gnu", prefix)
    return libraries


def _flatten(usr: Path, multiarch: str, prefix: Path) -> None:
    shutil.rmtree(prefix, ignore_errors=True)
    shutil.copytree(usr / "include", prefix / "include", ignore=shutil.ignore_patterns(multiarch))
    shutil.copytree(usr / "include" / multiarch, prefix / "include", dirs_exist_ok=True)
    shutil.copytree(usr / "lib" / multiarch, prefix / "lib", ignore=shutil.ignore_patterns("*.so"))
    for description in prefix.glob("lib/pkgconfig/*.pc"):
        text = description.read_text().replace("prefix=/usr", f"prefix={prefix}")
        description.write_text(text.replace(f"/lib/{multiarch}", "/lib"))
