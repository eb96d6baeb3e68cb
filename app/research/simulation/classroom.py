"""Students and a teacher, brought together one sitting at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from app.model.kernels.compiled import Floats
from app.model.log import AGAIN, EASY, GOOD, HARD, MICROSECONDS_PER_DAY, Kind, Log
from app.research.models.recurrence import grades_of
from app.research.simulation.measure import Prices
from app.research.simulation.reviews import Reviews, Times, made_up_items
from app.research.simulation.students import Enrol
from app.research.simulation.teachers import Teacher
from app.schedule.due import RETRY_AFTER_US
from app.schedule.memory_table import ItemColumns
from app.schedule.rules import Rows

QUIZ_TYPE = "recall"
_TRIES_IN_A_SITTING = 3
_DAYS_BETWEEN_MEASURES = 5
_GOLDEN_RATIO = (5**0.5 - 1) / 2


class Profile(NamedTuple):
    """A kind of learner, defined in a way that suits every student model."""

    name: str
    pace: float = 1.0  # how fast time passes for their memories
    skipped_share: float = 0.0  # of days, at random
    holiday_days: int = 0  # in the middle of the horizon


PROFILES = (
    Profile("typical"),
    Profile("slow", pace=1.5),
    Profile("fast", pace=1 / 1.5),
    Profile("skips days", skipped_share=0.3, holiday_days=21),
)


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
        counts = np.bincount(grades_of(events.result, events.grade), minlength=EASY + 1)[HARD:]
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
        drawn: Floats = (self.table[self.place[rows], nth].T + laps * _GOLDEN_RATIO) % 1
        return drawn


class Classroom:
    """Row `learner * item_count + item` is one memory, for the students and the teacher alike."""

    def __init__(
        self,
        course: Course,
        enrol: Enrol,
        item_count: int,
        profiles: Sequence[Profile],
        seeds: Sequence[int],
    ) -> None:
        self.course, self.profiles, self.item_count = course, profiles, item_count
        self.students = enrol(course.items(item_count), len(profiles))
        self.seeds, self.luck = seeds, Luck(seeds, item_count)
        self.pace = np.repeat([profile.pace for profile in profiles], item_count)
        self.seen = np.zeros(len(self.pace), bool)
        self.seconds = np.zeros(len(profiles))
        self.history: list[Reviews] | None = None

    def live(self, teacher: Teacher, days: int, new_per_day: float) -> Floats:
        """Each day present, study what is due and the next new items. Returns mean knowledge."""
        present, known, released = self._attendance(days), np.zeros(len(self.profiles)), 0
        release_day = np.tile(np.arange(self.item_count) // new_per_day, len(self.profiles))
        for day in range(days):
            at_us = day * MICROSECONDS_PER_DAY
            due = teacher.due_us <= at_us + MICROSECONDS_PER_DAY // 2
            due |= ~self.seen & (release_day <= day)
            self.sit(teacher, np.flatnonzero(due & present[day].repeat(self.item_count)), at_us)
            if day % _DAYS_BETWEEN_MEASURES == 0:
                # At hours that cover the day evenly, from the end of the sitting on.
                share = 0.02 + 0.98 * ((day / _DAYS_BETWEEN_MEASURES + 0.5) * _GOLDEN_RATIO % 1)
                known += self.known(at_us + int(share * MICROSECONDS_PER_DAY))
                released += int(np.sum(release_day[: self.item_count] <= day))
        return known / released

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
        self.seconds += self._by_learner(
            rows, np.where(first, course.prices.first_sight_seconds, seconds)
        )
        self.seen[rows] = True
        result = np.where(studied, np.nan, passed)
        return Reviews(rows, np.full(len(rows), time_us), result, grade, QUIZ_TYPE)

    def _attendance(self, days: int) -> NDArray[np.bool_]:
        _, _, skipped_share, holiday_days = map(np.array, zip(*self.profiles, strict=True))
        since_holiday = np.arange(days)[:, None] - days // 2
        on_holiday = (since_holiday >= 0) & (since_holiday < holiday_days)
        draws = np.transpose([np.random.default_rng([seed, 1]).random(days) for seed in self.seeds])
        present: NDArray[np.bool_] = draws >= skipped_share
        present[0] = True
        return present & ~on_holiday

    def _felt_us(self, rows: Rows, time_us: int) -> Times:
        return np.array(self.pace[rows] * time_us, np.int64)

    def _by_learner(self, rows: Rows, values: Floats) -> Floats:
        return np.bincount(rows // self.item_count, values, len(self.profiles)).astype(float)
