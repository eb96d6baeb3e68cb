"""What a new learner meets on an empty install."""

import numpy as np
import pytest

from app.model.log import Kind
from app.model.model import default_model
from app.model.predict import days_until, scheduled_curves
from app.model.replay import replay
from benchmarks.spacing import replayed_recall
from tests.model.histories import MINUTE, Person, history

DAY_MS = 86_400_000


def days_to(recall, log):
    curves = scheduled_curves(replay(default_model(), log).memories)
    return days_until(default_model(), curves, recall, "recall")


def strength(days, result=1.0, **columns):
    return days_to(0.9, history(days, result, **columns))[0]


def intervals(count, result=1.0, **columns):
    """When each answer comes on time."""
    days = [0.0]
    for _ in range(count):
        days.append(days[-1] + strength(days, result, **columns))
    return np.diff(days)


def test_the_defaults_schedule_flashcards_sensibly():
    gaps = intervals(5)
    growth = gaps[1:] / gaps[:-1]
    assert 1 < gaps[0] < 5
    assert ((growth > 1.5) & (growth < 6)).all()
    assert strength([0, *np.cumsum(gaps[:3])], [1, 1, 1, 0]) < gaps[2] / 4


@pytest.mark.parametrize("passes", [6, 20])
@pytest.mark.parametrize("items", [1, 10])
def test_cramming_earns_little_more_than_one_pass(passes, items):
    def after(rounds):
        turns = np.arange(rounds * items)
        days = turns * 10 * MINUTE / (passes * items - 1)
        return days_to(0.9, history(days, item=turns % items, tags=("a",)))

    assert after(passes)[-1] < 1.5 * after(1)[-1]


def test_a_tag_leaves_the_first_intervals_much_as_they_were():
    np.testing.assert_allclose(intervals(3, tags=("a",)), intervals(3), rtol=0.25)


def test_nine_tenths_of_the_marks_earn_a_good_part_of_full_marks_intervals():
    ratios = intervals(6, 0.9) / intervals(6)
    assert ((ratios > 0.3) & (ratios < 1)).all()


def test_a_question_with_four_options_teaches_the_same_under_any_name():
    quizzes = default_model().quizzes
    assert quizzes["multiple_choice"] == quizzes["choice"] == quizzes["recognition"]
    recognition = intervals(6, quiz=1)
    np.testing.assert_allclose(intervals(6, quiz=2, choices=4), recognition)
    assert recognition[-1] < intervals(6)[-1]


def rescheduled(gap_days, result):
    kinds, durations = [Kind.RESCHEDULE, Kind.REVIEW], [gap_days * DAY_MS, np.nan]
    return history([0, gap_days], [np.nan, result], kind=kinds, duration_ms=durations)


@pytest.mark.parametrize("gap_days", [3, 30, 300])
def test_an_item_learnt_elsewhere_goes_on_from_its_interval_there(gap_days):
    assert 1.2 * gap_days < days_to(0.9, rescheduled(gap_days, 1))[0] < 5 * gap_days
    assert days_to(0.9, rescheduled(gap_days, 0))[0] < 1


def test_an_unknown_interval_elsewhere_still_counts_for_something():
    assert days_to(0.9, rescheduled(0, 1))[0] > 3 * strength([0])


@pytest.mark.parametrize("gap_days", [0, 3, 30, 300])
def test_an_item_learnt_elsewhere_is_known_until_its_due_time(gap_days):
    person = Person([()] * 2)
    person.sit(0, [0], np.nan, kind=Kind.RESCHEDULE, duration_ms=gap_days * DAY_MS)
    learnt, unknown = person.recall(gap_days)
    assert learnt == pytest.approx(0.9, abs=0.07)
    assert unknown == Person([()]).recall(0)[0]


def test_relearning_lasts_longer_after_a_gap_and_little_is_left_after_eight_years():
    massed, spaced = (replayed_recall(default_model(), [gap, 60], 1) for gap in (0, 10))
    assert spaced > massed + 0.1
    assert replayed_recall(default_model(), [30] * 5 + [2922], 1) < 0.25


def test_a_learner_who_never_misses_still_has_half_lives():
    days = np.repeat([0, 3, 15, 60, 200, 600], 200) + np.arange(1200) % 200 * MINUTE / 6
    assert days_to(0.5, history(days, item=np.arange(1200) % 200)).max() < 36_500
