"""Students and a teacher, brought together one sitting at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from app.model.kernels.compiled import Floats
from app.model.log import AGAIN, EASY, GOOD, HARD, MICROSECONDS_PER_DAY, Kind, Log
from app.research.models.recurrence import grades_of
from app.research.simulation.measure import Prices
from app.research.simulation.reviews import Reviews, Times, made_up_items
from app.research.simulation.students import Enrol
from app.research.simulation.teachers import Teacher
from app.schedule.memories.memory_table import ItemColumns
from app.schedule.memories.review_stats import RETRY_AFTER_US
from app.schedule.policies.rules import Rows

QUIZ_TYPE = "recall"
_TRIES_IN_A_SITTING = 3
SKIPPED_SHARE = 0.15  # of days
_GOLDEN_RATIO = (5**0.5 - 1) / 2
# How fast time passes for a learner's memories: a kind of learner that suits every student model.
PACES = (1 / 1.5, 1.0, 1.5)


@dataclass(frozen=True)
class Course:
    """What is taken from the log, whatever the student model."""

    log: Log
    prices: Prices
    study_share: float  # of first sights
    pass_grade_shares: Floats  # hard, good and easy

    @classmethod
    def of(cls, log: Log) -> Self:
        events = log.events
        first = np.unique(log.memories.of_event, return_index=True)[1]
        grades = grades_of(events.result, events.grade)[events.tested()]
        counts = np.bincount(grades, minlength=EASY + 1)[HARD:]
        counts[GOOD - HARD] += 1
        study_share = float(np.mean(events.kind[first] == Kind.STUDY))
        return cls(log, Prices.of(log), study_share, counts / counts.sum())

    def items(self, item_count: int) -> ItemColumns:
        """Items of the log, spread evenly over it; if it has too few, new ones make up the rest."""
        catalog, used = self.log.catalog, np.unique(self.log.events.item)
        chosen = np.random.default_rng(0).permutation(used)[:item_count]
        extra = item_count - len(chosen)
        ids = np.concatenate([catalog.ids[chosen], catalog.ids.max() + 1 + np.arange(extra)])
        return made_up_items(ids.tolist(), (catalog.tags[position] for position in chosen))


class Luck:
    """Random numbers for each answer, from the seed, the item and how often it has been asked.

    Learners with one seed have the same luck under every policy, which sharpens comparisons.
    """

    _KEPT = 64

    def __init__(self, seeds: Sequence[int], item_count: int) -> None:
        distinct, table_of_learner = np.unique(seeds, return_inverse=True)
        shape = item_count, self._KEPT, 3
        self.table = np.concatenate([np.random.default_rng(s).random(shape) for s in distinct])
        self.place = (table_of_learner[:, None] * item_count + np.arange(item_count)).ravel()
        self.asked = np.zeros(len(self.place), np.int64)

    def draw(self, rows: Rows) -> Floats:
        """Three for each row."""
        laps, nth = np.divmod(self.asked[rows], self._KEPT)
        self.asked[rows] += 1
        return np.asarray((self.table[self.place[rows], nth].T + laps * _GOLDEN_RATIO) % 1)


class Classroom:
    """Row `learner * item_count + item` is one memory, for the students and the teacher alike."""

    def __init__(
        self,
        course: Course,
        enrol: Enrol,
        item_count: int,
        paces: Sequence[float],
        seeds: Sequence[int],
    ) -> None:
        self.course, self.paces, self.item_count = course, paces, item_count
        self.students = enrol(course.items(item_count), len(paces))
        self.seeds, self.luck = seeds, Luck(seeds, item_count)
        self.pace = np.repeat(paces, item_count)
        self.seen = np.zeros(len(self.pace), bool)
        self.seconds = np.zeros(len(paces))
        self.history: list[Reviews] | None = None

    def clear_due(self, teacher: Teacher, days: int, new_per_day: int) -> None:
        """Every day, study all that is due and the next new items."""
        release_day = np.tile(np.arange(self.item_count) // new_per_day, len(self.paces))
        for day in range(days):
            at_us = day * MICROSECONDS_PER_DAY
            due = teacher.due_us <= at_us + MICROSECONDS_PER_DAY // 2
            self.sit(teacher, np.flatnonzero(due | (release_day == day)), at_us)

    def follow_queue(self, teacher: Teacher, days: int, daily_seconds: float) -> Floats:
        """By learner and day, the items known half a day after the sitting.

        What a sitting runs over or under is settled in the next, so all policies get equal time.
        """
        luck = [np.random.default_rng([seed, 1]).random(days) for seed in self.seeds]
        present, known = np.array(luck) >= SKIPPED_SHARE, np.zeros((len(self.paces), days))
        allowed = np.zeros(len(self.paces))
        for day in range(days):
            at_us = day * MICROSECONDS_PER_DAY
            allowed = np.minimum(allowed, self.seconds + daily_seconds)
            allowed += daily_seconds * present[:, day]
            queues = [teacher.queue(n, at_us) for n in np.flatnonzero(present[:, day]).tolist()]
            if queues:
                rows = self._as_far_as(np.concatenate(queues), allowed - self.seconds, at_us)
                self.sit(teacher, np.sort(rows), at_us)
            known[:, day] = self.known(at_us + MICROSECONDS_PER_DAY // 2)
        return known

    def _as_far_as(self, rows: Rows, seconds: Floats, at_us: int) -> Rows:
        """The head of each learner's queue that should fill their time."""
        prices, learner = self.course.prices, rows // self.item_count
        recall = self.students.recall(rows, self._felt_us(rows, at_us))
        expected = np.where(
            self.seen[rows], prices.review.expected_seconds(recall), prices.first_sight_seconds
        )
        before = expected.cumsum() - expected
        return rows.compress(before - before[learner.searchsorted(learner)] < seconds[learner])

    def known(self, at_us: int) -> Floats:
        """How many items each learner would recall. One not yet met counts for nothing."""
        rows = np.flatnonzero(self.seen)
        return self._by_learner(rows, self.students.recall(rows, self._felt_us(rows, at_us)))

    def sit(self, teacher: Teacher, rows: Rows, at_us: int) -> None:
        """Answer these rows, in ascending order, and those that the teacher then brings back."""
        for time_us in range(at_us, at_us + _TRIES_IN_A_SITTING * RETRY_AFTER_US, RETRY_AFTER_US):
            if not len(rows):
                return
            reviews = self._answers(rows, time_us)
            self.students.learn(reviews._replace(time_us=self._felt_us(rows, time_us)))
            teacher.answer(reviews)
            if self.history is not None:
                self.history.append(reviews)
            rows = rows[teacher.due_us[rows] <= time_us + RETRY_AFTER_US]

    def _answers(self, rows: Rows, time_us: int) -> Reviews:
        course, first = self.course, ~self.seen[rows]
        for_result, for_study, for_grade = self.luck.draw(rows)
        passed = for_result < self.students.recall(rows, self._felt_us(rows, time_us))
        studied = first & (for_study < course.study_share)
        pass_grade = HARD + np.cumsum(course.pass_grade_shares)[:-1].searchsorted(for_grade)
        grade = np.where(studied, 0, np.where(passed, pass_grade, AGAIN)).astype(np.int8)
        seconds = np.where(passed, *course.prices.review)
        seconds = np.where(first, course.prices.first_sight_seconds, seconds)
        self.seconds += self._by_learner(rows, seconds)
        self.seen[rows] = True
        result = np.where(studied, np.nan, passed)
        return Reviews(rows, np.full(len(rows), time_us), result, grade, QUIZ_TYPE)

    def _felt_us(self, rows: Rows, time_us: int) -> Times:
        return np.array(self.pace[rows] * time_us, np.int64)

    def _by_learner(self, rows: Rows, values: Floats) -> Floats:
        return np.bincount(rows // self.item_count, values, len(self.paces)).astype(float)
