"""The static binary for an architecture: the one that ./dev built, or a cross-compiled one."""

import re
import shutil
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from . import debian
from .libraries import COMPILED, HEADER_ONLY, Library, from_compiler, from_conda
from .project import ROOT, TOOLS, Architecture, PackagingError, install, run


@dataclass(frozen=True)
class Binary:
    path: Path
    libraries: list[Library]


def build(architecture: Architecture) -> Binary:
    if not architecture.native:
        return _cross_compile(architecture)
    libraries = from_conda(TOOLS, HEADER_ONLY | COMPILED) + from_compiler(TOOLS, architecture)
    return Binary(ROOT / "build/leasehold", libraries)


def _cross_compile(architecture: Architecture) -> Binary:
    print(f"Cross-compiling for {architecture.name}", file=sys.stderr)
    compiler = install(ROOT / "environments/cross.yml", "cross")
    # Apart from .tools, whose OpenSSL headers describe this machine.
    headers = _install_pinned(HEADER_ONLY.values(), "headers")
    compiled, libraries = _compiled_libraries(architecture)
    libraries += from_conda(headers, HEADER_ONLY) + from_compiler(compiler, architecture)

    directory = (ROOT / "build-cross").resolve()
    cross_file = directory / "cross.ini"
    # Ninja goes by file times, which an unpacked library doesn't advance. So the versions count.
    wanted = f"# {libraries}\n{_cross_file(architecture, compiler, [compiled, headers])}"
    if not (directory / "build.ninja").exists() or cross_file.read_text() != wanted:
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir()
        cross_file.write_text(wanted)
        options = ["-Dstatic=true", "-Dtests=false", "-Dwerror=true"]
        run("meson", "setup", directory, f"--cross-file={cross_file}", *options)
    run("ninja", "-C", directory, "leasehold")
    return Binary(directory / "leasehold", libraries)


def _compiled_libraries(architecture: Architecture) -> tuple[Path, list[Library]]:
    """The pinned ones if they can be had. A mirror may carry little for other architectures."""
    try:
        packages = [*COMPILED.values(), "openssl"]  # which has the headers
        platform = f"--platform={architecture.conda_platform}"
        prefix = _install_pinned(packages, architecture.name, platform)
        return prefix, from_conda(prefix, COMPILED)
    except PackagingError as from_conda_forge:
        wanted = f"the static {' and '.join(COMPILED)} for {architecture.name}"
        print(f"Could not get {wanted} from conda-forge, so taking Debian's", file=sys.stderr)
        prefix = (ROOT / ".tools-debian").resolve()
        try:
            return prefix, debian.unpack(architecture, prefix)
        except PackagingError as from_debian:
            raise PackagingError(
                f"can't get {wanted}. Name only this machine's architecture to do without.\n"
                f"From conda-forge: {from_conda_forge}\nFrom Debian: {from_debian}"
            ) from None


def _install_pinned(packages: Iterable[str], name: str, *installer_args: str) -> Path:
    """Just these, at the versions in environment.yml."""
    pins = re.findall(
        rf"^  - (?:{'|'.join(packages)})=.*\n", (ROOT / "environment.yml").read_text(), re.MULTILINE
    )
    with tempfile.NamedTemporaryFile("w") as file:
        print(*pins, sep="", file=file, flush=True)
        return install(Path(file.name), name, "--no-deps", *installer_args)


def _cross_file(architecture: Architecture, compiler: Path, prefixes: list[Path]) -> str:
    tool = compiler / f"bin/{architecture.machine}-conda-linux-gnu"
    search = [f"{prefix}/{part}/pkgconfig" for prefix in prefixes for part in ("lib", "share")]
    return f"""\
[binaries]
cpp = '{tool}-g++'
ar = '{tool}-ar'
strip = '{tool}-strip'
pkg-config = 'pkg-config'

[built-in options]
pkg_config_path = {search}

[properties]
pkg_config_libdir = {search}

[host_machine]
system = 'linux'
cpu_family = '{architecture.machine}'
cpu = '{architecture.machine}'
endian = 'little'
"""
