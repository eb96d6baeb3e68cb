"""Simulated learners: the truth that no policy sees. A row is one learner's memory of one item."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from app.model.fit.fitter import fit
from app.model.kernels.compiled import Floats
from app.model.log import MICROSECONDS_PER_DAY, Log
from app.model.model import Model
from app.model.predict import recall_at, scheduled_curves
from app.model.replay import is_seen, replay
from app.model.summaries import retention
from app.research.models.recurrence import Recurrence, grades_of
from app.research.simulation.reviews import Reviews, SimulatedState, Times
from app.schedule.memories.memory_table import ItemColumns, MemoryTable
from app.schedule.policies.policy import Policy
from app.schedule.policies.rules import Learner, Rows, SharedPolicies

_CANDIDATES = 11


class RecurrenceStudents:
    def __init__(self, model: Recurrence, items: ItemColumns, learner_count: int) -> None:
        count = learner_count * len(items.id)
        self.model = model
        self.state = np.tile(model.begin(np.ones(1, np.int8)), count)  # a filler until seen
        self.last_us, self.seen = np.zeros(count, np.int64), np.zeros(count, bool)

    def days_since(self, rows: Rows, time_us: Times) -> Floats:
        return (time_us - self.last_us[rows]) / MICROSECONDS_PER_DAY

    def recall(self, rows: Rows, time_us: Times) -> Floats:
        recall = self.model.recall(self.state[:, rows], self.days_since(rows, time_us))
        return np.where(self.seen[rows], recall, self.model.first_recall)

    def learn(self, reviews: Reviews) -> None:
        rows, grade = reviews.rows, grades_of(reviews.result, reviews.grade)
        days = self.days_since(rows, reviews.time_us)
        updated = self.model.update(self.state[:, rows], days, grade)
        self.state[:, rows] = np.where(self.seen[rows], updated, self.model.begin(grade))
        self.last_us[rows], self.seen[rows] = reviews.time_us, True


class Character(NamedTuple):
    """Our model, with one real learner's final state."""

    model: Model
    learner: bytes
    start_us: int  # a day after the log's end

    @classmethod
    def fit(cls, log: Log) -> Self:
        """Of the busiest learners, who are the best known, the one of middling retention."""
        model = fit(log)
        learners, sizes = replay(model, log).learners, np.bincount(log.events.learner)
        busiest = np.argsort(-sizes, kind="stable")[:_CANDIDATES]
        ranked = sorted((learners[n] for n in busiest), key=lambda state: retention(model, state))
        start_us = int(log.events.time_us.max()) + MICROSECONDS_PER_DAY
        return cls(model, ranked[len(ranked) // 2], start_us)


class RecallStudents:
    """Between its events, a memory follows the curve that the last one left.

    The learner is held as they are. Their state is an estimate of someone who does not change;
    left to follow its own draws, it would wander off at random.
    """

    def __init__(self, character: Character, items: ItemColumns, learner_count: int) -> None:
        self.model, learner, self.start_us = character
        policies = SharedPolicies(Policy(self.model.quiz_type), {})
        table = MemoryTable.unseen(self.model, policies, [Learner(learner)] * learner_count, items)
        self.state = SimulatedState(table, hold_learners=True)
        curves = table.take(np.arange(len(items.id))).present_curves()
        self.first_recall = self._read(curves, np.zeros_like(items.id))

    def recall(self, rows: Rows, time_us: Times) -> Floats:
        memories = self.state.table.states.take(rows, axis=0)
        recall = self._read(scheduled_curves(memories), time_us)
        return np.where(is_seen(memories), recall, self.first_recall[rows % len(self.first_recall)])

    def learn(self, reviews: Reviews) -> None:
        time_us = self.start_us + reviews.time_us
        self.state.answer(reviews._replace(time_us=time_us, quiz_type=self.model.quiz_type))

    def _read(self, curves: Floats, time_us: Times) -> Floats:
        return recall_at(self.model, curves, self.start_us + time_us, self.model.quiz_type)


Enrol = Callable[[ItemColumns, int], RecurrenceStudents | RecallStudents]
"""Makes this many learners, who have seen none of the items."""
