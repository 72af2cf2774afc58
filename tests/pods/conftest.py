"""These tests run only on a cluster that they are handed, never on the developer's own."""

import os
from pathlib import Path

import pytest

from pods.site import Site

HANDED = ("TEST_KUBECONFIG", "TEST_IMAGE", "TEST_APP_IMAGE")


@pytest.fixture
def site(tmp_path):
    """Closing it fails the test if two pods worked at once."""
    if not all(os.environ.get(name) for name in HANDED):
        pytest.fail(f"set {', '.join(HANDED)}; docs/install.md says how", pytrace=False)
    kubeconfig, image, app_image = (os.environ[name] for name in HANDED)
    with Site(Path(kubeconfig).resolve(), image, app_image, tmp_path) as site:
        yield site
        print(site.journal.story())  # pytest shows this only for a failure
        site.journal.check()


@pytest.fixture
def gap(record_property):
    """Records the time between two lines of the journal, and returns it in seconds."""

    def record(what, earlier, later):
        record_property(what, f"{(later.time - earlier.time) * 1000:.0f} ms")
        return later.time - earlier.time

    return record


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("gaps")
    for report in terminalreporter.getreports("passed") + terminalreporter.getreports("failed"):
        for what, value in report.user_properties:
            terminalreporter.line(f"{value:>9}  {report.head_line}: {what}")
