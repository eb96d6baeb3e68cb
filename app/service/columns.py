"""Stored events as the model's columns."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.events.event import kind_of
from app.model.log import Catalog, Events, Log
from app.store.bulk import Rows

_ROW_LENGTH = 13


class Columns(NamedTuple):
    events: Events  # with item ids in place of catalog positions
    due_us: NDArray[np.int64]
    received_us: NDArray[np.int64]


def to_columns(rows: Rows, learners: Mapping[str, int], quiz_types: dict[str, int]) -> Columns:
    """Live rows, put in the order in which they count. New quiz types are numbered."""
    (
        user,
        arrival,
        received_us,
        item_id,
        time_us,
        quiz_type,
        result,
        grade,
        duration_ms,
        choices,
        feedback,
        action,
        due_us,
        *_,
    ) = zip(*rows, strict=True) if rows else [()] * _ROW_LENGTH
    sorts = list(zip(quiz_type, action, strict=True))
    kinds = {sort: int(kind_of(*sort)) for sort in set(sorts)}
    events = Events(
        learner=np.array([learners[name] for name in user], np.int32),
        item=np.array(item_id, np.int32),
        time_us=np.array(time_us, np.int64),
        kind=np.array([kinds[sort] for sort in sorts], np.int8),
        quiz=np.array([quiz_types.setdefault(q, len(quiz_types)) for q in quiz_type], np.int32),
        result=np.array(result, np.float32),
        grade=np.array([value or 0 for value in grade], np.int8),
        duration_ms=np.array(duration_ms, np.float32),
        choices=np.array([value or 0 for value in choices], np.int16),
        feedback=np.array(feedback, np.bool_),
    )
    order = np.lexsort((np.array(arrival, np.int64), events.time_us, events.learner))
    return Columns(
        Events._make(column[order] for column in events),
        np.array([value or 0 for value in due_us], np.int64)[order],
        np.array(received_us, np.int64)[order],
    )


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
