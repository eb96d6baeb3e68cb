"""Memories as a table of arrays: the one form in which they are scheduled, asked and planned."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.items import Items
from app.model.kernels.compiled import Floats
from app.model.live_effects import shift_curves
from app.model.log import Catalog
from app.model.model import Model
from app.model.predict import days_until, draw_curves, recall_at, scheduled_curves
from app.model.records import CURVE
from app.model.replay import as_records, new_memories
from app.schedule.intervals.due import due_times
from app.schedule.memories.review_stats import ReviewStats, joined_stats, new_review_stats
from app.schedule.policies.rules import ALL, Learner, Mask, Rows, Rules, SharedPolicies

NO_GROUP = 0
STRENGTH_RECALL, HALF = 0.9, 0.5
LONGEST_DAYS = 36_500.0  # JSON has no infinity, so "never" is told as a hundred years


class ItemColumns(NamedTuple):
    id: NDArray[np.int64]  # negative for a name that no item has
    name: NDArray[Any]
    tags: NDArray[Any]  # tuples
    group: NDArray[np.int64]  # equal for siblings
    label: NDArray[Any]
    retired: Mask
    position: Floats  # NaN unless it was set

    @classmethod
    def of(cls, items: Sequence[Sequence[Any]]) -> "ItemColumns":
        """From rows of these fields, in which a group is a name or None. More may follow."""
        ids, names, tags, groups, labels, retired, positions, *_ = (
            zip(*items, strict=True) if items else [()] * len(cls._fields)
        )
        name, own_tags, label = (
            np.fromiter(column, object, len(ids)) for column in (names, tags, labels)
        )
        group, position = np.full(len(ids), NO_GROUP, np.int64), np.full(len(ids), np.nan)
        if any(groups):
            group[:] = [NO_GROUP if name is None else hash(name) for name in groups]
        if positions.count(None) < len(ids):
            position[:] = positions
        numbers = np.frombuffer(bytearray(retired), bool), position
        return cls._make(
            [np.fromiter(ids, np.int64, len(ids)), name, own_tags, group, label, *numbers]
        )

    @property
    def places(self) -> Floats:
        """Among new items. Ids follow the order in which items were first named."""
        return np.where(np.isnan(self.position), self.id, self.position)

    @classmethod
    def joined(cls, parts: Sequence["ItemColumns"]) -> "ItemColumns":
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))

    @classmethod
    def fresh(cls, tags: Iterable[str]) -> "ItemColumns":
        """On each tag, a question that nobody has seen."""
        return cls.of([(-1, tag, (tag,), None, None, False, None) for tag in tags])

    def rows_of(self, ids: NDArray[np.int64]) -> Rows:
        """Of those that are here, if these items are in the order of their ids."""
        rows = self.id.searchsorted(ids)
        return rows[self.id.take(rows, mode="clip") == ids] if len(self.id) else rows[:0]

    def take(self, rows: Rows) -> "ItemColumns":
        return ItemColumns._make([column[rows] for column in self])

    def having(self, tags: Collection[str | None]) -> Mask:
        """Which have any of these tags."""
        return ~np.fromiter(map(frozenset(tags).isdisjoint, self.tags), bool, len(self.tags))

    def tags_in_use(self, tags: Sequence[str]) -> list[str]:
        """Those of these tags that any of the items has."""
        present = set[str]().union(*set(self.tags)) if tags else ()
        return [tag for tag in tags if tag in present]

    def catalog(self, skills: frozenset[str] = frozenset()) -> Catalog:
        """A skill's row has its questions' other tags after its own, but only for policies."""
        tags = self.tags.tolist()
        for row in (self.id < -1).nonzero()[0].tolist():
            tags[row] = tags[row][:1]
        return Catalog(self.id, tags, skills)


@dataclass
class MemoryTable:
    """Each row is one learner's memory of one item, which they may not have seen."""

    model: Model
    policies: SharedPolicies
    learners: Sequence[Learner]
    owner: Rows  # this and the rest have an entry for each row
    items: ItemColumns
    states: Floats
    stats: ReviewStats
    known_rules: Rules | None = None

    @classmethod
    def unseen(
        cls, model: Model, policies: SharedPolicies, learners: Sequence[Learner], items: ItemColumns
    ) -> "MemoryTable":
        """Row `learner * item count + item`."""
        owner = np.arange(len(learners)).repeat(len(items.id))
        if len(learners) != 1:
            items = items.take(np.tile(np.arange(len(items.id)), len(learners)))
        blank = new_memories(len(owner)), new_review_stats(len(owner))
        return cls(model, policies, learners, owner, items, *blank)

    def __len__(self) -> int:
        return len(self.owner)

    @property
    def catalog(self) -> Catalog:
        return self.items.catalog(self.policies.skills)

    @property
    def rules(self) -> Rules:
        if self.known_rules is None:
            self.known_rules = self.policies.rules(self.learners, self.owner, self.items.tags)
        return self.known_rules

    def take(self, rows: Rows) -> "MemoryTable":
        return MemoryTable(
            self.model,
            self.policies,
            self.learners,
            self.owner[rows],
            self.items.take(rows),
            self.states.take(rows, axis=0),
            self.stats.take(rows),
            self.rules.take(rows),
        )

    def of_items(self, items: ItemColumns) -> "MemoryTable":
        """Its one learner's memories of these items, held or not. A skill is a fresh question."""
        table = MemoryTable.unseen(self.model, self.policies, self.learners, items)
        if len(self):
            order = self.items.id.argsort(kind="stable")
            rows = order.take(self.items.id.searchsorted(items.id, sorter=order), mode="clip")
            held = ((self.items.id[rows] == items.id) & (items.id > 0)).nonzero()[0]
            table.states[held] = self.states.take(rows[held], axis=0)
            table.stats.put(held, self.stats.take(rows[held]))
        return table

    def put(self, rows: Rows, part: "MemoryTable") -> None:
        """Take over what has become of these rows and of the learners. It changes this table."""
        self.learners, self.states[rows] = part.learners, part.states
        self.stats.put(rows, part.stats)
        self.__dict__.pop("_aims", None)

    def joined(self, other: "MemoryTable") -> "MemoryTable":
        """Both tables' rows, with the other's learners."""
        return MemoryTable(
            self.model,
            self.policies,
            other.learners,
            np.concatenate([self.owner, other.owner]),
            ItemColumns.joined([self.items, other.items]),
            np.concatenate([self.states, other.states]),
            joined_stats([self.stats, other.stats]),
        )

    def present_curves(self, items: Items | None = None) -> Floats:
        """Under the learners' present states. Rows must be in the order of their owners."""
        states, owner = [learner.state for learner in self.learners], self.owner.astype(np.int32)
        items = items or self.model.items.look_up(self.catalog)
        curves = draw_curves(self.model, states, owner, items, self.states)
        if self.model.live:
            shift_curves(as_records(curves, CURVE), self.model.live.of(self.items.id))
        return curves

    @cached_property
    def _aims(self) -> list[tuple[str, Rows | slice]]:
        """Where a memory's tags disagree, it aims at the quiz type of the one that set it due."""
        names = [policy.quiz_type for policy in self.rules.policies]
        if len(set(names)) == 1:
            return [(names[0], ALL)]
        winners = due_times(
            self.model, self.rules, scheduled_curves(self.states), self.stats
        ).policy
        aims = np.array(names, object)[winners]
        return [(name, np.flatnonzero(aims == name)) for name in set(aims)]

    def quiz_types(self) -> list[str]:
        """What each row's due time and strength aim at."""
        names = np.empty(len(self), object)
        for name, rows in self._aims:
            names[rows] = name
        return list(names.tolist())

    def recall(
        self, curves: Floats, time_us: int, quiz_type: str | None = None, choices: int = 0
    ) -> Floats:
        """Each row's curve, read by default in the quiz type that the row aims at."""
        recall, times_us = np.empty(len(self)), np.full(len(self), time_us)
        for name, rows in [(quiz_type, ALL)] if quiz_type else self._aims:
            recall[rows] = recall_at(self.model, curves[rows], times_us[rows], name, choices)
        return recall

    def days_until(self, curves: Floats, recall: float) -> Floats:
        days = np.empty(len(self))
        for name, rows in self._aims:
            days[rows] = days_until(self.model, curves[rows], recall, name)
        return np.minimum(days, LONGEST_DAYS)
