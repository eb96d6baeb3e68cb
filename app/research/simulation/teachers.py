"""The policies that ours is compared with. Each sees only the answers, and retries a miss."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Protocol

import numpy as np

from app.model.kernels.compiled import Floats
from app.model.log import AGAIN, MICROSECONDS_PER_DAY
from app.research.models.fsrs import Fsrs
from app.research.models.recurrence import Grades, grades_of
from app.research.simulation.reviews import Reviews, Times
from app.research.simulation.students import RecurrenceStudents
from app.schedule.due import RETRY_AFTER_US
from app.schedule.memory_table import ItemColumns
from app.schedule.review_stats import NEVER_US
from app.schedule.rules import Rows

_LONGEST_DAYS = 36_500


class Teacher(Protocol):
    """The service's own `SimulatedState` is one."""

    @property
    def due_us(self) -> Times: ...

    def answer(self, reviews: Reviews) -> None: ...


class WholeDays(ABC):
    def __init__(self, count: int) -> None:
        self.due_us = np.full(count, NEVER_US)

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
        super().__init__(len(self.retention))

    def interval_days(self, reviews: Reviews, grade: Grades) -> Floats:
        beliefs, rows = self.beliefs, reviews.rows
        beliefs.learn(reviews)
        return beliefs.model_of(rows).days_until(beliefs.state[:, rows], self.retention[rows])


class Sm2(WholeDays):
    """Wozniak's SM-2, with hard, good and easy as its qualities 3, 4 and 5."""

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self.ease, self.days = np.full(count, 2.5), np.zeros(count)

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

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self.days = np.zeros(count)

    def interval_days(self, reviews: Reviews, grade: Grades) -> Floats:
        rows = reviews.rows
        self.days[rows] = np.where(grade == AGAIN, 0, np.maximum(2 * self.days[rows], 1))
        return self.days.take(rows)


class AtRandom(WholeDays):
    """Every item has the same chance of coming up each day."""

    MEAN_DAYS = 20

    def __init__(self, count: int, chance: np.random.Generator) -> None:
        super().__init__(count)
        self.chance = chance

    def interval_days(self, reviews: Reviews, grade: Grades) -> Floats:
        return self.chance.geometric(1 / self.MEAN_DAYS, len(grade)).astype(float)


class Exploring(Leitner):
    """Gaps that vary widely, so that a policy fitted to them can see how recall falls."""

    def __init__(self, count: int, chance: np.random.Generator) -> None:
        super().__init__(count)
        self.chance = chance

    def interval_days(self, reviews: Reviews, grade: Grades) -> Floats:
        return super().interval_days(reviews, grade) * self.chance.lognormal(0.7, 0.9, len(grade))
