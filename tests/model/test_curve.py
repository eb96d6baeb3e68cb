import numpy as np
import pytest

from app.model.log import MICROSECONDS_PER_DAY
from app.model.model import default_model
from app.model.predict import days_until, explain, present_curves, recall_at, scheduled_curves
from app.model.replay import is_seen, new_memories, predict_log, replay
from tests.model.histories import GAPS, history, messy_log, microseconds, recall_after, wild_model


def curves_of_first_learner(model, log):
    """For every item, seen or not; and the time of that learner's last event."""
    state, own = replay(model, log), log.memories.learner == 0
    memories = new_memories(len(log.catalog.ids))
    memories[log.memories.item[own]] = state.memories[own]
    last_us = log.events.time_us[log.events.learner == 0][-1]
    return present_curves(model, state.learners[0], log.catalog, memories), last_us


@pytest.mark.parametrize("seed", range(40))
def test_recall_is_a_probability_that_never_rises_with_time(seed):
    model, log = wild_model(seed) if seed % 2 else default_model(), messy_log(seed, size=150)
    curves, last_us = curves_of_first_learner(model, log)
    times = last_us + (GAPS * MICROSECONDS_PER_DAY).astype(np.int64)
    for question in (("recall", 0), ("recognition", 0), ("novel", 1000)):
        recall = np.array([recall_at(model, curves, time_us, *question) for time_us in times])
        assert ((recall > 0) & (recall < 1)).all()
        assert (np.diff(recall, axis=0) <= 0).all()
    assert np.isfinite(predict_log(model, log)[0][log.events.kind == 0]).all()


@pytest.mark.parametrize("quiz_type", ["recall", "recognition"])
@pytest.mark.parametrize("target", [0.5, 0.8, 0.9, 0.97])
def test_recall_is_on_target_after_days_until(quiz_type, target):
    model = default_model()
    memories = replay(model, messy_log(0)).memories
    memories = memories[is_seen(memories)]
    waits = days_until(model, scheduled_curves(memories), target, quiz_type)
    assert ((waits > 0) & (waits < 1e6)).any()
    for memory, days in zip(memories, waits, strict=True):
        if days < 1e6:
            recall = recall_after(model, memory, [days], quiz_type)[0]
            assert recall == pytest.approx(target, abs=1e-7) if days else recall <= target


def test_days_until_is_zero_if_unseen_and_infinite_below_the_guessing_floor():
    model = default_model()
    curves = scheduled_curves(np.vstack([new_memories(1), replay(model, history([0])).memories]))
    assert days_until(model, curves, 0.2, "recognition").tolist() == [0, np.inf]
    assert days_until(model, curves, 1.0, "recall").tolist() == [0, 0]


@pytest.mark.parametrize("question", [("recall", 0), ("recognition", 0), ("recognition", 2)])
@pytest.mark.parametrize("days", [0, 0.1, 30])
def test_the_parts_of_an_explanation_add_up(fitted, question, days):
    curves, last_us = curves_of_first_learner(fitted, messy_log(0))
    times = np.full(len(curves), last_us + int(days * MICROSECONDS_PER_DAY))
    *parts, floor = explanation = explain(fitted, curves, times, *question)
    total = floor + (1 - floor) / (1 + np.exp(-np.sum(parts, axis=0)))
    np.testing.assert_allclose(total, recall_at(fitted, curves, times, *question), rtol=1e-12)
    assert (explanation.time <= 0).all()


def test_quiz_types_start_from_their_priors_and_choices_set_the_floor():
    model = default_model()
    curves = scheduled_curves(replay(model, history([0], result=0)).memories)

    def recall(quiz_type, choices=0):
        return recall_at(model, curves, microseconds([1]), quiz_type, choices)[0]

    assert recall("multiple_answers") < recall("recall") == recall("novel") < recall("recognition")
    assert recall("recall", 4) == pytest.approx(0.25 + 0.75 * recall("recall"))
