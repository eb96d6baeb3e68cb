"""The events that count, as columns: a long history is far too slow to read row by row."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, func, literal_column, select

from app.events.times import LATEST_US
from app.store.sql import Keyed, Packed, unpacked
from app.store.tables import events

NO_DURATION = -1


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
    *(events.c[field] for field in ("arrival", "received_us", "item_id", "time_us")),
    func.coalesce(events.c.duration_ms, literal_column(str(NO_DURATION))),
]
_grouped = Keyed(
    lambda keys: (
        select(*_SHARED, func.count(), *map(Packed, _OWN))
        .join(keys, keys.c.user == events.c.user_name)
        .where(~events.c.undone, events.c.time_us <= keys.c.until_us)
        .group_by(*_SHARED)
    ),
    user=events.c.user_name,
    until_us=events.c.time_us,
)


def event_columns(
    connection: Connection, users: Iterable[str], until_us: int | None = None
) -> EventColumns:
    until_us = LATEST_US if until_us is None else until_us
    groups, size = _grouped(connection, [(user, until_us) for user in users]), len(_SHARED)
    counts = np.array([group[size] for group in groups], np.int64)
    return EventColumns(
        [SharedFields._make(group[:size]) for group in groups],
        np.repeat(np.arange(len(groups)), counts),
        *(unpacked([group[size + 1 + n] for group in groups]) for n in range(len(_OWN))),
    )
