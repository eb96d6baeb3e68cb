from functools import partial

import numpy as np
import pytest

from app.model.log import Catalog, Log
from app.research.models.hlr import HalfLifeRegression
from app.research.simulation.classroom import PROFILES, Classroom, Course
from app.research.simulation.measure import Frontier, Interval, knowledge_gained, time_saved
from app.research.simulation.reviews import Reviews
from app.research.simulation.students import RecurrenceStudents
from app.research.simulation.teachers import Leitner, Sm2, WholeDays


def frontier(knowledge, cost=1.0):
    knowledge = np.array(knowledge)
    return Frontier(cost * 10 / (1 - knowledge), knowledge)


BASELINE = frontier([0.7, 0.76, 0.81, 0.86, 0.9, 0.93, 0.95])


def test_time_saved_is_read_at_equal_knowledge_between_settings():
    between = [0.73, 0.79, 0.84, 0.88, 0.92, 0.94]
    assert time_saved(frontier(between), BASELINE) == pytest.approx(0, abs=0.003)
    assert time_saved(frontier(between, cost=0.8), BASELINE) == pytest.approx(0.2, abs=0.003)
    assert time_saved(frontier([0.88], cost=1.5), BASELINE) == pytest.approx(-0.5, abs=0.005)
    assert np.isnan(time_saved(frontier([0.5, 0.6]), BASELINE))


def test_a_wasteful_setting_of_the_baseline_flatters_nobody():
    wasteful = Frontier(np.append(BASELINE.minutes, 500), np.append(BASELINE.knowledge, 0.8))
    assert time_saved(BASELINE, wasteful) == pytest.approx(0)


def test_settings_that_cost_the_same_but_for_rounding_count_as_one():
    tied = Frontier(np.array([64.0, np.nextafter(64, 65), 90]), np.array([0.9, 0.9, 0.95]))
    assert knowledge_gained(tied, tied) == 0
    assert tied.undominated().knowledge.tolist() == [0.9, 0.95]


def test_knowledge_gained_is_read_at_equal_minutes():
    better = BASELINE._replace(knowledge=BASELINE.knowledge + 0.02)
    assert knowledge_gained(better, BASELINE) == pytest.approx(0.02)
    falling = better._replace(knowledge=np.linspace(0.72, 0.5, len(better.minutes)))
    assert knowledge_gained(falling, BASELINE) < 0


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
    teacher, given = kind(1), []
    for result in (1, 1, 1, 0, 1, 1):
        teacher.answer(reviews([result]))
        given.append(teacher.due_us[0] // 86_400_000_000)
    assert given == days


class EveryTenDays(WholeDays):
    def interval_days(self, reviews, grade):
        return np.full(len(grade), 10.0)


def test_a_classroom_matches_a_case_worked_by_hand():
    """With a half-life fixed at 16 days, mean recall and the share of misses have closed forms."""
    one = np.zeros(1, np.int64)
    log = Log(reviews([1]).as_events(one, one), Catalog(one, [()]), ["recall"], 1)
    enrol = partial(RecurrenceStudents, HalfLifeRegression(np.array([4.0, 0, 0]), 1.0))
    room = Classroom(Course.of(log), enrol, 400, PROFILES, seeds=[0] * len(PROFILES))
    typical, slow, fast, skipping = room.live(EveryTenDays(len(room.seen)), 400, new_per_day=40)

    at_review = 2 ** (-10 / 16)
    assert typical == pytest.approx((1 - at_review) / -np.log(at_review), abs=0.004)
    assert max(slow, skipping) < typical < fast
    seconds_each = 16 + 39 * (8 + (1 - at_review) * 16)
    assert room.seconds[0] == pytest.approx(400 * seconds_each, rel=0.015)
