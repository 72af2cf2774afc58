import pytest

from chart.helm import Helm


@pytest.fixture
def helm(tmp_path):
    """Knows no cluster."""
    return Helm(tmp_path)


@pytest.fixture
def release(box):
    """Installs into the sandbox's namespace."""
    return Helm(box.directory, box.namespace, box.cluster.kubeconfig)
