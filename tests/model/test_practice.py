"""Practice never hurts, for any parameters within their bounds and with learners who change."""

from dataclasses import replace

import numpy as np
import pytest

from app.model.items import ItemTable
from app.model.lasting import UNKEPT_BY_LUCK
from app.model.log import MICROSECONDS_PER_DAY, Catalog, Events, Kind, Log
from app.model.model import Model, Quiz, default_model
from app.model.predict import present_curves, recall_at
from app.model.records import ITEM, LEARNER
from app.model.replay import new_memories, replay
from tests.model.histories import GAPS, QUIZ_TYPES, START_US, messy_log, wild_model

ROUNDING = 1e-9
ITEMS = 14
TRIPLETS = np.arange(ITEMS, ITEMS + 3)  # alike in every way, and never in the learner's past


class Learner:
    """Someone with a random past, under a random model."""

    def __init__(self, seed):
        self.random = random = np.random.default_rng(seed)
        past = messy_log(seed, size=(0, 1, 3, 10, 150)[seed % 5], learners=1, items=ITEMS)
        tags = [*past.catalog.tags, *[past.catalog.tags[seed % 4]] * 3]
        self.catalog = Catalog(np.arange(len(tags)), tags)
        effects = random.uniform(-0.8, 1.5, (len(tags), len(ITEM)))
        effects[TRIPLETS] = effects[-1]
        items = ItemTable(self.catalog.ids, effects.view(ITEM)[:, 0], {})
        quizzes = {name: Quiz(*random.uniform([-3, 0, -3], [3, 0.6, 3])) for name in QUIZ_TYPES}
        parameters = (wild_model(seed) if seed % 7 else default_model()).parameters
        self.model = Model(parameters, quizzes, items)
        self.state = self.after((None, new_memories(len(tags))), past.events)
        self.now_us = past.events.time_us.max(initial=START_US)

    def after(self, state, events):
        log, memories = Log(events, self.catalog, QUIZ_TYPES, 1), state[1].copy()
        items = log.memories.item
        (learner,), memories[items] = replay(self.model, log, [state[0]], memories[items])
        return learner, memories

    def wait(self):
        self.now_us += int(np.exp(self.random.uniform(-12, 7)) * MICROSECONDS_PER_DAY)

    def study(self, item):
        return Events.of(item=[item], time_us=self.now_us, kind=Kind.STUDY, result=np.nan)

    def any_pass(self, item):
        return Events.of(
            item=[item],
            time_us=self.now_us,
            result=self.random.choice([0.5, 0.8, 1, 1]),
            grade=self.random.choice([0, 2, 3, 4]),
            duration_ms=np.exp(self.random.uniform(5, 12)),
            choices=self.random.choice([0, 0, 2]),
            quiz=self.random.integers(len(QUIZ_TYPES)),
        )

    def recall(self, state, item):
        """By quiz type, then from now to ten thousand years on."""
        curve = present_curves(self.model, state[0], self.catalog, state[1])[item]
        times_us = self.now_us + (GAPS * MICROSECONDS_PER_DAY).astype(np.int64)
        curves = np.tile(curve, (len(GAPS), 1))
        return np.array([recall_at(self.model, curves, times_us, name) for name in QUIZ_TYPES])


def keeps_what_they_pass(state):
    return (
        np.frombuffer(state[0] or bytes(LEARNER.itemsize), LEARNER, 1)["unkept"] <= UNKEPT_BY_LUCK
    )


def assert_in_order(state, nothing, studied, passed):
    assert (studied >= nothing * (1 - ROUNDING)).all() or not keeps_what_they_pass(state)
    assert (passed >= studied * (1 - ROUNDING)).all()


@pytest.mark.parametrize("first_seed", range(0, 280, 70))
def test_a_pass_gives_at_least_what_study_gives_and_study_at_least_what_nothing_does(first_seed):
    for seed in range(first_seed, first_seed + 70):
        learner = Learner(seed)
        state, item = learner.state, learner.random.integers(ITEMS)
        for _ in range(
            4
        ):  # a run on one item, in which each event starts from the last one's curve
            learner.wait()
            events = learner.study(item), learner.any_pass(item)
            states = [state, *(learner.after(state, event) for event in events)]
            assert_in_order(state, *(learner.recall(state, item) for state in states))
            missed = learner.after(state, events[1]._replace(result=np.zeros(1)))
            state = [*states, missed][learner.random.integers(4)]


def test_an_item_that_was_passed_stays_above_one_studied_and_that_above_one_never_seen():
    for seed in range(140):
        learner = Learner(seed)
        learner.wait()
        state = learner.after(learner.state, learner.study(TRIPLETS[1]))
        state = learner.after(state, learner.any_pass(TRIPLETS[2]))
        for other in range(3):
            assert_in_order(state, *(learner.recall(state, item) for item in TRIPLETS))
            learner.wait()
            event = learner.any_pass(other)._replace(result=learner.random.integers(2, size=1))
            state = learner.after(state, event)


def test_by_default_study_and_a_pass_each_add_plenty():
    learner = Learner(0)
    learner.model, learner.catalog = default_model(), replace(learner.catalog, tags=[()] * 17)
    events = learner.study(0), Events.of(item=[0], time_us=learner.now_us, result=1)
    blank = None, learner.state[1]
    states = [blank, *(learner.after(blank, event) for event in events)]
    day, months = np.searchsorted(GAPS, [1, 60])
    nothing, studied, passed = (learner.recall(state, 0)[0] for state in states)
    assert nothing[day] + 0.05 < studied[day] < passed[day] - 0.05
    assert nothing[months] <= studied[months] < passed[months] - 0.04
