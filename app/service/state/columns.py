"""Stored or posted events as the model's columns."""

from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.events.event import kind_of
from app.model.log import Catalog, Events, Kind, Log
from app.store.log.columns import NO_DURATION, EventColumns, SharedFields
from app.store.log.events import Logged

_SHARED = ["learner", "kind", "quiz", "result", "grade", "choices", "feedback"]
_NUMBERS = np.dtype(
    [
        *((name, "f8" if name == "result" else "i4") for name in _SHARED),
        ("due", "i8"),
        ("probe", "?"),
    ]
)


class Columns(NamedTuple):
    events: Events  # with item ids in place of catalog positions
    due_us: NDArray[np.int64]
    received_us: NDArray[np.int64]
    arrival: NDArray[np.int64]
    probe: NDArray[np.bool_]

    def take(self, rows: NDArray[np.bool_] | slice) -> "Columns":
        events = Events._make(column[rows] for column in self.events)
        return Columns._make([events, *(column[rows] for column in self[1:])])


def to_columns(
    stored: EventColumns, learners: Mapping[str, int], quiz_types: dict[str, int]
) -> Columns:
    """These learners' events, in the order in which they count. New quiz types are numbered."""
    numbers = np.array(
        [
            (
                learners.get(shared.user_name, -1),
                kind_of(shared.quiz_type, shared.action, shared.placement),
                quiz_types.setdefault(shared.quiz_type, len(quiz_types)),
                np.nan if shared.result is None else shared.result,
                shared.grade or 0,
                shared.choices or 0,
                shared.feedback,
                shared.due_us or 0,
                bool(shared.probe),
            )
            for shared in stored.groups
        ],
        _NUMBERS,
    )
    learner = numbers["learner"][stored.group]
    order = np.lexsort((stored.arrival, stored.time_us, learner))[np.count_nonzero(learner < 0) :]
    numbers, duration_ms = numbers.take(stored.group[order]), stored.duration_ms[order]
    time_us = stored.time_us[order]
    duration_ms = np.where(duration_ms == NO_DURATION, np.nan, duration_ms)
    wait_ms = (numbers["due"] - time_us) / 1000
    events = Events.of(
        item=stored.item_id[order],
        time_us=time_us,
        duration_ms=np.where(numbers["kind"] == Kind.RESCHEDULE, wait_ms, duration_ms),
        **{field: numbers[field] for field in _SHARED},
    )
    received_us, arrival = stored.received_us[order], stored.arrival[order]
    return Columns(events, numbers["due"].copy(), received_us, arrival, numbers["probe"])


def posted(new: Sequence[Logged]) -> EventColumns:
    """Events that have just been stored, as the store would give them."""
    live = [row for row in new if not row.event.undone]
    events, arrival, received_us, item_ids = zip(*live, strict=True) if live else [()] * 4
    groups: dict[tuple[Any, ...], int] = {}
    group = [groups.setdefault(shared, len(groups)) for shared in map(_shared_fields, events)]
    times_us = [event.time_us for event in events]
    durations = [NO_DURATION if e.duration_ms is None else e.duration_ms for e in events]
    numbers = np.array([group, arrival, received_us, item_ids, times_us, durations], np.int64)
    np.minimum(numbers[4], numbers[2], out=numbers[4])
    return EventColumns(list(map(SharedFields._make, groups)), *numbers)


_shared_fields = attrgetter(*(name.removesuffix("_name") for name in SharedFields._fields))


def to_log(
    events: Events,
    tags: Mapping[int, tuple[str, ...]],
    quiz_types: Sequence[str],
    learner_count: int,
    skills: frozenset[str],
) -> Log:
    """A log whose catalog is the items in `tags` by id, and any since erased or merged away."""
    gone = events.item[np.isin(events.item, np.array([*tags], np.int64), invert=True)]
    ids = sorted([*tags, *np.unique(gone).tolist()])
    catalog = Catalog(np.array(ids, np.int64), [tags.get(item_id, ()) for item_id in ids], skills)
    positions = np.searchsorted(catalog.ids, events.item).astype(np.int32)
    return Log(events._replace(item=positions), catalog, quiz_types, learner_count)
