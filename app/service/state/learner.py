"""A learner's state after some of their events, and the step to the next."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise, starmap
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.events.times import now_us
from app.model.log import Kind, spans
from app.schedule.memories.apply import TableEvents, apply_events, reaches_redraw
from app.schedule.memories.memory_table import ItemColumns, MemoryTable
from app.schedule.memories.review_stats import joined_stats
from app.schedule.policies.policy import Overrides, Policy, merged_policy
from app.schedule.policies.rules import Learner, Rows
from app.schedule.queue.pace import ANSWER, Pace
from app.service.configuration import Configuration
from app.service.state.columns import Columns
from app.service.state.courses import assigned_settings, enrolled_by, set_by_app
from app.service.state.days import DayBoundary
from app.store.catalog.items import Item
from app.store.users.accounts import User
from app.store.users.assignments import Assignment

NO_USER = -1
"""The generation of a name that no user has."""

_NO_ITEMS = ItemColumns.of([])


class LoadedLearner(NamedTuple):
    """Threads share it, so nothing in it is ever changed."""

    user: User
    profile: dict[str, Any]  # the user's, with what their assignments enrol them in
    arms: Mapping[str, str]  # by experiment
    assignments: Sequence[Assignment]
    configuration: Configuration
    catalog_revision: int
    table: MemoryTable  # of the items that they have events on, by id
    pace: Pace
    event_count: int = 0  # it holds the events that arrived up to this one
    saved_count: int = 0  # and their snapshot, up to this one

    @classmethod
    def blank(
        cls,
        user: User,
        arms: Mapping[str, str],
        assignments: Sequence[Assignment],
        configuration: Configuration,
        revision: int,
    ) -> "LoadedLearner":
        """Before any event. The user's own settings lie over those of their arms."""
        of_arms: dict[str, Any] = {}
        for name, arm in arms.items():
            of_arms |= configuration.experiments[name].arms[arm]["policy"] or {}
        assigned = assigned_settings(assignments, merged_policy(of_arms, set_by_app(user)))
        settings = merged_policy(of_arms, user.policy) if of_arms else user.policy
        own = Learner(settings=settings, days=DayBoundary.of(user.profile), assigned=assigned)
        table = MemoryTable.unseen(configuration.model, configuration.policies, [own], _NO_ITEMS)
        profile = enrolled_by(assignments, user.profile, assigned)
        return cls(user, profile, arms, assignments, configuration, revision, table, Pace())

    @property
    def exists(self) -> bool:
        return self.user.generation != NO_USER

    @property
    def assigned(self) -> Mapping[str, Overrides]:
        return self.table.learners[0].assigned

    @property
    def state(self) -> bytes | None:
        return self.table.learners[0].state

    @property
    def last_event_us(self) -> int | None:
        return self.table.learners[0].last_event_us

    def policy(self, tag: str | None = None) -> Policy:
        return self.table.policies.policy(self.table.learners[0], tag)

    def is_after(self, time_us: int) -> bool:
        """Whether it holds an event from later than that."""
        return self.last_event_us is not None and self.last_event_us > time_us

    def present_us(self) -> int:
        """Now, or their last event if the server that took it has a clock that is ahead."""
        return max(now_us(), self.last_event_us or 0)


class Pending(NamedTuple):
    """Learners on one configuration, with events that follow on from their state."""

    learners: Sequence[LoadedLearner]
    columns: Columns  # whose `learner` is a position among those
    quiz_types: list[str]
    items: Mapping[int, Item]

    def take(self, rows: NDArray[np.bool_] | slice) -> "Pending":
        return self._replace(columns=self.columns.take(rows))

    def spans(self) -> list[slice]:
        """Each learner's events."""
        return spans(self.columns.events.learner, len(self.learners))

    def applied(self, event_counts: Sequence[int]) -> list[LoadedLearner]:
        """The learners afterwards, who then hold their events up to these."""
        events, tables = self.columns.events, [learner.table for learner in self.learners]
        paces = [learner.pace for learner in self.learners]
        if len(events.item):
            tables, paces = self._tables_after(), self._paces_after()
        return [
            learner._replace(table=table, pace=pace, event_count=count)
            for learner, table, pace, count in zip(
                self.learners, tables, paces, event_counts, strict=True
            )
        ]

    def _tables_after(self) -> list[MemoryTable]:
        """One call of the model serves all, on just the rows that can change."""
        events, due_us, received_us, *_ = self.columns
        touched = events.learner.astype(np.int64) << 32 | events.item  # which sorts by both
        pairs = np.unique(touched)
        places, tables, chosen, done = np.empty(len(pairs), np.int32), [], [], 0
        by_learner = self.learners, self.spans(), spans(pairs >> 32, len(self.learners))
        for learner, own, own_pairs in zip(*by_learner, strict=True):
            table, rows = with_rows(learner.table, pairs[own_pairs] & 0xFFFFFFFF, self.items)
            if len(rows) and reaches_redraw(table.learners[0], own.stop - own.start):
                places[own_pairs], rows = done + rows, np.arange(len(table))
            else:
                places[own_pairs] = np.arange(done, done + len(rows))
            tables.append(table)
            chosen.append(rows)
            done += len(rows)

        unfitted_us = received_us * (received_us > self.learners[0].configuration.received_until_us)
        events = events._replace(item=places[pairs.searchsorted(touched)], kind=self._kinds())
        new = TableEvents(events, self.quiz_types, due_us, unfitted_us)
        after = apply_events(joined_table(tables, chosen), new)
        parts = starmap(slice, pairwise(accumulate(map(len, chosen), initial=0)))
        return [
            _changed(table, rows, learner, after, part) if len(rows) else table
            for table, rows, learner, part in zip(
                tables, chosen, after.learners, parts, strict=True
            )
        ]

    def _kinds(self) -> NDArray[Any]:
        """Until its date, an assigned item can be neither suspended nor put off."""
        events, kinds = self.columns.events, self.columns.events.kind.copy()
        for row in np.flatnonzero((kinds == Kind.SUSPEND) | (kinds == Kind.RESCHEDULE)).tolist():
            assigned = self.learners[events.learner[row]].assigned
            if not assigned.keys().isdisjoint(self.items[events.item[row]].tags):
                kinds[row] = Kind.RESUME
        return kinds

    def _paces_after(self) -> list[Pace]:
        events = self.columns.events
        rows = np.flatnonzero(events.kind <= Kind.STUDY)
        answers = np.zeros(len(rows), ANSWER)
        if skills := self.learners[0].configuration.policies.skills:
            tags = (self.items[item_id].tags for item_id in events.item[rows].tolist())
            answers["is_question"] = [not skills.isdisjoint(own) for own in tags]
        answers["item_id"], answers["probe"] = events.item[rows], self.columns.probe[rows]
        for name in ("time_us", "result", "duration_ms"):
            answers[name] = getattr(events, name)[rows]
        types = list(map(self.quiz_types.__getitem__, events.quiz[rows].tolist()))
        by_learner = spans(events.learner[rows], len(self.learners))
        return [
            learner.pace.after(answers[own], types[own])
            for learner, own in zip(self.learners, by_learner, strict=True)
        ]


def table_of(asked: Sequence[tuple[LoadedLearner, Sequence[Item]]]) -> MemoryTable:
    """Each entry is a learner of the table, with a row for each of its items, seen or not."""
    items = ItemColumns.of([item for _, own in asked for item in own])
    tables, chosen, done = [], [], 0
    for learner, own in asked:
        table, ids = learner.table, items.id[done : done + len(own)]
        done += len(own)
        if len(rows := table.items.rows_of(ids)) < len(ids):
            is_held = np.isin(ids, table.items.id[rows], kind="sort")
            any_item = items.take(np.zeros(1, np.intp))
            unseen = MemoryTable.unseen(table.model, table.policies, table.learners, any_item)
            table = table.take(rows).joined(unseen)
            rows = np.where(is_held, is_held.cumsum() - 1, len(rows))
        tables.append(table)
        chosen.append(rows)
    return _gathered(tables, chosen, items)


def joined_table(
    tables: Sequence[MemoryTable], chosen: Sequence[Rows] | None = None
) -> MemoryTable:
    """One table of these learners' rows: those chosen, or else all."""
    chosen = chosen or [np.arange(len(table)) for table in tables]
    items = [table.items.take(rows) for table, rows in zip(tables, chosen, strict=True)]
    return _gathered(tables, chosen, ItemColumns.joined(items))


def with_rows(
    table: MemoryTable, ids: NDArray[np.int64], items: Mapping[int, Item]
) -> tuple[MemoryTable, Rows]:
    """The table with a row for each of these items, and those rows."""
    if len(rows := table.items.rows_of(ids)) == len(ids):
        return table, rows
    missing = sorted({*ids.tolist()} - {*table.items.id[rows].tolist()})
    new = ItemColumns.of([items[item_id] for item_id in missing])
    is_in_order = not len(table) or table.items.id[-1] < missing[0]
    table = table.joined(MemoryTable.unseen(table.model, table.policies, table.learners, new))
    table = table if is_in_order else table.take(table.items.id.argsort(kind="stable"))
    return table, table.items.id.searchsorted(ids)


def _gathered(
    tables: Sequence[MemoryTable], chosen: Sequence[Rows], items: ItemColumns
) -> MemoryTable:
    parts = list(zip(tables, chosen, strict=True))
    return MemoryTable(
        tables[0].model,
        tables[0].policies,
        [table.learners[0] for table in tables],
        np.arange(len(parts)).repeat(list(map(len, chosen))),
        items,
        np.concatenate([table.states.take(rows, axis=0) for table, rows in parts]),
        joined_stats([table.stats.take(rows) for table, rows in parts]),
    )


def _changed(
    table: MemoryTable, rows: Rows, learner: Learner, after: MemoryTable, part: slice
) -> MemoryTable:
    states, stats = table.states.copy(), joined_stats([table.stats])
    states[rows] = after.states[part]
    stats.put(rows, after.stats[part])
    rules = table.known_rules if learner.quiz_type == table.learners[0].quiz_type else None
    return replace(table, learners=[learner], states=states, stats=stats, known_rules=rules)
