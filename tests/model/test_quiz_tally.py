from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.model.log import Kind
from app.model.quiz_tally import advance_tallies, usual_quiz_types
from tests.model.histories import history

NAMES = list("abcdefghijkl")


def answered(*runs, **columns):
    quiz = np.repeat([NAMES.index(name) for name, _ in runs], [count for _, count in runs])
    return replace(history(np.arange(len(quiz)), quiz=quiz, **columns), quiz_types=NAMES)


@pytest.mark.parametrize(
    ("runs", "usual"),
    [
        ([("b", 1)], "b"),
        ([("b", 40), ("a", 60)], "b"),
        ([("b", 40), ("a", 61)], "a"),
        ([("b", 1), *[("a", 1), ("b", 1), ("b", 1), ("a", 1)] * 500], "b"),
        ([("b", 20_000), ("a", 450)], "a"),
        ([("b", 50), *((name, 3) for name in "cdefghijkl"), ("a", 80)], "a"),
    ],
)
def test_the_usual_type_changes_only_with_a_clear_and_recent_lead(runs, usual):
    assert usual_quiz_types(answered(*runs), "none") == [usual]


def test_only_reviews_count():
    assert usual_quiz_types(answered(("a", 9), kind=Kind.STUDY), "none") == ["none"]


@given(st.lists(st.tuples(st.sampled_from(NAMES), st.integers(1, 400)), min_size=1), st.data())
def test_a_tally_is_small_and_the_same_in_any_batches(runs, data):
    log, tallies = answered(*runs), [()]
    cuts = sorted({0, len(log), *data.draw(st.lists(st.integers(0, len(log))))})
    for start, stop in pairwise(cuts):
        tallies = advance_tallies(log.part(start, stop), tallies)
    assert tallies == advance_tallies(log, [()])
    assert len(tallies[0]) <= 8
