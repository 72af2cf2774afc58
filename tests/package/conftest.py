import pytest

from package import registry
from package.user import Shell, copy_of_dist


@pytest.fixture
def dist(tmp_path):
    """Away from the repository, on a path with a space."""
    return copy_of_dist(tmp_path / "my dist")


@pytest.fixture
def shell(dist, tmp_path):
    return Shell(dist, tmp_path)


@pytest.fixture
def port(tmp_path):
    """Of a registry that has no TLS and asks for no password."""
    with registry.serve(tmp_path) as port:
        yield port
