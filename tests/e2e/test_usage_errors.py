"""A mistyped command line exits 2 with one plain sentence."""

import pytest


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("bogus", 'unknown command "bogus"; add --help to see the usage'),
        ("status now", 'unknown argument "now"; add --help to see the usage'),
        ("run --leas=demo", 'unknown flag "--leas=demo"; add --help to see the usage'),
        ("status -o yaml", '--output "yaml" is unknown; use text or json'),
        ("watch -o yaml", '--output "yaml" is unknown; use text or json'),
    ],
)
def test_a_usage_error(box, words, message):
    result = box.command(*words.split(), env={"LEASEHOLD_URL": "unix:nothing"})
    assert (result.returncode, result.stderr) == (2, f"leasehold: {message}\n")
