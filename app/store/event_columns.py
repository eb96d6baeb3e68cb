"""The events that count, as columns: a long history is far too slow to read row by row."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, and_, func, literal_column, select

from app.events.times import EARLIEST_US, LATEST_US
from app.store.sql import Keyed, Packed, unpacked
from app.store.tables import COUNTED_US, events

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
    *events.c["arrival", "received_us", "item_id"],
    COUNTED_US,
    func.coalesce(events.c.duration_ms, literal_column(str(NO_DURATION))),
]
_grouped = Keyed(
    lambda keys: (
        select(*_SHARED, func.count(), *map(Packed, _OWN))
        .join(keys, and_(keys.c.user == events.c.user_name, events.c.arrival > keys.c.arrival))
        .where(~events.c.undone, keys.c.after_us < COUNTED_US, keys.c.until_us >= COUNTED_US)
        .where(events.c.arrival <= keys.c.last_arrival)
        .group_by(*_SHARED)
    ),
    user=events.c.user_name,
    after_us=events.c.time_us,
    until_us=events.c.time_us,
    arrival=events.c.arrival,
    last_arrival=events.c.arrival,
)


def event_columns(
    connection: Connection,
    users: Iterable[str],
    after_us: int | None = None,
    until_us: int | None = None,
    after_arrival: int = 0,
    last_arrival: int = ALL_ARRIVALS,
) -> EventColumns:
    span = (
        EARLIEST_US - 1 if after_us is None else after_us,
        LATEST_US if until_us is None else until_us,
    )
    groups = _grouped(connection, [(user, *span, after_arrival, last_arrival) for user in users])
    size = len(_SHARED)
    counts = np.array([group[size] for group in groups], np.int64)
    return EventColumns(
        [SharedFields._make(group[:size]) for group in groups],
        np.repeat(np.arange(len(groups)), counts),
        *(unpacked([group[size + 1 + n] for group in groups]) for n in range(len(_OWN))),
    )
