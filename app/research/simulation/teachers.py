"""Our policy and those that it is compared with. Each sees only the answers, and retries a miss."""

from abc import ABC, abstractmethod
from dataclasses import replace

import numpy as np

from app.events.event import STUDY
from app.model.kernels.compiled import Floats
from app.model.log import AGAIN, MICROSECONDS_PER_DAY
from app.research.models.fsrs import Fsrs
from app.research.models.recurrence import Grades, grades_of
from app.research.simulation.reviews import Reviews, SimulatedState, made_up_items
from app.research.simulation.students import RecurrenceStudents
from app.schedule.course.study import Study
from app.schedule.memories.memory_table import MemoryTable
from app.schedule.memories.review_stats import NEVER_US, RETRY_AFTER_US
from app.schedule.policies.policy import Policy
from app.schedule.policies.rules import Rows
from app.schedule.queue.budgets import DailyBudgets
from app.schedule.queue.pace import ANSWER, Pace
from app.schedule.queue.queue import allocate_days

_LONGEST_DAYS = 36_500


class ServiceQueue(SimulatedState):
    """The service's own due times and queue, asked with `ahead`."""

    def __init__(self, table: MemoryTable) -> None:
        super().__init__(table)
        self.paces = [Pace() for _ in table.learners]

    def answer(self, reviews: Reviews) -> None:
        super().answer(reviews)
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
    """A policy that gives each pass an interval, which is rounded to days."""

    def __init__(self, learner_count: int, item_count: int) -> None:
        self.item_count, self.due_us = item_count, np.full(learner_count * item_count, NEVER_US)
        self.days = np.zeros(len(self.due_us))  # the last interval, for those that build on it
        self.chance = np.random.default_rng(0)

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


Teacher = ServiceQueue | WholeDays


class FixedRetention(WholeDays):
    """FSRS as Anki runs it, with one learning step, and each learner's own weights and target."""

    def __init__(self, models: list[Fsrs], retentions: Floats, item_count: int) -> None:
        super().__init__(len(models), item_count)
        self.weights, self.retentions = np.array([m.weights for m in models]).T, retentions
        self.beliefs = RecurrenceStudents(models[0], made_up_items(range(item_count)), len(models))

    def interval_days(self, reviews: Reviews, grade: Grades) -> Floats:
        beliefs, learner = self.beliefs, reviews.rows // self.item_count
        beliefs.model = model = Fsrs(self.weights[:, learner], beliefs.model.first_recall)
        beliefs.learn(reviews)
        return model.days_until(beliefs.state[:, reviews.rows], self.retentions[learner])


class Sm2(WholeDays):
    """Wozniak's SM-2, with hard, good and easy as its qualities 3, 4 and 5."""

    def __init__(self, learner_count: int, item_count: int) -> None:
        super().__init__(learner_count, item_count)
        self.ease = np.full(len(self.due_us), 2.5)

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

    def interval_days(self, reviews: Reviews, grade: Grades) -> Floats:
        rows = reviews.rows
        self.days[rows] = np.where(grade == AGAIN, 0, np.maximum(2 * self.days[rows], 1))
        return self.days.take(rows)


class AtRandom(WholeDays):
    """Every item has the same chance of coming up each day."""

    MEAN_DAYS = 20

    def interval_days(self, reviews: Reviews, grade: Grades) -> Floats:
        return self.chance.geometric(1 / self.MEAN_DAYS, len(grade)).astype(float)


class Exploring(Leitner):
    """Gaps that vary widely, so that a policy fitted to them can see how recall falls."""

    def interval_days(self, reviews: Reviews, grade: Grades) -> Floats:
        return super().interval_days(reviews, grade) * self.chance.lognormal(0.7, 0.9, len(grade))
