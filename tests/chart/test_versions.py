"""The tests meet the versions that they are meant to, and skip no more than they must."""

import os
import re
from pathlib import Path

from harness import ROOT

PINS = Path(os.environ.get("TEST_ENVIRONMENT", ROOT / "environment.yml")).read_text()


def pinned(package):
    return re.search(rf"- {package}=(\S+)", PINS)[1]


def test_helm_is_the_pinned_one(helm):
    assert helm.run("version", "--short").startswith(f"v{pinned('kubernetes-helm')}")


def test_the_api_server_is_the_pinned_one_and_injects_from_1_34(cluster):
    version = cluster.admin.get("/version")
    assert version["gitVersion"].startswith(f"v{pinned('kubernetes-server')}")
    assert cluster.serves_injection() == (int(version["minor"].rstrip("+")) >= 34)
