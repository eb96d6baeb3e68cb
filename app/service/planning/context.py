"""One learner at one moment, which every planning question starts from."""

from collections.abc import Callable, Collection, Hashable, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from app.errors import RecallError
from app.schedule.memories.memory_table import ItemColumns, MemoryTable
from app.schedule.queue.budgets import DailyBudgets
from app.schedule.queue.new_items import next_new_items
from app.schedule.queue.queue import Selection
from app.service.ingest.state import QUICK_REPLAY_EVENTS
from app.service.planning.courses import still_studied
from app.service.planning.days import DayBoundary
from app.service.planning.load import QUICK_ROWS, LoadedLearner, Loader, View, read_learner
from app.service.snapshot import present_us
from app.service.tokens import own_tags
from app.store.planning import Revision

MOST_COURSE_ITEMS = 100_000


class NotQuickError(Exception):
    """Other users' requests would be kept waiting."""


class Context(NamedTuple):
    loader: Loader
    learner: LoadedLearner
    revision: Revision
    at_us: int
    quick: bool = False
    by_token: bool = False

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
        user, service = self.learner.user, self.loader.service
        if user.last_event_us is None or at_us >= user.last_event_us:
            return self._replace(at_us=at_us)
        self.require_time(user.event_count > QUICK_REPLAY_EVENTS)
        with service.database.snapshot(by_index=True) as connection:
            then = read_learner(service, connection, user.name, self.revision, at_us)
        return self._replace(learner=then, at_us=at_us)

    def require_time(self, is_slow: bool = True) -> None:
        if is_slow and self.quick:
            raise NotQuickError

    def course(self, tag_sets: Sequence[Collection[str]], limit: int) -> ItemColumns:
        if (items := self.loader.course(tag_sets, limit, self.revision, self.quick)) is None:
            raise NotQuickError
        return items

    def view(self, name: str, key: Hashable, make: Callable[[], View]) -> View:
        key = key, self.revision.catalog, self.revision.newest_tagged_item
        return self.loader.view(self.learner, name, key, make)

    def with_items(self, items: ItemColumns) -> MemoryTable:
        """The learner's memories, then these items that they have none of."""
        table = self.learner.table
        unseen = MemoryTable.unseen(table.model, table.policies, table.learners, items)
        return table.joined(unseen) if len(unseen) else table

    def to_study(self, tags: Sequence[str], days: int) -> tuple[MemoryTable, Selection]:
        """Their memories and enough new items for some days, of which any with these tags count."""

        def make() -> tuple[MemoryTable, Selection]:
            table, enrolled = self.learner.table, self.enrolled_tags
            if enrolled:
                course = self.course([enrolled, tags] if tags else [enrolled], MOST_COURSE_ITEMS)
                rows = next_new_items(table, course, days, self.at_us)
                self.require_time(len(rows) > QUICK_ROWS)
                table = self.with_items(course.take(rows))
            wanted = table.items.having(tags) if tags else np.ones(len(table), bool)
            wanted &= still_studied(table.items, self.learner.profile)
            is_enrolled = np.zeros(len(table), bool)  # it bears only on what is unseen
            unseen = (~table.stats["seen"]).nonzero()[0]
            is_enrolled[unseen] = table.items.take(unseen).having(enrolled)
            return table, Selection(wanted, is_enrolled)

        return self.view("to study", (*tags, days, self.deadlines_ahead()), make)

    def deadlines_ahead(self) -> tuple[str | None, ...]:
        table = self.learner.table
        return table.policies.deadlines_ahead(table.learners[0], self.at_us)

    def budgets(self, table: MemoryTable, days: int) -> DailyBudgets:
        bounds_us = self.clock.bounds_us(self.at_us, days)
        return DailyBudgets.of(table, self.learner.pace, self.at_us, bounds_us)


class PlanningRequest(NamedTuple):
    answer: Callable[[Context, Any], Any]
    query: Any  # which names the user
    at_us: int | None
    by_token: bool


def answer_requests(loader: Loader, requests: Sequence[PlanningRequest], quick: bool) -> list[Any]:
    """Each one's answer or refusal. With `quick`, None for each that would take long."""
    learners = loader.learners({request.query.user for request in requests}, quick)

    def answer(request: PlanningRequest) -> Any:
        if request.query.user not in learners:
            return None
        learner, revision = learners[request.query.user]
        context = Context(
            loader, learner, revision, present_us(learner.user), quick, request.by_token
        )
        try:
            context.require_time(len(learner.table) > QUICK_ROWS)
            context = context if request.at_us is None else context.at(request.at_us)
            return request.answer(context, request.query)
        except NotQuickError:
            return None
        except RecallError as refusal:
            return refusal

    return [answer(request) for request in requests]
