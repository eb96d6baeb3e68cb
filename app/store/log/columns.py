"""The events that count, as columns: a long history is far too slow to read row by row."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, FromClause, Select, and_, func, literal_column, select

from app.store.engine.sql import Keyed, Packed, unpacked
from app.store.tables import COUNTED_US, ITEM_ID, events

NO_DURATION = -1
ALL_ARRIVALS = 2**62


class SharedFields(NamedTuple):
    """The fields that take few values, by which the database groups events."""

    user_name: str
    quiz_type: str
    result: float | None
    grade: int | None
    choices: int | None
    feedback: bool
    action: str | None
    due_us: int | None
    probe: bool | None
    placement: bool | None


class EventColumns(NamedTuple):
    """In no order. Each array has an entry for each event."""

    groups: Sequence[SharedFields]
    group: NDArray[np.int64]
    arrival: NDArray[np.int64]
    received_us: NDArray[np.int64]
    item_id: NDArray[np.int64]
    time_us: NDArray[np.int64]
    duration_ms: NDArray[np.int64]


_SHARED = [events.c[field] for field in SharedFields._fields]
_OWN = [
    *events.c["arrival", "received_us"],
    ITEM_ID,
    COUNTED_US,
    func.coalesce(events.c.duration_ms, literal_column(str(NO_DURATION))),
]


def _grouped_between(keys: FromClause) -> Select[*tuple[Any, ...]]:
    e = events.c
    own = and_(e.user_name == keys.c.user, e.arrival > keys.c.after, e.arrival <= keys.c.last)
    query = select(*_SHARED, func.count(), *map(Packed, _OWN))
    # Filtered afterwards, or the planner would make it an inner join.
    query = query.select_from(keys.outerjoin(events, and_(own, ~e.undone)))
    return query.group_by(*_SHARED).having(func.count(e.arrival) > 0)


_grouped = Keyed(
    _grouped_between, True, user=events.c.user_name, after=events.c.arrival, last=events.c.arrival
)


def whole_logs(connection: Connection, users: Iterable[str]) -> EventColumns:
    return event_columns(connection, [(user, 0, ALL_ARRIVALS) for user in users])


def event_columns(connection: Connection, ranges: Sequence[tuple[str, int, int]]) -> EventColumns:
    """For each user, those that arrived after the first number and up to the second."""
    groups = _grouped(connection, ranges)
    size = len(_SHARED)
    counts = np.array([group[size] for group in groups], np.int64)
    return EventColumns(
        [SharedFields._make(group[:size]) for group in groups],
        np.repeat(np.arange(len(groups)), counts),
        *(unpacked([group[size + 1 + n] for group in groups]) for n in range(len(_OWN))),
    )
