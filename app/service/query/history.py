"""A learner's curves as they stood at earlier moments, found by replaying their events."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.kernels.compiled import Floats
from app.model.log import Events, Log
from app.model.replay import is_seen, new_memories, replay
from app.pacing import may_pause
from app.schedule.memories.memory_table import MemoryTable
from app.service.core import Service
from app.service.ingest.replay import checkpoint_before, history
from app.store.users import User, find_users


class Past(NamedTuple):
    curves: Floats
    seen: NDArray[np.bool_]


def curves_as_of(
    service: Service,
    user: User,
    asked: MemoryTable,
    times_us: NDArray[np.int64],
) -> Past:
    """Each row of `asked` from the events at or before its own time. One pass serves all."""
    with service.database.snapshot(by_index=True) as connection:
        checkpoint, known = None, set(asked.items.id[asked.stats["has_events"]].tolist())
        if [each.generation for each in find_users(connection, [user.name])] == [user.generation]:
            checkpoint = checkpoint_before(connection, user, int(times_us.min()) + 1)
        found = history(service, connection, user, checkpoint, int(times_us.max()), known)
    table, new, events = found.start.table, found.events, found.events.events
    states = np.concatenate([table.states, new_memories(1)])  # the last is for items never met
    row_of = {item_id: row for row, item_id in enumerate(table.items.id.tolist())}
    rows = np.array([row_of.get(item_id, -1) for item_id in asked.items.id.tolist()])

    ends = np.searchsorted(events.time_us, times_us, side="right")
    [learner], done, past = table.learners, 0, Past(asked.present_curves(), rows >= 0)
    for end in np.unique(ends).tolist():
        may_pause()
        if end > done:
            piece = Events._make(column[done:end] for column in events)
            touched, item = np.unique(piece.item.astype(np.intp), return_inverse=True)
            piece, catalog = (
                piece._replace(item=item.astype(np.int32)),
                table.items.take(touched).catalog,
            )
            log = Log(piece, catalog, new.quiz_types, learner_count=1)
            touched = touched[log.memories.item]
            after = replay(table.model, log, [learner.state], states[touched])
            learner, states[touched] = learner._replace(state=after.learners[0]), after.memories
        own, done = np.flatnonzero(ends == end), end
        then = asked.take(own)
        then.learners, then.states = [learner], states[rows[own]]
        past.curves[own], past.seen[own] = then.present_curves(), is_seen(then.states)
    return past
