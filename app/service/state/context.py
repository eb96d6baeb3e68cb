"""One learner at one moment, which every question starts from."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple, cast
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from app.schedule.course.asking import Asking
from app.schedule.course.questions import QuestionBank
from app.schedule.course.skills import with_skills
from app.schedule.course.study import Study, to_study
from app.schedule.course.syllabus import Syllabus
from app.schedule.memories.memory_table import ItemColumns, MemoryTable
from app.schedule.memories.review_stats import NEVER_US
from app.schedule.queue.budgets import DailyBudgets
from app.service.core import Service
from app.service.state.catalog import MOST_COURSE_ITEMS
from app.service.state.days import DayBoundary
from app.service.state.learner import LoadedLearner, Pending
from app.service.state.loader import QUICK_SIZE
from app.service.state.syllabuses import Enrolment, NotQuickError
from app.service.tokens import own_tags

QUICK_PAGE = 500
"""So few entries that other users' requests may wait while they are written out."""


class Context(NamedTuple):
    service: Service
    learner: LoadedLearner
    at_us: int
    quick: bool = False
    by_token: bool = False

    @classmethod
    def now(cls, service: Service, learner: LoadedLearner) -> "Context":
        return cls(service, learner, learner.present_us())

    @property
    def clock(self) -> DayBoundary:
        return DayBoundary.of(self.learner.profile)

    def own_tags(self) -> set[str]:
        """All that their token may know of: their courses, what those require, and their skills."""
        syllabus = self.syllabus()
        skills = syllabus.units.name[syllabus.units.id < 0]
        return own_tags(self.learner.profile).union(syllabus.taken_in, skills)

    def labels(self, items: ItemColumns) -> NDArray[Any]:
        """As the caller may see them."""
        if not self.by_token or not items.label.any():
            return items.label
        return np.where(items.having(self.own_tags()), items.label, cast(Any, None))

    def at(self, at_us: int) -> "Context":
        """From the events at or before that time."""
        if not self.learner.is_after(at_us):
            return self._replace(at_us=at_us)
        pending = self.history(at_us)
        [then] = pending.take(pending.columns.events.time_us <= at_us).applied([0])
        return self._replace(learner=then, at_us=at_us)

    def history(self, from_us: int) -> Pending:
        self.require_time()
        return self.service.learners.history(self.learner, from_us)

    def require_time(self, is_slow: bool = True) -> None:
        if is_slow and self.quick:
            raise NotQuickError

    def course(self, tags: Collection[str]) -> ItemColumns:
        most = QUICK_SIZE if self.quick else MOST_COURSE_ITEMS
        if (items := self.service.shared.catalog.course(tags, most)) is None:
            raise NotQuickError
        return items

    def units(self, tags: Sequence[str]) -> ItemColumns:
        return self.service.shared.syllabuses.units(self.learner.configuration, tags, self.quick)

    def bank(self) -> QuestionBank:
        return self.service.shared.syllabuses.bank(self.learner.configuration, self.quick)

    def syllabus(self, tags: Sequence[str] = ()) -> Syllabus:
        """What they are enrolled in. With tags, only what has one of them is wanted."""
        profile, syllabuses = self.learner.profile, self.service.shared.syllabuses
        enrolled, left = profile.get("enrolled_tags", ()), profile.get("left_tags", ())
        enrolment = Enrolment(tuple(enrolled), tuple(left), tuple(tags))
        return syllabuses.syllabus(self.learner.configuration, enrolment, self.quick)

    def with_skills(self) -> MemoryTable:
        """What can fall due: their cards, and their skills in place of those skills' questions."""
        return with_skills(self.learner.table, self.bank().skills, NEVER_US)

    def to_study(self, tags: Sequence[str] = ()) -> Study:
        day_start_us = self.clock.bounds_us(self.at_us, 1)[0]
        study = to_study(self.learner.table, self.syllabus(tags), day_start_us, self.at_us)
        self.require_time(len(study.table) > QUICK_SIZE)
        return study

    def asking(self, tags: Sequence[str] = (), at_random: bool = False) -> Asking:
        seed, table = crc32(self.learner.user.name.encode()), self.learner.table
        return Asking(self.bank(), self.syllabus(tags), table, tags, seed, at_random)

    def deadlines_ahead(self) -> tuple[str | None, ...]:
        table = self.learner.table
        return table.policies.deadlines_ahead(table.learners[0], self.at_us)

    def budgets(self, table: MemoryTable, days: int) -> DailyBudgets:
        bounds_us = self.clock.bounds_us(self.at_us, days)
        return DailyBudgets.of(table, self.learner.pace, self.at_us, bounds_us)
