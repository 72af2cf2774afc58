"""Valid and invalid requests, generated from docs/openapi.yaml. .ci/schemathesis runs this."""

import contextlib
import re

import pytest
import schemathesis
from schemathesis.specs.openapi.checks import positive_data_acceptance

from harness import ROOT, Sidecar, Timings, clean_env, free_port, ops_flag

SETTINGS = {"seed": 1, "generation": {"max-examples": 50, "database": "none"}}
SCHEMA = schemathesis.openapi.from_path(
    ROOT / "docs/openapi.yaml", config=schemathesis.Config.from_dict(SETTINGS)
)
# A leader's waits end within half of its renew deadline, and its streams repeat each retry period.
TIMINGS = Timings(2, 0.1, 0.01)
# The rules that the file gives in words, since a schema can't. The last is a duration that
# overflows.
WORDED_RULES = re.compile(
    r"must be at most|must be below the renew deadline|needs attach=true|a duration .*\d{7}"
)


@pytest.fixture(scope="module")
def sidecar(tmp_path_factory):
    """Without a Lease it leads whatever it is sent, so a run depends only on its seed."""
    home = tmp_path_factory.mktemp("sidecar")
    address = f"127.0.0.1:{free_port()}"
    args = ["run", "--ha-mode=disabled", f"--listen={address}", ops_flag(), *TIMINGS.flags()]
    started = Sidecar("a", f"http://{address}", args, clean_env(home), home / "log")
    with contextlib.closing(started):
        started.start()
        yield started


@SCHEMA.parametrize()
def test_the_answers_are_as_documented(case, sidecar):
    if (
        isinstance(case.query, dict)
        and case.path in ("/status", "/leader")
        and "wait" in case.query
    ):
        case.query.setdefault("after", "another")  # or it could wait for minutes
    listener = sidecar if "app" in case.operation.tags else sidecar.ops
    response = case.call(base_url=listener.url)
    breaks_a_worded_rule = response.status_code == 400 and (
        case.method == "HEAD" or WORDED_RULES.search(response.text)  # a HEAD can't say why
    )
    excluded = [positive_data_acceptance] if breaks_a_worded_rule else []
    case.validate_response(response, excluded_checks=excluded)
