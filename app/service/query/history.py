"""A learner's curves as they stood at earlier moments, found by replaying their events."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from app.model.log import Catalog, Events, Log
from app.model.model import Model
from app.model.predict import present_curves, scheduled_curves
from app.model.replay import is_seen, new_memories, replay
from app.service.columns import to_columns, to_log
from app.service.query.snapshot import catalog_of
from app.store.event_columns import event_columns
from app.store.items import first_tags_of
from app.store.memories import UserItem


class Past(NamedTuple):
    curves: NDArray[np.float64]
    seen: NDArray[np.bool_]


def curves_as_of(
    connection: Connection,
    model: Model,
    user: str,
    subjects: Sequence[UserItem],
    times_us: NDArray[np.int64],
) -> Past:
    """Row i is subject i, from the events at or before time i. One pass serves every time."""
    quiz_types: dict[str, int] = {}
    events = to_columns(event_columns(connection, [user]), {user: 0}, quiz_types).events
    asked = catalog_of(subjects)
    tags = first_tags_of(connection, np.unique(events.item).tolist())
    tags |= dict(zip(asked.ids.tolist(), asked.tags, strict=True))
    log = to_log(events, tags, list(quiz_types), learner_count=1)

    positions = np.searchsorted(log.catalog.ids, asked.ids)
    ends = np.searchsorted(log.events.time_us, times_us, side="right")
    states, learner, done = new_memories(len(tags)), None, 0
    past = Past(scheduled_curves(new_memories(len(subjects))).copy(), np.zeros(len(subjects), bool))
    for end in np.unique(ends):
        if end > done:
            piece, items = _piece(log, slice(done, end))
            touched = items[piece.memories.item]
            replayed = replay(model, piece, [learner], states[touched])
            learner, states[touched], done = replayed.learners[0], replayed.memories, end
        rows = np.flatnonzero(ends == end)
        items, back = np.unique(positions[rows], return_inverse=True)
        curves = present_curves(model, learner, _part(log.catalog, items), states[items])
        past.curves[rows], past.seen[rows] = curves[back], is_seen(states[items])[back]
    return past


def _piece(log: Log, rows: slice) -> tuple[Log, NDArray[np.int32]]:
    """Some rows as a log with only their own items, and where those are in the whole catalog."""
    events = Events._make(column[rows] for column in log.events)
    items, renumbered = np.unique(events.item, return_inverse=True)
    events = events._replace(item=renumbered.astype(np.int32))
    return Log(events, _part(log.catalog, items), log.quiz_types, log.learner_count), items


def _part(catalog: Catalog, positions: NDArray[np.integer]) -> Catalog:
    return Catalog(catalog.ids[positions], [catalog.tags[position] for position in positions])
