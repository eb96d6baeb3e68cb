"""What must hold for any parameters within their bounds, with the learner's own terms fixed."""

import numpy as np
import pytest

from app.model.log import Kind
from app.model.model import default_model
from app.model.replay import replay
from tests.model.histories import (
    GAPS,
    MINUTE,
    history,
    recall_after,
    wild_model,
    with_fixed_learners,
)

CASES = 300
ROUNDING = 1e-12


class Case:
    """A memory with a random past, which ends at day 0."""

    def __init__(self, seed):
        self.random = random = np.random.default_rng(seed)
        self.model = with_fixed_learners(wild_model(seed) if seed % 5 else default_model())
        count = seed % 7
        days = -np.sort(np.exp(random.uniform(-9, 6, count)))[::-1]
        past = history(
            days - days[-1:].sum(),
            result=random.choice([0, 0.5, 1, 1], count),
            kind=random.choice([Kind.REVIEW] * 4 + [Kind.STUDY], count),
            grade=random.integers(5, size=count),
            duration_ms=np.exp(random.uniform(5, 12, count)),
        )
        # As a new learner, since how far the safeguard has given way moves with no spread too.
        self.state = None, replay(self.model, past).memories if count else None
        self.seen, self.gap = count > 0, np.exp(random.uniform(-10, 7))

    def manner(self):
        return {
            "grade": self.random.integers(5),
            "duration_ms": np.exp(self.random.uniform(5, 12)),
            "feedback": self.random.random() < 0.5,
        }

    def curve_after(self, days, **columns):
        memory = replay(self.model, history(days, **columns), *self.state).memories[0]
        return recall_after(self.model, memory, GAPS)


@pytest.fixture(scope="module")
def cases():
    return [Case(seed) for seed in range(CASES)]


def assert_no_weaker(stronger, weaker):
    assert (stronger >= weaker * (1 - ROUNDING)).all()


def test_a_pass_never_weakens_a_memory(cases):
    for case in filter(lambda case: case.seen, cases):
        before = recall_after(case.model, case.state[1][0], GAPS)
        assert_no_weaker(case.curve_after([case.gap], **case.manner()), before)


def test_a_miss_never_leaves_a_memory_stronger_than_any_pass_would(cases):
    for case in cases:
        missed = case.curve_after([case.gap], result=0, **case.manner())
        assert_no_weaker(case.curve_after([case.gap], **case.manner()), missed)


def test_more_credit_never_earns_less(cases):
    for case in cases:
        manner, (less, more) = case.manner(), np.sort(case.random.random(2))
        assert_no_weaker(*(case.curve_after([case.gap], result=r, **manner) for r in (more, less)))


def test_a_longer_gap_before_a_pass_never_earns_less(cases):
    for case in cases:
        manner, longer = case.manner(), case.gap * case.random.uniform(1, 10)
        assert_no_weaker(*(case.curve_after([gap], **manner) for gap in (longer, case.gap)))


def test_twenty_passes_in_ten_minutes_earn_less_than_three_over_a_week(cases):
    for case in cases:
        crammed = case.curve_after(case.gap + np.linspace(0, 10 * MINUTE, 20))
        assert_no_weaker(case.curve_after(case.gap + np.array([0, 3.5, 7])), crammed)
