"""One learner at one moment, which every question starts from."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from app.schedule.memories.memory_table import ItemColumns, MemoryTable
from app.schedule.queue.budgets import DailyBudgets
from app.schedule.queue.new_items import next_new_items
from app.schedule.queue.queue import Selection
from app.service.core import Service
from app.service.planning.courses import still_studied
from app.service.planning.days import DayBoundary
from app.service.state.catalog import MOST_COURSE_ITEMS
from app.service.state.learner import LoadedLearner, Pending
from app.service.state.loader import QUICK_SIZE
from app.service.tokens import own_tags

QUICK_PAGE = 500
"""So few entries that other users' requests may wait while they are written out."""


class NotQuickError(Exception):
    """Other users' requests would be kept waiting."""


class Context(NamedTuple):
    service: Service
    learner: LoadedLearner
    at_us: int
    quick: bool = False
    by_token: bool = False

    @classmethod
    def now(cls, service: Service, learner: LoadedLearner, *flags: bool) -> "Context":
        return cls(service, learner, learner.present_us(), *flags)

    @property
    def clock(self) -> DayBoundary:
        return DayBoundary.of(self.learner.profile)

    @property
    def enrolled_tags(self) -> list[str]:
        return list(self.learner.profile.get("enrolled_tags", ()))

    def labels(self, items: ItemColumns) -> NDArray[Any]:
        """As the caller may see them."""
        if not self.by_token or not items.label.any():
            return items.label
        return np.where(items.having(own_tags(self.learner.profile)), items.label, cast(Any, None))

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

    def course(self, *tag_sets: Collection[str]) -> ItemColumns:
        most = QUICK_SIZE if self.quick else MOST_COURSE_ITEMS
        if (items := self.service.shared.catalog.course(tag_sets, most)) is None:
            raise NotQuickError
        return items

    def with_items(self, items: ItemColumns) -> MemoryTable:
        """The learner's memories, then these items that they have none of."""
        table = self.learner.table
        unseen = MemoryTable.unseen(table.model, table.policies, table.learners, items)
        return table.joined(unseen) if len(unseen) else table

    def to_study(self, tags: Sequence[str], days: int) -> tuple[MemoryTable, Selection]:
        """Their memories and enough new items for some days, of which any with these tags count."""
        table, enrolled = self.learner.table, self.enrolled_tags
        if enrolled:
            course = self.course(enrolled, tags) if tags else self.course(enrolled)
            rows = next_new_items(table, course, days, self.at_us)
            self.require_time(len(rows) > QUICK_SIZE)
            table = self.with_items(course.take(rows))
        wanted = table.items.having(tags) if tags else np.ones(len(table), bool)
        wanted &= still_studied(table.items, self.learner.profile)
        is_enrolled = np.zeros(len(table), bool)  # it bears only on what is unseen
        unseen = (~table.stats["seen"]).nonzero()[0]
        is_enrolled[unseen] = table.items.take(unseen).having(enrolled)
        return table, Selection(wanted, is_enrolled)

    def deadlines_ahead(self) -> tuple[str | None, ...]:
        table = self.learner.table
        return table.policies.deadlines_ahead(table.learners[0], self.at_us)

    def budgets(self, table: MemoryTable, days: int) -> DailyBudgets:
        bounds_us = self.clock.bounds_us(self.at_us, days)
        return DailyBudgets.of(table, self.learner.pace, self.at_us, bounds_us)
