"""When a learner's snapshot is renewed. It is stored later, so that no request waits for it."""

from collections.abc import Sequence
from threading import Lock

import numpy as np
from numpy.typing import NDArray

from app.service.state.learner import LoadedLearner, Pending
from app.service.state.snapshot import to_snapshot
from app.store.derived.snapshots import save_snapshots
from app.store.engine.database import Database

LONG_HISTORY_EVENTS = 4000
"""From this many on, a snapshot stays behind, so that an undo or a late event can start from it."""

LAG_EVENTS = 200
# A snapshot is renewed once this many events have had to be read, or a copy has gone this far on.
EVENTS_READ, EVENTS_ADDED = 50, 500
_MOST_WAITING_ROWS = 25_000  # each is in memory three times while it is being stored


def is_far_past_snapshot(copy: LoadedLearner) -> bool:
    """A long history is then loaded afresh, since only a replay can stop short of its end."""
    room = LAG_EVENTS + max(EVENTS_ADDED, len(copy.table) // 10)
    return copy.event_count >= LONG_HISTORY_EVENTS and copy.event_count - copy.saved_count > room


class SnapshotSaver:
    def __init__(self, database: Database) -> None:
        self._database, self._lock = database, Lock()
        self._waiting, self._waiting_rows = dict[str, LoadedLearner](), 0

    def applied(
        self, pending: Pending, counts: Sequence[int], from_copies: bool
    ) -> list[LoadedLearner]:
        """The learners after these events. On the way, it keeps those whose snapshot is due."""
        arrival, starts = pending.columns.arrival, pending.learners
        cuts = [
            _cut(start, count, arrival[own], from_copies)
            for start, count, own in zip(starts, counts, pending.spans(), strict=True)
        ]
        if any(cuts):
            stops = [cut or start.event_count for cut, start in zip(cuts, starts, strict=True)]
            is_before = arrival <= np.array(stops)[pending.columns.events.learner]
            reached = zip(pending.take(is_before).applied(stops), cuts, strict=True)
            starts = [self.keep(learner) if cut else learner for learner, cut in reached]
            pending = pending.take(~is_before)._replace(learners=starts)
        return pending.applied(counts)

    def keep(self, learner: LoadedLearner) -> LoadedLearner:
        """For the next `save`, if there is room."""
        with self._lock:
            if self._waiting_rows < _MOST_WAITING_ROWS:
                self._waiting[learner.user.name] = learner
                self._waiting_rows += len(learner.table) + 1
        return learner._replace(saved_count=learner.event_count)

    def save(self, finished: Sequence[LoadedLearner] = ()) -> None:
        """Store those that wait, and those of these that are short and have anything unsaved."""
        with self._lock:
            waiting, self._waiting, self._waiting_rows = self._waiting, {}, 0
        for learner in finished:
            if learner.saved_count < learner.event_count < LONG_HISTORY_EVENTS:
                waiting[learner.user.name] = learner
        if new := list(map(to_snapshot, waiting.values())):
            with self._database.write() as connection:
                save_snapshots(connection, new)


def _cut(start: LoadedLearner, count: int, arrival: NDArray[np.int64], is_copy: bool) -> int:
    """The arrival to take a snapshot after, or 0. `arrival` has the later events, in time order."""
    unsaved = count - start.saved_count
    if count < LONG_HISTORY_EVENTS:
        return count if unsaved >= (EVENTS_ADDED if is_copy else EVENTS_READ) else 0
    if len(arrival) < LAG_EVENTS + EVENTS_READ:
        return 0
    # All before a cut must be earlier than all after it, both in time and by arrival.
    first_after = np.minimum.accumulate(arrival[::-1])[::-1][1:]
    is_clean = np.maximum.accumulate(arrival)[:-1] < first_after
    near_lag = slice(-2 * LAG_EVENTS, 1 - LAG_EVENTS)
    clean = first_after[near_lag][is_clean[near_lag]]
    return int(clean[-1]) - 1 if len(clean) else count
