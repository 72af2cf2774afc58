"""The fault table's arithmetic. A healthy run never shows that it can count an overlap."""

import pytest

from bench.elections import Outcome, Term


@pytest.mark.parametrize(
    ("terms", "outcome"),
    [
        ([Term(0, 5), Term(5)], Outcome(kept=True, leaderless=0, overlap=0)),
        ([Term(25)], Outcome(kept=True, leaderless=15, overlap=0)),
        ([], Outcome(kept=False, leaderless=60, overlap=0)),
        ([Term(0, 50)], Outcome(kept=False, leaderless=20, overlap=0)),
        ([Term(0, 20), Term(23)], Outcome(kept=False, leaderless=3, overlap=0)),
        ([Term(0, 30), Term(26, 90)], Outcome(kept=False, leaderless=0, overlap=4)),
    ],
)
def test_an_elections_outcome(terms, outcome):
    assert Outcome.of(terms, 10, 70) == outcome
