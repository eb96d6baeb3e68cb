"""Under the defaults, the model follows a person, and credits them only with what they show."""

import numpy as np
import pytest

from app.model.log import Kind
from app.model.replay import is_seen
from tests.model.histories import MINUTE, Person

WORDS = [(f"lesson {n // 500}",) for n in range(3000)]


def crammer(days):
    """Passes ten new cards a day, having just read them, and half of them three days later."""
    person, ten = Person([()] * 400), np.arange(10)
    for day in range(days):
        if day >= 3:
            person.sit(day, ten + 10 * (day - 3), ten % 2)
        person.sit(day + 0.01, ten + 10 * day, 1)
    return person


@pytest.mark.parametrize(("days", "within"), [(6, 0.15), (33, 0.04)])
def test_what_is_passed_at_first_sight_is_not_taken_to_be_kept(days, within):
    recall = crammer(days).recall(days + 2)
    assert recall[10 * (days - 1) : 10 * days].mean() == pytest.approx(0.5, abs=within)
    assert recall[-1] > 0.9


def test_study_gives_at_least_what_nothing_does_to_someone_who_keeps_what_they_pass():
    person, cards = Person([()] * 102), np.arange(100)
    person.sit(0, cards, 1).sit(30, cards, cards % 25 > 0).sit(31, [100], np.nan, kind=Kind.STUDY)
    studied, unseen = person.recall(60)[-2:]
    assert studied >= unseen > 0.9


def test_passing_what_was_just_taught_says_little_of_what_was_not():
    person, taught = Person(WORDS), np.arange(20)
    before = person.recall(0)[20:].mean()
    person.sit(0, taught, np.nan, kind=Kind.STUDY).sit(20 * MINUTE, taught, taught % 10 > 0)
    assert person.recall(30 * MINUTE)[20:].mean() < before + 0.06
    assert person.recall(3)[20:].mean() < before + 0.03


@pytest.mark.parametrize("kind", [Kind.REVIEW, Kind.PLACEMENT])
@pytest.mark.parametrize("order", [np.arange(60), np.arange(60) * 37 % 60, np.arange(60)[::-1]])
def test_someone_who_knows_half_reads_a_half_in_any_order(order, kind):
    recall = Person(WORDS).sit(0, 50 * order, order < 30, kind=kind).recall(1)
    assert recall.mean() == pytest.approx(0.5, abs=0.07)
    assert recall[:1500].mean() > 0.7 > 0.25 > recall[1500:].mean()


def test_a_placement_answer_is_evidence_and_makes_no_memory():
    person = Person([("a",)] * 3).sit(0, [0, 1], [1, 0], kind=Kind.PLACEMENT)
    passed, missed, unasked = person.recall(1)
    assert missed < 0.1 < unasked < 0.9 < passed
    assert not is_seen(person.memories).any()


def test_far_decay_gives_way_to_a_learner_who_keeps_things_for_years():
    person, cards = Person([()] * 400), np.arange(400)
    for n, day in enumerate((0, 3, 10, 30, 90)):
        person.sit(day, cards, (cards + n) % (10 if day else 2) > 0)
    before = person.recall(900)[300:].mean()
    for n, some in enumerate(np.split(cards[:300], 30)):
        person.sit(870 + n, some, some % 14 > 0)
    assert before + 0.03 < person.recall(900)[300:].mean() < 13 / 14
