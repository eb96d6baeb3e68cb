"""Stored events as the model's columns."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.events.event import kind_of
from app.model.log import Catalog, Events, Log
from app.store.event_columns import NO_DURATION, EventColumns

_SHARED_FIELDS = {
    "learner": np.int32,
    "kind": np.int8,
    "quiz": np.int32,
    "result": np.float32,
    "grade": np.int8,
    "choices": np.int16,
    "feedback": np.bool_,
}
_SORT = np.dtype([*_SHARED_FIELDS.items(), ("due_us", np.int64)])


class Columns(NamedTuple):
    events: Events  # with item ids in place of catalog positions
    due_us: NDArray[np.int64]
    received_us: NDArray[np.int64]


def to_columns(
    live: EventColumns, learners: Mapping[str, int], quiz_types: dict[str, int]
) -> Columns:
    """These learners' events, in the order in which they count. New quiz types are numbered."""
    sorts = np.array(
        [
            (
                learners.get(sort.user_name, -1),
                kind_of(sort.quiz_type, sort.action),
                quiz_types.setdefault(sort.quiz_type, len(quiz_types)),
                np.nan if sort.result is None else sort.result,
                sort.grade or 0,
                sort.choices or 0,
                sort.feedback,
                sort.due_us or 0,
            )
            for sort in live.sorts
        ],
        _SORT,
    )
    learner = sorts["learner"][live.sort]
    order = np.lexsort((live.arrival, live.time_us, learner))[np.count_nonzero(learner < 0) :]
    sort, duration_ms = live.sort[order], live.duration_ms[order].astype(np.float32)
    duration_ms[duration_ms == NO_DURATION] = np.nan
    events = Events(
        item=live.item_id[order].astype(np.int32),
        time_us=live.time_us[order],
        duration_ms=duration_ms,
        **{field: sorts[field][sort] for field in _SHARED_FIELDS},
    )
    return Columns(events, sorts["due_us"][sort], live.received_us[order])


def to_log(
    events: Events,
    tags: Mapping[int, tuple[str, ...]],
    quiz_types: Sequence[str],
    learner_count: int,
) -> Log:
    """A log whose catalog is the items in `tags`, by id."""
    ids = sorted(tags)
    catalog = Catalog(np.array(ids, np.int64), [tags[item_id] for item_id in ids])
    positions = np.searchsorted(catalog.ids, events.item).astype(np.int32)
    return Log(events._replace(item=positions), catalog, quiz_types, learner_count)
