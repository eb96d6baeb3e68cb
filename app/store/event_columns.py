"""The events that count, as columns: a long history is far too slow to read row by row."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, func, literal_column, select

from app.store.sql import Keyed, Packed, Rows, unpacked
from app.store.tables import events

NO_DURATION = -1


class SharedFields(NamedTuple):
    """What many events have in common."""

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

    sorts: Sequence[SharedFields]
    sort: NDArray[np.int64]
    arrival: NDArray[np.int64]
    received_us: NDArray[np.int64]
    item_id: NDArray[np.int64]
    time_us: NDArray[np.int64]
    duration_ms: NDArray[np.int64]

    @classmethod
    def of_rows(cls, rows: Rows) -> Self:
        """From rows as they are stored."""
        column: dict[str, Any] = dict.fromkeys(_NAMES, ()) | dict(
            zip(_NAMES, zip(*rows, strict=True), strict=False)
        )
        numbers: dict[Any, int] = {}
        sorts = zip(*(column[field] for field in SharedFields._fields), strict=True)
        column["sort"] = [numbers.setdefault(sort, len(numbers)) for sort in sorts]
        column["duration_ms"] = [NO_DURATION if ms is None else ms for ms in column["duration_ms"]]
        arrays = np.array([column[field] for field in cls._fields[1:]], np.int64)
        return cls(list(map(SharedFields._make, numbers)), *arrays)

    def take(self, rows: NDArray[np.bool_]) -> "EventColumns":
        return EventColumns(self.sorts, *(column[rows] for column in self[1:]))


_NAMES = events.c.keys()
_SHARED = [events.c[field] for field in SharedFields._fields]
_OWN = [
    *(events.c[field] for field in EventColumns._fields[2:-1]),
    func.coalesce(events.c.duration_ms, literal_column(str(NO_DURATION))),
]
_by_sort = Keyed(
    lambda keys: (
        select(*_SHARED, func.count(), *map(Packed, _OWN))
        .join(keys, keys.c.user == events.c.user_name)
        .where(~events.c.undone)
        .group_by(*_SHARED)
    ),
    user=events.c.user_name,
)


def event_columns(connection: Connection, users: Iterable[str]) -> EventColumns:
    groups, size = _by_sort(connection, [(user,) for user in users]), len(_SHARED)
    counts = np.array([group[size] for group in groups], np.int64)
    return EventColumns(
        [SharedFields._make(group[:size]) for group in groups],
        np.repeat(np.arange(len(groups)), counts),
        *(unpacked([group[size + 1 + n] for group in groups]) for n in range(len(_OWN))),
    )
