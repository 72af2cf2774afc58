"""The overlap check that the other tests lean on can fail."""

import pytest

from harness import Ledger
from harness.grants import Grant


@pytest.fixture
def pods(box):
    return box.sidecar("a", start=False), box.sidecar("b", start=False)


def check(*grants):
    ledger = Ledger()
    ledger.grants += [Grant(*grant) for grant in grants]
    ledger.check()


def test_an_overlap_is_caught_behind_a_shorter_grant(pods):
    a, b = pods
    check((a, 1, 0, 5), (a, 1, 1, 2), (b, 2, 5, 9))
    with pytest.raises(AssertionError, match="two leaders"):
        check((a, 1, 0, 5), (a, 1, 1, 2), (b, 2, 4, 9))


@pytest.mark.parametrize("token", [1, 2])
def test_a_token_that_does_not_rise_is_caught(pods, token):
    a, b = pods
    with pytest.raises(AssertionError, match="token fell"):
        check((a, 2, 0, 1), (b, token, 2, 3))
