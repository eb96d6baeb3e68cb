"""A learner's curves as they stood at earlier moments, found by replaying their events."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.kernels.compiled import Floats
from app.model.predict import CURVE_SIZE
from app.pacing import may_pause
from app.schedule.memories.apply import TableEvents, apply_events, reaches_redraw
from app.schedule.memories.memory_table import ItemColumns, MemoryTable
from app.service.state.context import Context
from app.service.state.learner import with_rows


class Readings(NamedTuple):
    """By row: all that a prediction is made from."""

    curves: Floats
    seen: NDArray[np.bool_]
    aims: NDArray[Any]

    @classmethod
    def of(cls, table: MemoryTable) -> "Readings":
        aims = np.array(table.quiz_types(), object)
        return cls(table.present_curves(), table.stats["seen"], aims)


def readings_as_of(
    context: Context, asked: ItemColumns, times_us: NDArray[np.int64], with_aims: bool = True
) -> Readings:
    """Each item from the events at or before its own time. One pass serves all.

    Without `with_aims` it skips redraws, which change only the quiz type that is aimed at.
    """
    [start], columns, quiz_types, items = context.history(int(times_us.min()))
    ids, positions = np.unique(columns.events.item.astype(np.int64), return_inverse=True)
    table, rows = with_rows(start.table, ids, items)
    new, rows = TableEvents(columns.events, quiz_types, columns.due_us), rows[positions]
    own_rows = table.items.id.searchsorted(asked.id)
    unmet = np.flatnonzero(np.append(table.items.id, 0)[own_rows] != asked.id)
    own_rows[unmet] = len(table) + np.arange(len(unmet))
    # Joining copies it, so it can be changed in place.
    unseen = MemoryTable.unseen(table.model, table.policies, table.learners, asked.take(unmet))
    table = table.joined(unseen)

    ends, done = columns.events.time_us.searchsorted(times_us, side="right"), 0
    count = len(times_us)
    past = Readings(np.empty((count, CURVE_SIZE)), np.empty(count, bool), np.empty(count, object))
    for end in np.unique(ends).tolist():
        may_pause()
        if end > done:
            is_whole = with_aims and reaches_redraw(table.learners[0], end - done)
            touched = np.arange(len(table)) if is_whole else np.unique(rows[done:end])
            part, places = new.take(slice(done, end)), touched.searchsorted(rows[done:end])
            part = part._replace(events=part.events._replace(item=places.astype(np.int32)))
            table.put(touched, apply_events(table.take(touched), part))
            table = replace(table, known_rules=None) if is_whole else table
        own, done = np.flatnonzero(ends == end), end
        for column, values in zip(past, Readings.of(table.take(own_rows[own])), strict=True):
            column[own] = values
    return past
