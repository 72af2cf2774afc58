"""dist/ has what it says, for both architectures."""

import io
import json
import os
import re
import stat
import subprocess
import tarfile

import pytest

from harness import ROOT
from shipping import clients
from shipping.containerfile import image_config
from shipping.project import ARCHITECTURES, PackagingError

each_architecture = pytest.mark.parametrize("architecture", ARCHITECTURES)


def unpacked(shell, source, architecture):
    """An image's config and entries, as skopeo reads them."""
    shell.run(f"skopeo --override-arch={architecture} copy --quiet {source} dir:../image")
    directory = shell.directory.parent / "image"

    def blob(descriptor):
        return (directory / descriptor["digest"].removeprefix("sha256:")).read_bytes()

    manifest = json.loads((directory / "manifest.json").read_text())
    (layer,) = manifest["layers"]
    with tarfile.open(fileobj=io.BytesIO(blob(layer))) as archive:
        entries = {e.name: (e.type, stat.S_IMODE(e.mode), e.uid, e.gid) for e in archive}
        files = {e.name: archive.extractfile(e).read() for e in archive if e.isfile()}
    return json.loads(blob(manifest["config"])), entries, files


def test_the_checksums_cover_every_file(dist, shell):
    checked = shell.run("sha256sum --check --strict SHA256SUMS").replace(": OK", "").splitlines()
    files = {str(path.relative_to(dist)) for path in dist.rglob("*") if path.is_file()}
    assert files == {*checked, "SHA256SUMS"}


@pytest.mark.parametrize(
    ("architecture", "machine", "largest_page"),
    [("amd64", "X86-64", 4096), ("arm64", "AArch64", 65536)],
)
def test_the_binary_is_static_and_for_its_machine(shell, architecture, machine, largest_page):
    headers = shell.run(f"readelf --wide --file-header --segments bin/*-linux-{architecture}")
    assert re.search(f"Machine:.*{machine}", headers)
    assert not re.search("INTERP|DYNAMIC", headers)
    alignments = re.findall(r"LOAD .* (0x\w+)", headers)
    assert min(int(alignment, 16) for alignment in alignments) >= largest_page


@each_architecture
def test_the_image_is_the_containerfiles_with_that_binary(dist, shell, architecture):
    archive = os.environ["TEST_IMAGE_ARCHIVE"]
    wanted, wanted_entries, _ = unpacked(shell, f"docker-archive:{archive}", architecture)
    config, entries, files = unpacked(shell, "oci:image", architecture)
    assert (config["os"], config["architecture"]) == ("linux", architecture)
    del wanted["config"]["Labels"]["io.buildah.version"]
    assert config["config"] == {key: value for key, value in wanted["config"].items() if value}
    assert entries == wanted_entries
    binary = dist / f"bin/leasehold-linux-{architecture}"
    assert files["usr/local/bin/leasehold"] == binary.read_bytes()
    assert files["etc/ssl/certs/ca-certificates.crt"].count(b"-BEGIN CERTIFICATE-") > 100


@pytest.mark.parametrize("line", ["EXPOSE 4040", "COPY extra /", "CMD run", "FROM debian"])
def test_packaging_refuses_a_containerfile_that_it_cannot_follow(line):
    with pytest.raises(PackagingError, match=line):
        image_config(f"{(ROOT / 'Containerfile').read_text()}{line}\n")


@each_architecture
def test_the_list_of_libraries_agrees_with_the_build_and_the_binary(dist, architecture):
    rows = [line.split() for line in (dist / "libraries.txt").read_text().splitlines()]
    listed = {row[1].lower(): re.match(r"[\d.]+", row[2])[0] for row in rows if architecture in row}
    build = ROOT / ("build" if ARCHITECTURES[architecture].native else "build-cross")
    found = json.loads((build / "meson-info/intro-dependencies.json").read_text())
    used = {
        item["name"].lower(): item["version"]
        for item in found
        if item["type"] in ("pkgconfig", "cmake") and item["name"] != "doctest"
    }
    assert used.items() <= listed.items()
    assert set(listed) - set(used) == {"cpp-httplib", "glibc", "libgcc", "libstdc++"}
    binary = (dist / f"bin/leasehold-linux-{architecture}").read_bytes()
    assert f"\0{listed['openssl']}\0".encode() in binary
    assert re.search(rb"GCC: \([^)]*\) " + listed["libgcc"].encode(), binary)


def test_the_packaged_chart_renders_as_the_repositorys(shell):
    def render(chart):
        return shell.run(f"helm template demo {chart} --set demo.enabled=true")

    assert render("charts/leasehold-*.tgz") == render(f"'{ROOT}/charts/leasehold'")


def test_the_go_archives_unpack_into_the_repositorys_modules(shell):
    shell.run('for archive in clients/*.tar.gz; do tar -xf "$archive" -C ..; done')
    shell.run(f"diff --recursive ../leasehold/clients/go '{ROOT}/clients/go'")


def test_each_go_module_is_found_and_leaves_out_those_inside_it(tmp_path):
    for name in ("go/go.mod", "go/sub/a.go", "go/inner/go.mod", "go/inner/deep/b.go", "stray"):
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).touch()
    clients.write(tmp_path / "in", tmp_path / "out", "1.2.3")

    def files(path):
        with tarfile.open(path) as archive:
            return [e.name.removeprefix("leasehold/clients/") for e in archive if e.isfile()]

    assert {path.name: files(path) for path in (tmp_path / "out").iterdir()} == {
        "leasehold-go-1.2.3.tar.gz": ["go/go.mod", "go/sub/a.go"],
        "leasehold-go-inner-1.2.3.tar.gz": ["go/inner/deep/b.go", "go/inner/go.mod"],
    }


def test_an_unknown_architecture_is_refused_by_name():
    argv = ["python", "-m", "shipping", "x86"]
    result = subprocess.run(argv, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 1
    assert '"x86" is not one of amd64, arm64' in result.stderr
