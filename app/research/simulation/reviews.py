"""Answers that nobody gave, and the service's state under them."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.kernels.compiled import Floats
from app.model.log import Events, Kind
from app.schedule.memories.apply import TableEvents, apply_events, reaches_redraw
from app.schedule.memories.memory_table import ItemColumns, MemoryTable
from app.schedule.policies.rules import Rows

Times = NDArray[np.int64]


class Reviews(NamedTuple):
    """Answers in order of learner and then time, with no row twice."""

    rows: Rows
    time_us: Times
    result: Floats  # NaN for study
    grade: NDArray[np.int8]  # 0 for none
    quiz_type: str

    def as_events(self, learner: Rows, item: Rows) -> Events:
        kind = np.where(np.isnan(self.result), Kind.STUDY, Kind.REVIEW)
        return Events.of(
            learner=learner,
            item=item,
            kind=kind,
            time_us=self.time_us,
            result=self.result,
            grade=self.grade,
        )


@dataclass
class SimulatedState:
    """A table of memories that takes answers as the service would, with nothing stored."""

    table: MemoryTable
    hold_learners: bool = False

    @property
    def due_us(self) -> Times:
        return self.table.stats["due_us"]

    def answer(self, reviews: Reviews) -> None:
        table, rows = self.table, np.sort(reviews.rows)
        counts = np.bincount(table.owner[rows], minlength=len(table.learners)).tolist()
        if not self.hold_learners and any(whole := [*map(reaches_redraw, table.learners, counts)]):
            rows = np.union1d(rows, np.flatnonzero(np.array(whole)[table.owner]))
        own = rows.searchsorted(reviews.rows)
        events = TableEvents(reviews.as_events(table.owner[reviews.rows], own), [reviews.quiz_type])
        table.put(rows, apply_events(table.take(rows), events, self.hold_learners))


def made_up_items(ids: Iterable[int], tags: Iterable[tuple[str, ...]] = ()) -> ItemColumns:
    rows = zip(ids, chain(tags, repeat(())), strict=False)
    return ItemColumns.of([(n, str(n), own, None, None, False, None) for n, own in rows])
