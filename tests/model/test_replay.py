from dataclasses import replace

import numpy as np
import pytest

from app.model.kernels.tag_slots import MOST_TAGS
from app.model.log import MICROSECONDS_PER_DAY, Catalog, Events, Kind, Log
from app.model.model import default_model
from app.model.predict import present_curves, recall_at, scheduled_curves
from app.model.records import LEARNER, TAG
from app.model.replay import is_seen, new_memories, predict_early, predict_log, replay
from tests.model.histories import history, messy_log


def alone(log, rows):
    """Some rows of one learner, with a catalog of only their items, in another order."""
    events = Events._make(column[rows] for column in log.events)
    items = np.unique(events.item)[::-1]
    position = np.argmax(events.item[:, None] == items, axis=1)
    catalog = Catalog(
        log.catalog.ids[items], [log.catalog.tags[item][::-1] for item in items], log.catalog.skills
    )
    events = events._replace(learner=np.zeros(len(rows)), item=position)
    return Log(events, catalog, log.quiz_types, 1), items


@pytest.mark.parametrize("pieces", [1, 3, 1000])
@pytest.mark.parametrize("is_fitted", [False, True])
def test_replaying_in_pieces_gives_the_same_bits(fitted, is_fitted, pieces):
    model, log = fitted if is_fitted else default_model(), messy_log(0)
    whole = replay(model, log)
    for learner in range(log.learner_count):
        blob, memories = None, new_memories(len(log.catalog.ids))
        rows = np.flatnonzero(log.events.learner == learner)
        for piece in np.array_split(rows, min(pieces, len(rows))):
            part, items = alone(log, piece)
            touched = items[part.memories.item]
            (blob,), memories[touched] = replay(model, part, [blob], memories[touched])
        own = log.memories.learner == learner
        assert blob == whole.learners[learner]
        assert memories[log.memories.item[own]].tobytes() == whole.memories[own].tobytes()


def test_a_log_long_enough_for_threads_gives_each_learner_the_same_state():
    model, log = default_model(), messy_log(1, size=50_000, learners=9)
    whole = replay(model, log)
    for learner in range(log.learner_count):
        part, _ = alone(log, np.flatnonzero(log.events.learner == learner))
        assert replay(model, part).learners == [whole.learners[learner]]


def test_predictions_are_what_serving_gives_before_each_event(fitted):
    log = messy_log(0)
    rows = np.flatnonzero(log.events.learner == 0)
    recall, recall_ahead = predict_log(fitted, log)
    blob, memories = None, new_memories(len(log.catalog.ids))
    for row in rows:
        part, item = alone(log, [row])
        events, memory = part.events, memories[item]
        question = events.time_us, log.quiz_types[events.quiz[0]], events.choices[0]
        if events.tested()[0]:
            present = present_curves(fitted, blob, part.catalog, memory)
            assert recall_at(fitted, present, *question) == recall[row]
            ahead = recall_at(fitted, scheduled_curves(memory), *question)[0]
            np.testing.assert_equal(recall_ahead[row], ahead if is_seen(memory)[0] else np.nan)
        else:
            assert np.isnan([recall[row], recall_ahead[row]]).all()
        (blob,), memories[item] = replay(fitted, part, [blob], memory)
        if events.kind[0] < Kind.RESET:
            present = present_curves(fitted, blob, part.catalog, memories[item])
            assert np.array_equal(present, scheduled_curves(memories[item]))


def test_no_prediction_uses_its_own_answer_or_a_later_one(fitted):
    log, other = messy_log(0), messy_log(1).events
    before = np.array(predict_log(fitted, log))
    for cut in range(0, len(log) - 20, 23):
        later, events = np.arange(len(log)) >= cut, log.events
        changed = events._replace(
            result=np.where(later, 1 - events.result, events.result),
            grade=np.where(later, other.grade, events.grade),
            duration_ms=np.where(later, other.duration_ms, events.duration_ms),
            feedback=events.feedback ^ later,
        )
        after = np.array(predict_log(fitted, replace(log, events=changed)))
        np.testing.assert_array_equal(after[:, : cut + 1], before[:, : cut + 1])
        assert not np.array_equal(after, before, equal_nan=True)


def test_the_pause_since_the_learners_last_answer_is_not_read_within_a_sitting():
    def last_prediction(pause_days):
        log = history([0, 1 - pause_days, 1], result=[1, 0, 1], item=[0, 1, 2])
        return predict_log(default_model(), log)[0][-1]

    # The earlier pause differs too, so what is left is far below anything a slow answer could show.
    assert last_prediction(1 / 86400) == pytest.approx(last_prediction(120 / 86400), abs=1e-5)


def test_schedule_actions_change_nothing_once_an_item_is_seen():
    model, log = default_model(), history([0, 1, 2], tags=("a",))
    kinds = [Kind.REVIEW, Kind.SUSPEND, Kind.REVIEW, Kind.RESUME, Kind.REVIEW, Kind.RESCHEDULE]
    steered = replay(model, history([0, 0.5, 1, 1.5, 2, 3], tags=("a",), kind=kinds))
    assert steered.learners == replay(model, log).learners
    assert np.array_equal(steered.memories, replay(model, log).memories)


def test_a_reset_forgets_the_memory_and_not_the_learner():
    model = default_model()
    before = replay(model, history([0, 1], tags=("a",)))
    after = replay(model, history([2], tags=("a",), kind=Kind.RESET), *before)
    assert is_seen(before.memories).all()
    assert np.array_equal(after.memories, new_memories(1))
    assert after.learners == before.learners


def test_a_tag_that_no_fit_has_seen_still_gains_skill():
    model, catalog = default_model(), Catalog(np.array([50, 51]), [("strong",), ("weak",)])
    log = history(np.arange(20), result=np.arange(20) % 2, item=np.arange(20))
    log = replace(log, catalog=Catalog(np.arange(20), [("weak",), ("strong",)] * 10))
    curves = present_curves(model, replay(model, log).learners[0], catalog, new_memories(2))
    strong, weak = recall_at(model, curves, log.events.time_us[-2:] + 10**12, "recall")
    assert strong > weak + 0.05


def test_a_held_learner_is_left_alone_and_meets_each_item_the_same():
    model, before = default_model(), replay(default_model(), history([0, 1], tags=("a",))).learners
    log = history([2, 2, 2], result=[1, 0, 1], item=[0, 1, 2], tags=("a", "b"))
    learners, (first, missed, last) = replay(model, log, before, hold_learner=True)
    assert learners == before
    assert np.array_equal(first, last)
    assert not np.array_equal(first, missed)


def test_a_learner_remembers_only_so_many_tags_however_their_history_is_cut():
    model, turns = default_model(), np.arange(MOST_TAGS + 50)
    log = history(turns, turns % 2, item=turns)
    log = replace(log, catalog=Catalog(turns, [("all", str(n)) for n in turns]))
    whole, blob = replay(model, log).learners[0], None
    for rows in np.split(turns, [MOST_TAGS - 10, MOST_TAGS + 10]):
        blob = replay(model, alone(log, rows)[0], [blob]).learners[0]
    assert blob == whole
    assert len(whole) == LEARNER.itemsize + MOST_TAGS * TAG.itemsize


def test_an_early_prediction_is_what_serving_gave_that_long_before(fitted):
    log, days_before = messy_log(0), [1, 30]
    early, events = predict_early(fitted, log, days_before), log.events
    assert (~np.isnan(early)).sum(axis=0).min() > 20
    for row, column in np.ndindex(early.shape):
        then_us = events.time_us[row] - days_before[column] * MICROSECONDS_PER_DAY
        earlier = (events.learner == events.learner[row]) & (np.arange(len(log)) < row)
        own = earlier & (events.item == events.item[row]) & (events.kind <= Kind.RESET)
        if (earlier & (events.item == events.item[row]) & (events.kind == Kind.RESCHEDULE)).any():
            continue  # it may have been learnt elsewhere
        settled = own.any() and events.time_us[own][-1] <= then_us
        if not settled or events.kind[row] != Kind.REVIEW or events.kind[own][-1] == Kind.RESET:
            assert np.isnan(early[row, column])
        elif row % 4 == 0:
            past, items = alone(log, np.flatnonzero(earlier & (events.time_us <= then_us)))
            state, (asked, item) = replay(fitted, past), alone(log, [row])
            memory = state.memories[items[past.memories.item] == item]
            curve = present_curves(fitted, state.learners[0], asked.catalog, memory)
            question = events.time_us[row], log.quiz_types[events.quiz[row]], events.choices[row]
            assert recall_at(fitted, curve, *question) == early[row, column]


def test_a_weight_that_is_never_tested_does_not_grow_ever_more_uncertain():
    turns = np.arange(50_000)
    blob = replay(default_model(), history(turns, turns % 2, item=turns)).learners[0]
    variances = np.linalg.eigvalsh(np.frombuffer(blob, LEARNER)["covariance"][0])
    assert 0 < variances.min() < variances.max() < 5


def test_learners_with_no_events_keep_their_state():
    model = default_model()
    blob = replay(model, history([0], tags=("a",))).learners[0]
    log = replace(history([0], learner=1), learner_count=3)
    assert replay(model, log, [blob, None, blob]).learners[::2] == [blob, blob]
    assert replay(model, history([]), [blob]).learners == [blob]


@pytest.mark.parametrize(
    "states",
    [
        {"learners": []},
        {"learners": [b"short"]},
        {"memories": new_memories(2)},
        {"memories": np.zeros((1, 3))},
    ],
)
def test_start_states_of_the_wrong_shape_are_refused(states):
    with pytest.raises(ValueError, match=r"start state|wrong length|expected rows"):
        replay(default_model(), history([0]), **states)
