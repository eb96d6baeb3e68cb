from functools import partial

import numpy as np
import pytest

from app.model.log import Catalog, Events, Kind, Log
from app.research.models.hlr import HalfLifeRegression
from app.research.simulation.classroom import PACES, Classroom, Course
from app.research.simulation.measure import Interval, Prices
from app.research.simulation.reviews import Reviews
from app.research.simulation.students import RecurrenceStudents
from app.research.simulation.teachers import Leitner, Sm2, WholeDays


def test_an_interval_uses_the_t_distribution():
    assert Interval.over([1.0, 2.0, 3.0, np.nan]) == pytest.approx((2, 4.303 / 3**0.5), abs=1e-3)
    assert Interval.over([1.0]) == (1, None)


def reviews(results, day=0):
    rows = np.arange(len(results))
    return Reviews(rows, np.full(len(rows), day), np.array(results, float), 0 * rows, "recall")


@pytest.mark.parametrize(
    ("kind", "days"), [(Sm2, [1, 6, 15, 0, 1, 6]), (Leitner, [1, 2, 4, 0, 1, 2])]
)
def test_the_classic_policies_give_their_known_intervals(kind, days):
    teacher, given = kind(1, 1), []
    for result in (1, 1, 1, 0, 1, 1):
        teacher.answer(reviews([result]))
        given.append(teacher.due_us[0] // 86_400_000_000)
    assert given == days


class EveryTenDays(WholeDays):
    def interval_days(self, reviews, grade):
        return np.full(len(grade), 10.0)


def classroom(item_count):
    """Its students' half-life is fixed at 16 days, and they know every item on first sight."""
    one = np.zeros(1, np.int64)
    log = Log(reviews([1]).as_events(one, one), Catalog(one, [()]), ["recall"], 1)
    enrol = partial(RecurrenceStudents, HalfLifeRegression(np.array([4.0, 0, 0]), 1.0))
    return Classroom(Course.of(log), enrol, item_count, PACES, seeds=[0] * len(PACES))


def test_a_classroom_matches_a_case_worked_by_hand():
    room = classroom(400)
    room.clear_due(EveryTenDays(len(PACES), 400), 400, new_per_day=40)
    fast, typical, slow = room.known(400 * 86_400_000_000)
    assert typical == pytest.approx(40 * sum(2 ** (-days / 16) for days in range(1, 11)), rel=0.001)
    assert slow < typical < fast
    seconds_each = 16 + 39 * (8 + (1 - 2 ** (-10 / 16)) * 16)
    assert room.seconds[1] == pytest.approx(400 * seconds_each, rel=0.015)


def test_every_policy_and_learner_gets_the_same_time():
    spent = []
    for kind in (EveryTenDays, Leitner, Sm2):
        room = classroom(400)
        room.follow_queue(kind(len(PACES), 400), 100, daily_seconds=120)
        spent += room.seconds.tolist()
    assert 0.75 * 100 * 120 < min(spent) < 0.95 * 100 * 120  # some days are skipped
    assert np.ptp(spent) < 120


def test_the_wait_until_a_rescheduled_due_time_is_not_an_answer_time():
    def prices(wait_ms):
        kind, duration_ms = [Kind.RESCHEDULE, Kind.REVIEW], [wait_ms, 5000]
        events = Events.of(item=[0, 1], kind=kind, result=[np.nan, 1], duration_ms=duration_ms)
        return Prices.of(Log(events, Catalog(np.arange(2), [(), ()]), ["recall"], 1))

    assert prices(30 * 86_400_000) == prices(np.nan)
