import numpy as np
import pytest

from app.experiments.compare import compare
from app.experiments.sequences import standard_errors
from app.experiments.tallies import TALLY, mark_active
from app.experiments.verdict import is_different, verdict
from tests.support.probed_classes import Design, daily_differences, daily_tallies, true_gaps

NAMES = ["a", "b"]


@pytest.fixture
def random():
    return np.random.default_rng(0)


def last_day(design, random):
    *_, tallies = daily_tallies(design, random)
    return tallies


def judged(tallies):
    return verdict(tallies, NAMES, compare(tallies, NAMES).differences)


def test_a_random_walk_crosses_the_boundary_less_often_than_stated(random):
    probes = 20 * np.arange(1, 1001)
    walks = random.normal(0, np.sqrt(20), (2000, len(probes))).cumsum(axis=1)
    bounds = np.sqrt(probes) * [standard_errors(n, np.inf, 0.05) for n in probes]
    assert 0.015 < (np.abs(walks) > bounds).any(axis=1).mean() <= 0.05


@pytest.mark.parametrize(
    "design", [Design(60, days=25), Design(200, days=25, first_share=(0.1, 0.1))]
)
def test_equal_arms_are_seldom_called_different_under_daily_looks(design, random):
    called = [
        any(is_different(pair) for _, [pair] in daily_differences(design, random))
        for _ in range(60)
    ]
    assert np.mean(called) <= 0.05


def test_a_planted_difference_is_found_at_its_true_size(random):
    design = Design(400, days=20, gains=(0, 0.7))
    truth = true_gaps(design, random, learners=50_000)[-1]
    classes = [last_day(design, random) for _ in range(40)]
    gaps = [compare(tallies, NAMES).differences[0].recall for tallies in classes]
    assert np.mean([gap.value for gap in gaps]) == pytest.approx(truth, abs=0.01)
    assert all(gap.low < truth < gap.high for gap in gaps)
    assert [judged(tallies).better for tallies in classes].count("b") >= 38


def test_an_arm_does_not_win_by_teaching_less(random):
    found = judged(last_day(Design(1000, 20, gains=(0, 0.7), new_items=(10, 4)), random))
    assert found.better == "a"
    assert "points less" in found.text
    assert (
        judged(last_day(Design(9000, 20, gains=(0, 1), new_items=(10, 8.2)), random)).better is None
    )


def test_the_same_recall_in_less_time_wins_once_the_recall_is_sure(random):
    few, many = (judged(last_day(Design(n, 20, minutes=(10, 6)), random)) for n in (400, 8000))
    assert (few.state, few.better, many.better) == ("different", None, "b")


def test_an_arm_does_not_win_by_driving_weak_learners_away(random):
    tallies = last_day(Design(20_000, 40, leaving=(0.005, 0.03)), random)
    pooled = [
        own["passed"].sum() / own["probes"].sum()
        for own in (tallies[tallies["arm"] == n] for n in (0, 1))
    ]
    assert pooled[1] - pooled[0] > 0.015
    assert compare(tallies, NAMES).differences[0].recall.value == pytest.approx(0, abs=0.01)
    assert judged(tallies).better == "a"


@pytest.mark.parametrize(
    "course",
    [
        {"course_days": 30, "days": 45},
        {"course_days": 30, "days": 60, "carrying_on": 0.1},
        {"course_days": 6, "days": 20},
        {"course_days": 20, "days": 90, "joining_days": 60},
    ],
)
def test_a_pause_does_not_hide_that_an_arm_drove_learners_away(random, course):
    design = Design(1000, gains=(0, 0.8), new_items=(10, 13), **course)
    assert judged(last_day(design, random)).better == "b"
    assert judged(last_day(design._replace(driven_away=0.5), random)).better is None


def test_a_loss_of_learners_need_not_be_proved_to_withhold_the_verdict(random):
    design = Design(120, 30, gains=(0, 1.5), new_items=(10, 16), driven_away=0.6)
    found = [judged(last_day(design, random)) for _ in range(20)]
    assert [each.better for each in found] == [None] * 20
    assert any("not shown that 'b' keeps 75% as many" in each.text for each in found)


def test_a_change_of_shares_does_not_favour_the_arm_that_gets_the_later_learners(random):
    design = Design(20_000, 20, joining_days=10, first_share=(0.8, 0.2), later_ability=1.0)
    assert judged(last_day(design, random)).state == "alike"


def test_probes_that_come_later_in_one_arm_are_pointed_out(random):
    tallies = last_day(Design(days=10), random)
    tallies["probes_after_study"] = tallies["probes"] * (tallies["arm"] == 0)
    assert "More probes in 'a' come after other study" in judged(tallies).text


def test_the_wait_is_shorter_for_a_larger_class_and_a_small_one_needs_learners(random):
    def twins(learners):
        tallies = np.tile(last_day(Design(learners, 3), random), 2)
        tallies["arm"] = np.repeat([0, 1], learners)
        return tallies

    small, medium, large = (judged(twins(learners)) for learners in (30, 1400, 2000))
    assert f"3.0 takes about {small.learners_needed:,} learners" in small.text
    assert medium.learners_needed is large.learners_needed is None
    assert 700 < small.learners_needed < 3000  # about 1,500, at a spread of 15 points
    assert large.days_to_wait < medium.days_to_wait


@pytest.mark.parametrize("learners", range(7))
def test_a_few_learners_prove_nothing_however_many_probes_they_answer(learners):
    tallies = np.ones(learners, TALLY)
    tallies["arm"], tallies["probes"] = np.arange(learners) % 2, 1000
    tallies["passed"] = np.where(tallies["arm"], 900, 600)
    assert judged(tallies).state == "waiting"


def test_leaving_just_past_the_middle_of_a_short_course_is_leaving():
    tallies = np.zeros(6, TALLY)
    tallies["last_day"] = [13, 13, 13, 13, 11, 7]
    mark_active(tallies)
    assert tallies["active"].tolist() == [1, 1, 1, 1, 1, 0]
