"""dist/push, against a real registry on loopback."""

import base64
import json
import os
import shutil

import pytest

from harness import ROOT, pki
from package import registry
from package.user import Shell, blocks, index_digest

LOGIN = b"team:password"
HTPASSWD = "team:$2b$04$KrORUUxAyryV0m81Ojwn.OGrHqUwagBdH4MmAm8rXkFJCE/rLMA8O"  # LOGIN, by bcrypt
BASICS = ("bash", "dirname", "realpath", "sha256sum", "sed", "grep", "cat")


def only_tools(shell, *names):
    """A PATH with just these, beside the basics."""
    directory = shell.directory.parent / "only"
    directory.mkdir()
    for name in (*BASICS, *names):
        (directory / name).symlink_to(shutil.which(name))
    return f"PATH={directory}"


def assert_pushed(shell, output, *helm_flags):
    """What push printed is there, whole."""
    dist = shell.directory
    printed = dict(line.split(": ") for line in output.splitlines())
    image, digest = printed["image"].split("@")
    assert digest == index_digest(dist) == shell.run(f"crane digest {image}").strip()
    for architecture in ("amd64", "arm64"):
        shell.run(f"crane validate --platform=linux/{architecture} --remote={image}")
    shell.run(f"helm pull {printed['chart']} --destination .. {' '.join(helm_flags)}")
    (chart,) = dist.glob("charts/*.tgz")
    assert (dist.parent / chart.name).read_bytes() == chart.read_bytes()


@pytest.mark.parametrize("tool", ["crane", "skopeo"])
def test_push_over_tls_needs_only_a_docker_login(shell, tmp_path, tool):
    ca = pki.issue(tmp_path / "ca")
    serving = pki.issue(tmp_path / "serving", ca, names=pki.LOOPBACK_NAMES)
    (tmp_path / "htpasswd").write_text(HTPASSWD)
    tls = {"certificate": str(serving.cert), "key": str(serving.key)}
    auth = {"htpasswd": {"realm": "test", "path": str(tmp_path / "htpasswd")}}
    with registry.serve(tmp_path, tls, auth) as port:
        host = f"127.0.0.1:{port}"
        shell.env["SSL_CERT_FILE"] = str(ca.cert)
        push = f"{only_tools(shell, 'helm', tool)} ./push {host}/team"
        refused = shell.attempt(push)
        assert refused.returncode == 2
        assert "unauthorized" in refused.stderr.lower()
        assert f"the image was not pushed to {host}/team/leasehold" in refused.stderr

        (tmp_path / ".docker").mkdir()
        login = {"auths": {host: {"auth": base64.b64encode(LOGIN).decode()}}}
        (tmp_path / ".docker/config.json").write_text(json.dumps(login))
        assert_pushed(shell, shell.run(push))


@pytest.mark.parametrize("tool", ["crane", "skopeo"])
def test_push_without_tls_twice_and_from_elsewhere(dist, shell, port, tool):
    push = f"cd /; {only_tools(shell, 'helm', tool)} '{dist}/push' --plain-http 127.0.0.1:{port}/"
    shell.run(push)
    assert_pushed(shell, shell.run(push), "--plain-http")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "Usage: push"),
        ("''", "must be a host"),
        ("team", "must be a host"),
        ("oci://127.0.0.1:{port}", "with no scheme"),
        ("127.0.0.1:{port}/Team", "lower-case path"),
        ("127.0.0.1:{port} extra", "Usage: push"),
    ],
)
def test_push_refuses_bad_arguments(shell, port, arguments, message):
    # With no tool to push with, even a broken check sends nothing.
    result = shell.attempt(f"{only_tools(shell)} ./push {arguments.format(port=port)}")
    assert result.returncode == 2
    assert message in result.stderr


@pytest.mark.parametrize(("tool", "missing"), [("helm", "crane or skopeo"), ("crane", "helm")])
def test_push_names_a_missing_tool(shell, port, tool, missing):
    result = shell.attempt(f"{only_tools(shell, tool)} ./push localhost:{port}")
    assert (result.returncode, result.stderr) == (2, f"push: install {missing} first\n")


def test_a_damaged_dist_is_not_pushed(dist, shell, port):
    (chart,) = dist.glob("charts/*.tgz")
    chart.write_bytes(chart.read_bytes()[:-1])
    result = shell.attempt(f"./push localhost:{port}")
    assert result.returncode == 2
    assert f"charts/{chart.name}: FAILED" in result.stderr
    assert shell.run(f"crane catalog localhost:{port}") == ""


def test_the_install_page_from_a_clone_pushes_the_same_image(dist, tmp_path, port):
    clone = tmp_path / "clone"
    shell = Shell(tmp_path, tmp_path)
    shell.env = {**os.environ, "REGISTRY": f"localhost:{port}"}  # with the installers' settings
    shell.run(f"git clone --quiet 'file://{ROOT}' clone")
    # Installing and compiling again would take minutes.
    for made in (*ROOT.glob(".tools*"), ROOT / "build", ROOT / "build-cross"):
        (clone / made.name).symlink_to(made)
    package, push, *_ = blocks(clone, "Build the image")
    output = shell.run(f"cd clone\n{{ {package} }} >&2\n{push}")
    assert_pushed(Shell(clone / "dist", tmp_path), output, "--plain-http")
    assert index_digest(clone / "dist") == index_digest(dist)
