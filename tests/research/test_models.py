from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from fsrs import Card, Rating, Scheduler

from app.model.log import MICROSECONDS_PER_DAY, Catalog, Log
from app.research.models.bkt import ForgettingBkt
from app.research.models.dash import Dash
from app.research.models.fsrs import Fsrs
from app.research.models.hlr import HalfLifeRegression
from app.research.simulation.reviews import Reviews

TRUTHS = [
    HalfLifeRegression(np.array([1.0, 2.0, -1.0]), 0.5),
    Dash(np.array([-1.0, 0, 0, 1, 0, 1, 0.3, 0, 0, 0, 1, 0, 0]), 0.5),
    ForgettingBkt(np.array([0.3, 0.3, 0.1, 0.05, 3.0]), 0.5),
    Fsrs(np.array([0.05, 0.2, 0.4, 2.0, *Scheduler().parameters[4:20], 0.4]), 0.5),
]


def drawn_from(model, memories=2000, events=6):
    """A log, and the true recall at each of its events."""
    chance = np.random.default_rng(0)
    days = np.rint(chance.lognormal(1.5, 1.2, (events, memories))) + 1
    recall, passed, state = np.full(days.shape, 0.5), np.empty(days.shape, bool), None
    for n in range(events):
        if n:
            recall[n] = model.recall(state, days[n])
        passed[n] = chance.random(memories) < recall[n]
        grade = np.where(passed[n], 3, 1).astype(np.int8)
        state = model.update(state, days[n], grade) if n else model.begin(grade)
    learner = np.arange(memories).repeat(events)
    time_us = (days.cumsum(axis=0).T.ravel() * MICROSECONDS_PER_DAY).astype(np.int64)
    reviews = Reviews(learner, time_us, 1.0 * passed.T.ravel(), 0 * learner, "recall")
    catalog = Catalog(np.zeros(1, np.int64), [()])
    return Log(
        reviews.as_events(learner, 0 * learner), catalog, ["recall"], memories
    ), recall.T.ravel()


@pytest.mark.parametrize("truth", TRUTHS, ids=lambda model: type(model).__name__)
def test_a_fit_finds_the_recall_that_made_the_log(truth):
    log, recall = drawn_from(truth)
    assert truth.predict(log) == pytest.approx(recall)
    fitted, unfitted = (type(truth).fit(each) for each in (log, log.take(log.events.learner < 0)))
    error, error_unfitted = (np.abs(m.predict(log) - recall).mean() for m in (fitted, unfitted))
    assert error < min(0.04, error_unfitted / 2)


def test_our_fsrs_agrees_with_the_package():
    scheduler, chance = Scheduler(enable_fuzzing=False), np.random.default_rng(0)
    ours = Fsrs(np.array(scheduler.parameters), 0.5)
    for _ in range(30):
        card, now, state = Card(card_id=1), datetime(2025, 1, 1, tzinfo=UTC), None
        for gap in chance.choice([0, 0, 1, 3, 20, 200], 12).tolist():
            now, days = now + timedelta(days=gap), np.array([float(gap)])
            grade = chance.integers(1, 5, 1, np.int8)
            if state is not None:
                expected = scheduler.get_card_retrievability(card, now)
                assert ours.recall(state, days)[0] == pytest.approx(expected)
            card, _ = scheduler.review_card(card, Rating(grade[0]), now)
            state = ours.begin(grade) if state is None else ours.update(state, days, grade)
            assert state[:, 0] == pytest.approx([card.stability, card.difficulty])
            assert ours.recall(state, ours.days_until(state, 0.8)) == pytest.approx(0.8)
