"""Due times and far predictions rest on what lasts of a learner."""

import numpy as np
import pytest

from app.model.model import default_model
from app.model.predict import days_until, lasting_curves, present_curves, recall_at, with_curves
from app.model.replay import new_memories, replay
from tests.model.histories import MINUTE, history, messy_log, microseconds, wild_model

DAILY, ITEMS, UNTOUCHED = 30, 200, slice(100)


def learner(days, bad_day=None, passes_in_ten=9):
    """Thirty answers a day. From the tenth day on, only the second half of the items comes up."""
    day, turn = np.divmod(turns := np.arange(days * DAILY), DAILY)
    item = np.where(day < 10, turns % ITEMS, ITEMS // 2 + turns % (ITEMS // 2))
    passed = np.random.default_rng(0).random(len(turns)) < passes_in_ten / 10
    log = history(day + turn * MINUTE / 6, passed & (day != bad_day), item=item, tags=("a",))
    blobs, memories = replay(default_model(), log)
    return default_model(), blobs[0], log.catalog, memories


def intervals(state):
    return days_until(default_model(), lasting_curves(*state), 0.85, "recall")[UNTOUCHED]


@pytest.mark.parametrize("bad_day", [14, 40])
@pytest.mark.parametrize("days_on", [1, 3, 10])
def test_one_bad_sitting_moves_other_items_intervals_little(bad_day, days_on):
    usual, after = (intervals(learner(bad_day + days_on, bad)) for bad in (None, bad_day))
    assert np.median(np.abs(after[usual > 1] / usual[usual > 1] - 1)) < (
        0.15 if days_on == 1 else 0.35
    )


def test_a_bad_sitting_shows_at_once_in_recall():
    now = microseconds([40 + 6 * MINUTE])
    curves = (present_curves(*learner(41, bad))[UNTOUCHED] for bad in (None, 40))
    usual, after = (recall_at(default_model(), own, now, "recall").mean() for own in curves)
    assert after < usual - 0.2


def test_a_learner_who_is_weaker_every_day_gets_far_shorter_intervals():
    weak, strong = (intervals(learner(20, passes_in_ten=passes)) for passes in (8, 10))
    assert np.median(weak) < np.median(strong) / 3


def test_recall_is_on_target_at_the_due_times_that_lasting_curves_give():
    model, *_ = state = learner(20)
    curves = lasting_curves(*state)
    due_us = curves[:, 0] + days_until(model, curves, 0.85, "recall") * 86_400e6
    coming = due_us > microseconds(20)
    recall = recall_at(model, present_curves(*state)[coming], due_us[coming].astype(int), "recall")
    assert coming.sum() > 50
    assert np.mean(np.abs(recall - 0.85) < 0.03) > 0.9


@pytest.mark.parametrize("seed", range(10))
def test_storing_lasting_curves_changes_no_prediction_and_no_later_update(seed):
    model, log = wild_model(seed), messy_log(seed, size=200, learners=1)
    past, future = (log.take(rows) for rows in (np.arange(200) < 100, np.arange(200) >= 100))
    state, memories = replay(model, past), new_memories(len(log.catalog.ids))
    memories[past.memories.item] = state.memories
    asked = model, state.learners[0], log.catalog
    redrawn = with_curves(memories, lasting_curves(*asked, memories))
    assert not np.array_equal(redrawn, memories)
    assert np.array_equal(present_curves(*asked, redrawn), present_curves(*asked, memories))
    first, second = (
        replay(model, future, state.learners, start[future.memories.item])
        for start in (memories, redrawn)
    )
    assert first.learners == second.learners
    assert np.array_equal(first.memories, second.memories)
