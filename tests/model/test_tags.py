"""A learner's memories of tags, under the defaults."""

import numpy as np
import pytest

from app.model.doubt import Doubt, Groups
from app.model.log import Kind, Log
from app.model.model import default_model
from app.model.predict import days_until, recall_at
from app.model.replay import replay
from app.model.summaries import is_mastered, mean_recalls, skill_mastery
from app.model.tags import tag_curves, tag_states
from tests.model.histories import MINUTE, QUIZ_TYPES, Person, history, microseconds

LEARNT = [0, 0, 1, 0, 1, 1, 1, 1, 1, 1]


def practised(results, day=0):
    return Person([("s",)] * 100, "s").sit(day, range(len(results)), results)


def mastery(person, day, tag="s"):
    asked = [tag], person.catalog.skills, microseconds(day)
    return skill_mastery(person.model, person.state, *asked)[0]


def days_to(person, recall):
    curves = tag_curves(person.model, person.state, ["s"], person.catalog.skills, lasting=True)
    return days_until(person.model, curves, recall, "recall")[0]


def test_mastery_is_the_chance_on_a_fresh_question():
    person = practised([1, 0, 0] * 5)
    for day in (5 * MINUTE, 1, 100):
        assert mastery(person, day).value == pytest.approx(person.recall(day)[-1])
    assert mastery(person, 5 * MINUTE).value == pytest.approx(1 / 3, abs=0.07)


def test_mastery_takes_more_than_two_passes_and_fades():
    assert not is_mastered(mastery(practised([1, 1]), MINUTE))
    person = practised([1] * 30)
    assert is_mastered(mastery(person, 1))
    assert not is_mastered(mastery(person, 1100))
    assert not is_mastered(mastery(person.sit(1100, [50], 0), 1100))


def test_a_skill_fades_from_its_own_last_practice():
    person = Person([("s",)] * 20 + [("t",)] * 20, "st").sit(0, range(10), LEARNT)
    person.sit(60, range(20, 30), LEARNT)
    assert mastery(person, 61).value < mastery(person, 61, "t").value - 0.15
    curve = tag_curves(person.model, person.state, ["s"], person.catalog.skills, lasting=True)
    due = microseconds(1.5 * MINUTE + days_to(person, 0.7))
    assert recall_at(person.model, curve, due, "recall") == pytest.approx(0.7)


def test_spaced_passes_earn_growing_gaps_and_massed_ones_do_not():
    person, day, gaps = practised(LEARNT), 0, []
    for item in range(10, 15):
        gaps.append(days_to(person, 0.85))
        person.sit(day := day + gaps[-1], [item], 1)
    assert (np.diff(np.log(gaps)) > np.log(1.4)).all()
    assert days_to(person, 0.85) > 3 * days_to(practised(LEARNT + [1] * 5), 0.85)


def test_a_miss_blames_mostly_the_weaker_skill_and_a_pass_credits_both():
    def after(results):
        person = Person([("s",)] * 10 + [("t",)] * 10 + [("s", "t")] * 5, "st")
        person.sit(0, range(16), [1] * 10 + [0, 1] * 3)
        person.sit(0.01, range(20, 20 + len(results)), results)
        curves = tag_curves(person.model, person.state, "st", person.catalog.skills, lasting=True)
        return recall_at(person.model, curves, microseconds(0.5), "recall")

    strong, weak = after([0]) - after([])
    assert weak < 4 * strong < 0
    assert (after([1]) > after([])).all()


def test_imagined_answers_practise_a_skill_and_tell_nothing_of_the_learner():
    person = practised([0, 1])
    imagined = Log(history([1], item=[50]).events, person.catalog, QUIZ_TYPES, 1)
    [state] = replay(person.model, imagined, [person.state], hold_learner=True).learners
    before, after = (tag_states(person.model, each, ["s"])[0] for each in (person.state, state))
    assert after["strength"] > before["strength"]
    assert (after["level"], after["certainty"]) == (before["level"], before["certainty"])


def test_placement_practises_nothing():
    person = Person([("s",)] * 5, "s").sit(0, range(5), 1, kind=Kind.PLACEMENT)
    met, unmet = tag_states(person.model, person.state, ["s", "other"])
    assert (met["answers"], met["practice"], met["strength"], unmet["answers"]) == (5, 0, 0, 0)


def test_doubt_agrees_with_itself_and_is_least_where_there_are_answers():
    person = Person([("a",)] * 20 + [("b",), ("a", "b"), ()]).sit(0, range(10), [1, 0] * 5)
    doubt = Doubt.of(default_model(), person.state, person.catalog, person.memories)
    covariance = np.array([doubt.covariance(row) for row in np.eye(23)])
    np.testing.assert_allclose(covariance, covariance.T, atol=1e-12)
    np.testing.assert_allclose(np.diag(covariance), doubt.variance)
    weights, rows = np.linspace(0, 1, 23), range(8, 22)
    expected = weights[rows] @ covariance[np.ix_(rows, rows)] @ weights[rows]
    twice = Groups(np.array([0, 14, 28]), np.tile(rows, 2))
    assert doubt.of_sums(weights, twice) == pytest.approx([expected] * 2)
    assert doubt.variance[15] < doubt.variance[20] / 2

    [lesson] = mean_recalls(doubt, recall := person.recall(1), Groups.whole(20))
    assert lesson.low < lesson.value == pytest.approx(recall[:20].mean())
