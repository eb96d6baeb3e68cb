"""A learning log as columns: the form in which events reach the model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from app.model.kernels.compiled import kernel

MICROSECONDS_PER_DAY = 86_400_000_000
AGAIN, HARD, GOOD, EASY = 1, 2, 3, 4
PASS_MARK = 0.5  # a result of this or more is a pass


class Kind(IntEnum):
    """What an event is."""

    REVIEW = 0
    STUDY = 1
    RESET = 2
    SUSPEND = 3
    RESUME = 4
    RESCHEDULE = 5
    PLACEMENT = 6  # an answer that is only evidence: it practises nothing


class Events(NamedTuple):
    """One row for each event, sorted by learner and then time, with ties in arrival order."""

    learner: NDArray[np.int32]  # counts up from 0; a learner may have no rows
    item: NDArray[np.int32]  # position in the catalog
    time_us: NDArray[np.int64]  # microseconds since 1970
    kind: NDArray[np.int8]
    quiz: NDArray[np.int32]  # position in the log's quiz types
    result: NDArray[np.float32]  # 0 to 1; NaN unless tested
    grade: NDArray[np.int8]  # 1 (again) to 4 (easy); 0 if not given
    duration_ms: NDArray[np.float32]  # of a review, or until a reschedule's due time; else NaN
    choices: NDArray[np.int16]  # 0 if not given
    feedback: NDArray[np.bool_]

    @classmethod
    def of(cls, *, item: ArrayLike, **given: ArrayLike) -> "Events":
        """Columns or single values. The rest are as for one learner's plain, untimed reviews."""
        values = {"item": item, "duration_ms": np.nan, "feedback": True, **given}
        columns = [np.empty(np.size(item), dtype) for dtype in _COLUMN_TYPES]
        for name, column in zip(cls._fields, columns, strict=True):
            column[:] = values.get(name, 0)
        return cls._make(columns)

    def tested(self) -> NDArray[np.bool_]:
        return np.asarray((self.kind == Kind.REVIEW) | (self.kind == Kind.PLACEMENT))


_COLUMN_TYPES = tuple(map(np.dtype, ("i4", "i4", "i8", "i1", "i4", "f4", "i1", "f4", "i2", "?")))


@dataclass(frozen=True)
class Catalog:
    """Items and their tags."""

    ids: NDArray[np.int64]  # unique, in any order
    tags: Sequence[tuple[str, ...]]
    skills: frozenset[str] = frozenset()  # the tags whose items are interchangeable questions


class Memories(NamedTuple):
    """The distinct (learner, item) pairs of a log, by learner and then by first appearance."""

    of_event: NDArray[np.int32]
    learner: NDArray[np.int32]
    item: NDArray[np.int32]


@dataclass(frozen=True)
class Log:
    events: Events
    catalog: Catalog
    quiz_types: Sequence[str]
    learner_count: int

    def __post_init__(self) -> None:
        # Every other layout of any column would cost a compilation of its own.
        given: tuple[NDArray[Any], ...] = self.events
        columns = [
            column if column.dtype == dtype and column.flags.carray else np.array(column, dtype)
            for column, dtype in zip(given, _COLUMN_TYPES, strict=True)
        ]
        object.__setattr__(self, "events", Events._make(columns))

    def __len__(self) -> int:
        return len(self.events.learner)

    @cached_property
    def memories(self) -> Memories:
        columns = _number_memories(self.events.learner, self.events.item, len(self.catalog.ids))
        return Memories(*columns)

    def take(self, rows: NDArray[np.bool_]) -> Self:
        """The chosen rows, with learners and items numbered as before."""
        return replace(self, events=Events._make(column[rows] for column in self.events))

    def part(self, start: int, stop: int) -> Self:
        """A range of rows, at least one, with its learners numbered from 0."""
        events = Events._make(column[start:stop] for column in self.events)
        learner = events.learner - events.learner[0]
        count = int(learner[-1]) + 1
        return replace(self, events=events._replace(learner=learner), learner_count=count)

    def runs(self, size: int) -> list[tuple[int, int]]:
        """Ranges of rows, each of about `size` or more, that divide no learner."""
        if len(self) <= size:
            return [(0, len(self))] if len(self) else []
        learner = self.events.learner
        starts = np.unique(np.searchsorted(learner, learner[::size])).tolist()
        return list(pairwise([*starts, len(self)]))


def spans(owner: NDArray[Any], count: int) -> list[slice]:
    """The rows of each owner, where these ascend from 0."""
    bounds = owner.searchsorted(np.arange(count + 1, dtype=owner.dtype)).tolist()
    return list(map(slice, bounds, bounds[1:]))


@kernel
def _number_memories(
    learner: NDArray[np.int32], item: NDArray[np.int32], item_count: int
) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.int32]]:
    of_event = np.empty_like(item)
    owners, items = np.empty_like(learner), np.empty_like(item)
    latest = np.full(item_count, -1, np.int32)
    count = 0
    for row in range(len(item)):
        memory = latest[item[row]]
        if memory < 0 or owners[memory] != learner[row]:
            memory = latest[item[row]] = count
            owners[count], items[count] = learner[row], item[row]
            count += 1
        of_event[row] = memory
    return of_event, owners[:count].copy(), items[:count].copy()
