"""`./dev go-module-path`, and `go get` of the result from a git host that is a local directory."""

import shutil
import subprocess

import pytest

from harness import ROOT, clean_env

HOST = "git.example.test"
PATH = f"{HOST}/team/leasehold.git"
ADAPTERS = ["leaderelection", "controllerruntime"]
LIBRARY = f"""package library

import leasehold "{PATH}/clients/go"

var Refusal = leasehold.ErrNotLeader
"""
APP = f"""package main

import "{HOST}/team/library.git"

func main() {{ print(library.Refusal.Error()) }}
"""


def go_env(name):
    return subprocess.check_output(["go", "env", name], text=True).strip()


@pytest.fixture
def sh(tmp_path):
    """Runs a script in a directory. Git and Go can reach only the file system."""
    (tmp_path / ".gitconfig").write_text(f"""
        [url "file://{tmp_path}/host/"]
        insteadOf = https://{HOST}/
        [protocol]
        allow = never
        [protocol "file"]
        allow = always
        [user]
        name = test
        email = test@{HOST}
    """)
    settings = {
        "GOPRIVATE": HOST,
        "GOPROXY": f"file://{go_env('GOMODCACHE')}/cache/download",
        "GOSUMDB": "off",
        "GOCACHE": go_env("GOCACHE"),
        "GOFLAGS": "-modcacherw -buildvcs=false",
        "GOTOOLCHAIN": "local",
        "CGO_ENABLED": "0",
    }

    def run(directory, script, status=0):
        (tmp_path / directory).mkdir(exist_ok=True)
        result = subprocess.run(
            ["bash", "-ec", script],
            cwd=tmp_path / directory,
            env=clean_env(tmp_path, settings),
            capture_output=True,
            text=True,
        )
        assert result.returncode == status, result.stderr
        return result

    for part in ("clients", "tests/bench/probe"):
        shutil.copytree(ROOT / part, tmp_path / "leasehold" / part)
    shutil.copy(ROOT / "dev", tmp_path / "leasehold")
    return run


def new_repository(name):
    return f"""
        git init -q --bare ~/host/team/{name}.git
        git init -q; git remote add origin https://{HOST}/team/{name}.git
        git add .; git commit -qm first
    """


def test_go_get_works_at_first_and_second_hand(sh, tmp_path):
    sh("leasehold", new_repository("leasehold"))
    sh("leasehold", f"./dev go-module-path {HOST}/an/earlier-home v0.1.0")
    next_steps = sh("leasehold", f"./dev go-module-path {PATH} v0.2.0").stdout
    sh("leasehold", next_steps)
    assert sh("leasehold", "gofmt -l .; go list -C tests/bench/probe -deps >/dev/null").stdout == ""

    sh("library", f"go mod init {HOST}/team/library.git; go mod edit -go=1.22")
    (tmp_path / "library/library.go").write_text(LIBRARY)
    sh("library", f"go get {PATH}/clients/go")
    sh("library", new_repository("library") + "git tag v1.0.0; git push -q origin HEAD v1.0.0")
    assert "\ngo 1.22\n" in (tmp_path / "library/go.mod").read_text()

    sh("app", "go mod init app")
    (tmp_path / "app/main.go").write_text(APP)
    assert "not the leader" in sh("app", f"go get {HOST}/team/library.git; go run .").stderr

    for adapter in ADAPTERS:
        subprocess.run(["go", "mod", "download"], cwd=ROOT / "clients/go" / adapter, check=True)
        package = f"{PATH}/clients/go/{adapter}"
        sh(adapter, f"go mod init app; go mod edit -go=1.22.0; go get {package}@v0.2.0")
        sh(adapter, f"go list -deps {package}")
        requirements = (tmp_path / adapter / "go.mod").read_text()
        assert "\ngo 1.22.0\n" in requirements
        assert f"{PATH}/clients/go v0.2.0" in requirements
        assert ("controller-runtime" in requirements) == (adapter == "controllerruntime")


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("", "PATH VERSION"),
        ("team/leasehold v0.1.0", "host"),
        (f"https://{PATH} v0.1.0", "host"),
        (f"{PATH} 1.0", "version"),
        (f"{PATH} v2.0.0", "version"),
    ],
)
def test_a_bad_path_or_version_is_refused(sh, arguments, complaint):
    assert complaint in sh("leasehold", f"./dev go-module-path {arguments}", status=2).stderr
