"""From events to memories and due times. Recording, replaying, previews and plans all come here."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.log import Events, Log
from app.model.replay import replay
from app.schedule.due import set_due_times
from app.schedule.memory_table import MemoryTable
from app.schedule.review_stats import advance_review_stats, spread_seeds


class TableEvents(NamedTuple):
    """Events whose `item` is a row of a table, and whose `learner` is that row's owner."""

    events: Events
    quiz_types: list[str]
    due_us: NDArray[np.int64] | None = None  # read on reschedule rows


def apply_events(table: MemoryTable, new: TableEvents, hold_learners: bool = False) -> MemoryTable:
    """The table after events that follow on from it. The one given is left as it is.

    With `hold_learners`, the answers are imagined ones, and tell nothing about who gave them.
    """
    log = Log(new.events, table.items.catalog, new.quiz_types, len(table.learners))
    rows, model = log.memories.item.astype(np.intp), table.model
    before = [learner.state for learner in table.learners]
    states = table.states.take(rows, axis=0)
    replayed = replay(model, log, before, states, hold_learner=hold_learners)

    stats, latest_us = table.stats.take(rows), [each.last_event_us for each in table.learners]
    advance_review_stats(stats, log, spread_seeds(table.items.name), latest_us, new.due_us)
    set_due_times(model, table.rules.take(rows), replayed.memories, stats)

    learners, owner = list(table.learners), log.events.learner
    for last in np.flatnonzero(np.diff(owner, append=-1)).tolist():
        state, time_us = replayed.learners[owner[last]], int(log.events.time_us[last])
        learners[owner[last]] = learners[owner[last]]._replace(state=state, last_event_us=time_us)
    after = replace(table, learners=learners, states=table.states.copy(), stats=table.stats.copy())
    after.states[rows] = replayed.memories
    after.stats.put(rows, stats)
    return after
