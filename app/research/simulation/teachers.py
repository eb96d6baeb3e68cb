"""Our policy and those that it is compared with. Each sees only the answers, and retries a miss."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Protocol

import numpy as np

from app.events.event import STUDY
from app.model.kernels.compiled import Floats
from app.model.log import AGAIN, MICROSECONDS_PER_DAY
from app.research.models.fsrs import Fsrs
from app.research.models.recurrence import Grades, grades_of
from app.research.simulation.reviews import Reviews, SimulatedState, Times
from app.research.simulation.students import RecurrenceStudents
from app.schedule.course.study import Study
from app.schedule.memories.memory_table import ItemColumns, MemoryTable
from app.schedule.memories.review_stats import NEVER_US, RETRY_AFTER_US
from app.schedule.policies.policy import Policy
from app.schedule.policies.rules import Rows
from app.schedule.queue.budgets import DailyBudgets
from app.schedule.queue.pace import ANSWER, Pace
from app.schedule.queue.queue import allocate_days

_LONGEST_DAYS = 36_500


class Teacher(Protocol):
    @property
    def due_us(self) -> Times: ...

    def answer(self, reviews: Reviews) -> None: ...

    def queue(self, learner: int, at_us: int) -> Rows: ...


class ServiceQueue:
    """The service's own due times and queue, asked with `ahead`."""

    def __init__(self, table: MemoryTable) -> None:
        self.table, self.state = table, SimulatedState(table)
        self.paces = [Pace() for _ in table.learners]

    @property
    def due_us(self) -> Times:
        return self.state.due_us

    def answer(self, reviews: Reviews) -> None:
        self.state.answer(reviews)
        answers, owner = np.zeros(len(reviews.rows), ANSWER), self.table.owner[reviews.rows]
        answers["item_id"], answers["time_us"] = self.table.items.id[reviews.rows], reviews.time_us
        answers["result"], answers["duration_ms"] = reviews.result, np.nan
        quiz_types = np.where(np.isnan(reviews.result), STUDY, reviews.quiz_type)
        for learner in np.unique(owner):
            own = owner == learner
            self.paces[learner] = self.paces[learner].after(answers[own], quiz_types[own].tolist())

    def queue(self, learner: int, at_us: int) -> Rows:
        rows = np.flatnonzero(self.table.owner == learner)
        own = replace(
            self.table.take(rows),
            learners=[self.table.learners[learner]],
            owner=np.zeros_like(rows),
        )
        bounds_us = at_us + np.array([-1, 1]) * (MICROSECONDS_PER_DAY // 2)
        budgets = DailyBudgets.of(own, self.paces[learner], at_us, bounds_us)
        study = Study(own, np.ones(len(rows), bool), np.flatnonzero(~own.stats["seen"]))
        return rows.take(allocate_days(study, budgets, ahead=True).now()["row"])


class WholeDays(ABC):
    def __init__(self, learner_count: int, item_count: int) -> None:
        self.item_count, self.due_us = item_count, np.full(learner_count * item_count, NEVER_US)

    def queue(self, learner: int, at_us: int) -> Rows:
        """As in Anki: what is due, oldest first, and then new items. After those, what is next."""
        first = learner * self.item_count
        due_us = self.due_us[first : first + self.item_count]
        rows = first + due_us.argsort(kind="stable")
        due, seen = np.sum(due_us <= at_us + MICROSECONDS_PER_DAY // 2), np.sum(due_us < NEVER_US)
        return np.concatenate([rows[:due], rows[seen:][: Policy.new_per_day], rows[due:seen]])

    @abstractmethod
    def interval_days(self, reviews: Reviews, grade: Grades) -> Floats: ...

    def answer(self, reviews: Reviews) -> None:
        grade = grades_of(reviews.result, reviews.grade)
        days = np.rint(self.interval_days(reviews, grade)).clip(1, _LONGEST_DAYS).astype(np.int64)
        wait_us = np.where(grade == AGAIN, RETRY_AFTER_US, days * MICROSECONDS_PER_DAY)
        self.due_us[reviews.rows] = reviews.time_us + wait_us


class FsrsBeliefs(RecurrenceStudents):
    """What FSRS makes of the answers, with each learner's own weights."""

    def __init__(self, models: list[Fsrs], items: ItemColumns) -> None:
        super().__init__(models[0], items, len(models))
        self.weights, self.item_count = np.array([m.weights for m in models]).T, len(items.id)
        self._first = models[0]

    def model_of(self, rows: Rows) -> Fsrs:
        return replace(self._first, weights=self.weights[:, rows // self.item_count])


class FixedRetention(WholeDays):
    """FSRS as Anki runs it, with one learning step."""

    def __init__(self, beliefs: FsrsBeliefs, retention_by_learner: Floats) -> None:
        self.beliefs, self.retention = beliefs, retention_by_learner.repeat(beliefs.item_count)
        super().__init__(len(retention_by_learner), beliefs.item_count)

    def interval_days(self, reviews: Reviews, grade: Grades) -> Floats:
        beliefs, rows = self.beliefs, reviews.rows
        beliefs.learn(reviews)
        return beliefs.model_of(rows).days_until(beliefs.state[:, rows], self.retention[rows])


class Sm2(WholeDays):
    """Wozniak's SM-2, with hard, good and easy as its qualities 3, 4 and 5."""

    def __init__(self, learner_count: int, item_count: int) -> None:
        super().__init__(learner_count, item_count)
        self.ease, self.days = np.full(len(self.due_us), 2.5), np.zeros(len(self.due_us))

    def interval_days(self, reviews: Reviews, grade: Grades) -> Floats:
        rows, missed, shortfall = reviews.rows, grade == AGAIN, 4.0 - grade
        change = np.where(missed, 0, 0.1 - shortfall * (0.08 + 0.02 * shortfall))
        self.ease[rows] = np.maximum(self.ease[rows] + change, 1.3)
        last = self.days[rows]
        self.days[rows] = np.select(
            [missed, last == 0, last == 1], [0, 1, 6], last * self.ease[rows]
        )
        return self.days.take(rows)


class Leitner(WholeDays):
    """A pass moves a card up a box, which doubles its wait. A miss sends it back to the first."""

    def __init__(self, learner_count: int, item_count: int) -> None:
        super().__init__(learner_count, item_count)
        self.days = np.zeros(len(self.due_us))

    def interval_days(self, reviews: Reviews, grade: Grades) -> Floats:
        rows = reviews.rows
        self.days[rows] = np.where(grade == AGAIN, 0, np.maximum(2 * self.days[rows], 1))
        return self.days.take(rows)


class AtRandom(WholeDays):
    """Every item has the same chance of coming up each day."""

    MEAN_DAYS = 20

    def __init__(self, learner_count: int, item_count: int) -> None:
        super().__init__(learner_count, item_count)
        self.chance = np.random.default_rng(0)

    def interval_days(self, reviews: Reviews, grade: Grades) -> Floats:
        return self.chance.geometric(1 / self.MEAN_DAYS, len(grade)).astype(float)


class Exploring(Leitner):
    """Gaps that vary widely, so that a policy fitted to them can see how recall falls."""

    def __init__(self, learner_count: int, item_count: int) -> None:
        super().__init__(learner_count, item_count)
        self.chance = np.random.default_rng(0)

    def interval_days(self, reviews: Reviews, grade: Grades) -> Floats:
        return super().interval_days(reviews, grade) * self.chance.lognormal(0.7, 0.9, len(grade))
