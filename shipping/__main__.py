"""Usage: ./dev package [ARCH...]"""

import hashlib
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from . import binaries, clients, image, libraries, packages
from .project import ARCHITECTURES, ROOT, PackagingError, install, run, version

DIST = ROOT / "dist"


def fill(dist: Path, built: Mapping[str, binaries.Binary]) -> None:
    (dist / "bin").mkdir(parents=True)
    for architecture, binary in built.items():
        shutil.copy(binary.path, dist / f"bin/leasehold-linux-{architecture}")
    image.write(dist / "image", {name: binary.path for name, binary in built.items()}, version())
    linked = {name: binary.libraries for name, binary in built.items()}
    (dist / "libraries.txt").write_text(libraries.table(linked))
    clients.write(ROOT / "clients", dist / "clients", version())
    packages.write_wheel(dist / "clients")
    packages.write_npm_package(dist / "clients")
    run("helm", "package", "charts/leasehold", f"--destination={dist / 'charts'}")
    # At the same paths as in the repository, so that the manual's commands work from either.
    for directory in ("charts/leasehold", "docs"):
        shutil.copytree(ROOT / directory, dist / directory)
    shutil.copy(ROOT / "shipping/push", dist)
    (dist / "SHA256SUMS").write_text(checksums(dist))


def checksums(directory: Path) -> str:
    return "".join(
        f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.relative_to(directory)}\n"
        for path in sorted(directory.rglob("*"))
        if path.is_file()
    )


def package(names: list[str]) -> None:
    if unknown := [name for name in names if name not in ARCHITECTURES]:
        raise PackagingError(f'"{unknown[0]}" is not one of {", ".join(ARCHITECTURES)}')
    built = {
        name: binaries.build(ARCHITECTURES[name]) for name in sorted({*names} or ARCHITECTURES)
    }
    install(ROOT / "environments/registry.yml", "registry")  # for `./dev run dist/push`
    shutil.rmtree(DIST, ignore_errors=True)
    fill(DIST, built)
    print(f"dist/ has leasehold {version()} for {' and '.join(built)}")


if __name__ == "__main__":
    try:
        package(sys.argv[1:])
    except PackagingError as error:
        sys.exit(f"dev package: {error}")
