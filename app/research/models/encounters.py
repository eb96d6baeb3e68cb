"""A log as seen by models of skills: each review or study, once for each skill of its item."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from app.model.kernels.compiled import Floats
from app.model.log import Catalog, Kind, Log

Skill = str | int
"""A tag, or the id of an item with no tags, which is a skill to itself."""


def item_skills(catalog: Catalog, known: Sequence[Skill] = ()) -> tuple[list[Skill], csr_array]:
    """The skills, known ones first, and a matrix of items by skills."""
    number = {skill: n for n, skill in enumerate(known)}
    rows = [
        [number.setdefault(skill, len(number)) for skill in dict.fromkeys(tags or (item,))]
        for item, tags in zip(catalog.ids.tolist(), catalog.tags, strict=True)
    ]
    columns = np.array([skill for row in rows for skill in row], np.int32)
    starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    matrix = csr_array((np.ones(len(columns)), columns, starts), (len(rows), len(number)))
    return list(number), matrix


@dataclass(frozen=True)
class Encounters:
    """Sorted by track, which is one learner's encounters with one skill, in time order."""

    log: Log
    skills: list[Skill]
    row: NDArray[np.int64]
    skill: NDArray[np.int32]
    track: NDArray[np.int64]

    @classmethod
    def of(cls, log: Log, known: Sequence[Skill] = ()) -> Self:
        skills, matrix = item_skills(log.catalog, known)
        rows = np.flatnonzero(log.events.kind <= Kind.STUDY)
        pairs = matrix[log.events.item[rows]].tocoo()
        row, skill = rows[pairs.row], pairs.col.astype(np.int32)
        key = log.events.learner[row].astype(np.int64) * len(skills) + skill
        order = np.argsort(key, kind="stable")
        track = np.cumsum(np.diff(key[order], prepend=-1) > 0) - 1
        return cls(log, skills, row[order], skill[order], track)

    def __len__(self) -> int:
        return len(self.row)

    @cached_property
    def starts(self) -> NDArray[np.int64]:
        """Where each track starts, and last where they end."""
        return np.concatenate([[0], np.cumsum(np.bincount(self.track))]).astype(np.int64)

    @cached_property
    def result(self) -> Floats:
        """NaN for a study."""
        return self.log.events.result[self.row].astype(np.float64)

    @cached_property
    def number(self) -> NDArray[np.int64]:
        """How many encounters of its track came before each."""
        return np.arange(len(self)) - self.starts[self.track]

    def earlier(self, amounts: Floats) -> Floats:
        """The sum of `amounts` over the earlier encounters of each one's track."""
        running = np.cumsum(amounts, axis=0) - amounts
        return np.asarray(running - running[self.starts[self.track]]).clip(min=0)

    def streak(self, holds: NDArray[np.bool_]) -> NDArray[np.int64]:
        """For how many encounters running something has held, each one's own included."""
        place = np.arange(len(self))
        broken = np.where(holds, self.starts[self.track] - 1, place)
        return place - np.maximum.accumulate(broken)

    def lagged(self, values: NDArray[Any], first: float) -> NDArray[Any]:
        """The value at the track's previous encounter."""
        return np.where(self.number > 0, np.roll(values, 1), first)

    def mean_by_row(self, values: Floats) -> Floats:
        """Over each row's skills; 0 for a row that is neither review nor study."""
        size = len(self.log)
        count = np.bincount(self.row, minlength=size).clip(min=1)
        return np.asarray(np.bincount(self.row, values, size) / count)

    def tracks_by_row(self) -> csr_array:
        shape = len(self.log), len(self.starts) - 1
        return csr_array((np.ones(len(self), np.int8), (self.row, self.track)), shape)
