"""Due times under the shipped model, with no database."""

from dataclasses import replace

import numpy as np
import pytest

from app.model.log import AGAIN, EASY, GOOD, HARD
from app.model.log import MICROSECONDS_PER_DAY as DAY
from app.model.model import default_model
from app.research.simulation.reviews import Reviews, SimulatedState, made_up_items
from app.schedule.intervals.due import dues_of, set_due_times
from app.schedule.memories.memory_table import MemoryTable
from app.schedule.policies.policy import Policy
from app.schedule.policies.rules import Learner, SharedPolicies

MINUTE = 1 / 1440
MODES = pytest.mark.parametrize("mode", ["target", "efficient"])


class Cards:
    """One learner, who answers all of their items together."""

    def __init__(self, count=1, **settings):
        self.policy = Policy("recall").overridden(settings)
        policies, items = SharedPolicies(self.policy, {}), made_up_items(range(count))
        self.state = SimulatedState(
            MemoryTable.unseen(default_model(), policies, [Learner()], items)
        )
        self.rows = np.arange(count)

    def answer(self, *days, grade=GOOD):
        """Returns the first item's interval after the last answer."""
        for day in days:
            same = (np.full(len(self.rows), v) for v in (round(day * DAY), float(grade != AGAIN)))
            grades = np.full(len(self.rows), grade, np.int8)
            self.state.answer(Reviews(self.rows, *same, grades, "recall"))
        return self.state.due_us[0] / DAY - days[-1]

    def dues(self, **what_if):
        table, stats = self.state.table, self.state.table.stats.copy()
        rules = table.rules._replace(policies=[self.policy.overridden(what_if)])
        set_due_times(table.model, rules, table.states, stats)
        return dues_of(stats)

    def pass_when_due(self, times):
        day, intervals = 0, []
        for _ in range(times):
            intervals.append(self.answer(day))
            day += intervals[-1]
        return intervals


@MODES
def test_ten_easy_answers_in_ten_minutes_give_a_few_days(mode):
    assert Cards(mode=mode).answer(*(n * MINUTE for n in range(10)), grade=EASY) <= 7


@MODES
def test_a_first_easy_answer_does_not_give_months(mode):
    assert 0.2 < Cards(mode=mode).answer(0, grade=EASY) < 30


@MODES
@pytest.mark.parametrize("earlier", [(), (0, 3, 12, 50)])
def test_a_miss_comes_back_in_the_same_sitting_but_not_in_seconds(mode, earlier):
    cards = Cards(mode=mode)
    if earlier:
        cards.answer(*earlier)
    assert cards.answer(100, grade=AGAIN) == pytest.approx(10 * MINUTE)
    assert cards.dues()[0].reason == "retry"


@MODES
def test_a_pass_after_a_years_absence_does_not_give_one_absurd_interval(mode):
    assert 5 < Cards(mode=mode).answer(0, 2, 367, grade=EASY) < 365


@pytest.mark.parametrize("target", [0.9999, 0.001])
def test_a_target_never_reached_or_never_fallen_to_gives_growing_intervals(target):
    intervals = Cards(target_recall=target).pass_when_due(5)
    assert 0.2 < intervals[0] <= 5
    assert all(np.diff(intervals) > 0)
    assert intervals[-1] > 5


def test_a_guessing_floor_above_the_target_gives_the_growth_limit():
    cards = Cards(target_recall=0.2, quiz_type="recognition")
    assert cards.answer(0, 4) == pytest.approx(20, rel=0.01)
    assert cards.dues()[0].reason == "growth_limit"


@pytest.mark.parametrize("settings", [{}, {"mode": "efficient"}, {"growth_limit": 2}])
def test_a_better_grade_gives_a_longer_interval(settings):
    random = np.random.default_rng(0)
    for _ in range(25):
        days = np.cumsum(np.exp(random.uniform(-7, 5, random.integers(1, 7))))
        grades, intervals = random.choice([AGAIN, HARD, GOOD, GOOD, EASY], len(days)), []
        for grades[-1] in (AGAIN, HARD, GOOD, EASY):
            cards = Cards(4, **settings)
            for day, grade in zip(days, grades, strict=True):
                cards.answer(day, grade=grade)
            intervals.append(cards.state.due_us.copy())
        assert (np.diff(intervals, axis=0) > 0).all()


def test_hard_after_a_long_gap_earns_days():
    cards = Cards()
    cards.answer(0, grade=AGAIN)
    assert cards.answer(60, grade=HARD) > 3


def test_the_growth_limit_is_named_and_gives_way_to_a_learner_whose_leaps_go_well():
    few, many = Cards(5), Cards(200)
    for cards in (few, many):
        cards.answer(0, 5, grade=EASY)
    assert {due.reason for due in few.dues()} == {"growth_limit"}
    assert len({due.due_us for due in few.dues()}) == 5
    assert many.dues()[-1].due_us > 1.4 * few.dues()[-1].due_us
    assert many.dues(growth_limit=5)[-1].due_us <= 30 * DAY


def test_each_dial_moves_the_due_time_one_way():
    cards = Cards()
    cards.answer(0, 2, 8, 30)
    by_target = [cards.dues(target_recall=t)[0].due_us for t in (0.9999, 0.99, 0.97, 0.9, 0.5)]
    by_price = [cards.dues(minute_price_days=p)[0] for p in (10, 40, 160, 640)]
    assert by_target == sorted(by_target)
    assert all(np.diff([due.due_us for due in by_price]) > 0)
    assert by_price[1].reason == "efficient"


def test_slower_answers_are_asked_for_less_often():
    cards = Cards(mode="efficient")
    cards.answer(0, 2, 8)
    assert cards.dues(miss_seconds=120)[0].due_us > cards.dues()[0].due_us


def test_items_learnt_together_are_spread_and_one_learnt_alone_is_not():
    together, alone = Cards(40, growth_limit=1000), Cards(1)
    for cards in (together, alone):
        cards.answer(0, 2, 8)
    assert alone.dues() == alone.dues(spread=0)
    spread, plain = (
        np.array([due.due_us / DAY - 8 for due in together.dues(spread=share)])
        for share in (0.1, 0)
    )
    assert np.abs(spread / plain - 1).max() <= 0.1
    assert np.ptp(spread / plain) > 0.08
    assert {due.reason for due in together.dues()[1:]} == {"spread"}


def test_a_deadline_brings_a_last_review_to_its_eve_and_then_lets_go():
    cards = Cards(target_recall=0.5, deadline=40 * DAY)
    assert cards.answer(0, 10) == pytest.approx(29)
    assert cards.dues()[0].reason == "deadline"
    cards.answer(39)
    assert cards.dues() == cards.dues(deadline=None)
    assert cards.dues()[0].due_us > 40 * DAY


def test_an_item_learnt_on_the_eve_is_still_reviewed_before_the_deadline():
    assert Cards(target_recall=0.5, deadline=DAY // 2).answer(0) == pytest.approx(0.25)


def test_a_layer_that_sets_one_dial_selects_its_mode():
    efficient = Policy("recall").overridden({"minute_price_days": 5})
    assert efficient == replace(Policy("recall"), mode="efficient", minute_price_days=5)
    assert efficient.overridden({"target_recall": 0.8}).mode == "target"
    assert efficient.overridden({"target_recall": 0.8, "mode": "efficient"}).mode == "efficient"


def test_a_leech_rests_for_longer_after_each_miss():
    cards = Cards()
    waits = [cards.answer(n * 10 * MINUTE, grade=AGAIN) for n in range(30)]
    assert waits[:12] == pytest.approx([10 * MINUTE] * 5 + [1, 2, 4, 8, 16, 30, 30])
    assert cards.dues()[0].reason == "resting"


def test_a_leech_that_is_back_gets_a_fair_try():
    cards = Cards()
    cards.answer(*(n * 10 * MINUTE for n in range(30)), grade=AGAIN)
    assert cards.answer(31, grade=AGAIN) == pytest.approx(10 * MINUTE)
    assert cards.answer(31.01, grade=AGAIN) == pytest.approx(30)
    cards.answer(62, grade=AGAIN)
    assert cards.answer(62.01) <= 5
    cards.answer(63)
    assert cards.answer(64, grade=AGAIN) == pytest.approx(1)  # it is not yet trusted


def test_misses_between_lasting_passes_make_no_leech():
    cards = Cards()
    for day in range(0, 60, 2):
        cards.answer(day)
        assert cards.answer(day + 1, grade=AGAIN) == pytest.approx(10 * MINUTE)


@pytest.mark.parametrize(
    ("settings", "days"),
    [
        ({"max_rest_days": 0}, 10 * MINUTE),
        ({"max_interval_days": 3}, 3),
        ({"deadline": 15 * DAY}, 2),
        ({"deadline": 5 * DAY}, 30),
    ],
)
def test_a_deadline_or_a_setting_cuts_a_rest_short(settings, days):
    assert Cards(**settings).answer(*range(12), grade=AGAIN) == pytest.approx(days)


def test_a_leech_gets_its_retry_after_a_short_rest_too():
    cards = Cards(max_rest_days=7)
    assert cards.answer(*(n * 10 * MINUTE for n in range(30)), grade=AGAIN) == pytest.approx(7)
    assert cards.answer(7.3, grade=AGAIN) == pytest.approx(10 * MINUTE)
