"""Between stored rows and the table of memories that everything else works on."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from app.errors import StaleStateError
from app.events.times import now_us
from app.model.replay import MEMORY_SIZE, new_memories
from app.schedule.due import dues_of
from app.schedule.memory_table import ItemColumns, MemoryTable
from app.schedule.review_stats import REVIEW_STATS, new_review_stats
from app.schedule.rules import Learner
from app.service.core import Service
from app.service.edition import STATE_FORMAT, Edition
from app.store.memories import ItemMemory, Memory, MemoryKey, look_up
from app.store.users import User

_STATE = np.dtype("<f8")
_UNSEEN = Memory(
    new_memories(1).astype(_STATE).tobytes(), new_review_stats(1).tobytes(), None, None, "new"
)


def is_stale(user: User) -> bool:
    return user.last_event_us is not None and user.state_format != STATE_FORMAT


def require_current(users: Sequence[User]) -> None:
    if stale := {user.name for user in users if is_stale(user)}:
        raise StaleStateError(stale)


def present_us(user: User) -> int:
    """Now, or the user's last event if the server that took it has a clock that is ahead."""
    return now_us() if user.last_event_us is None else max(now_us(), user.last_event_us)


def as_learner(user: User) -> Learner:
    return Learner(user.learner, user.last_event_us, user.policy)


class Snapshot(NamedTuple):
    """Users on one edition, who are the table's learners."""

    edition: Edition
    users: Sequence[User]
    table: MemoryTable

    @classmethod
    def of(
        cls,
        edition: Edition,
        users: Sequence[User],
        rows: Sequence[ItemMemory],
        owner: Sequence[int] | None = None,
    ) -> "Snapshot":
        """With no `owner`, the rows are all the first user's."""
        require_current(users)
        stored = [memory or _UNSEEN for _, memory in rows]
        states = np.frombuffer(bytearray().join([memory.state for memory in stored]), _STATE)
        table = MemoryTable(
            edition.model,
            edition.policies,
            [as_learner(user) for user in users],
            np.zeros(len(rows), np.intp) if owner is None else np.array(owner, np.intp),
            ItemColumns.of([item for item, _ in rows]),
            states.reshape(-1, MEMORY_SIZE),
            np.frombuffer(bytearray().join([memory.standing for memory in stored]), REVIEW_STATS),
        )
        return cls(edition, users, table)

    def moved_to(self, table: MemoryTable) -> "Snapshot":
        users = [
            user._replace(learner=learner.state, last_event_us=learner.last_event_us)
            for user, learner in zip(self.users, table.learners, strict=True)
        ]
        return Snapshot(self.edition, users, table)

    def owner_names(self) -> list[str]:
        return [self.users[owner].name for owner in self.table.owner.tolist()]

    def stored_memories(self) -> dict[MemoryKey, Memory]:
        table = self.table
        keys = zip(self.owner_names(), table.items.id.tolist(), strict=True)
        packed = _row_bytes(table.states.astype(_STATE, copy=False)), _row_bytes(table.stats)
        return {
            key: Memory(state, stats, *due)
            for key, state, stats, due in zip(keys, *packed, dues_of(table.stats), strict=True)
        }


def _row_bytes(array: np.ndarray) -> list[bytes]:
    whole, size = array.tobytes(), max(array.strides[0], 1)
    return [whole[start : start + size] for start in range(0, len(whole), size)]


def read_snapshots(
    service: Service, connection: Connection, asked: Sequence[tuple[str, Sequence[str]]]
) -> list[tuple[Snapshot, list[int]]]:
    """For users with some items' names: a snapshot for each edition, and which of them it holds.

    Each entry is a learner of its own, with a row for each name in turn.
    """
    users, rows = look_up(connection, ((name, item) for name, items in asked for item in items))
    by_edition = defaultdict(list)
    for position, (name, _) in enumerate(asked):
        by_edition[users[name].edition].append(position)
    found = []
    for number, positions in by_edition.items():
        own = [asked[position] for position in positions]
        snapshot = Snapshot.of(
            service.edition(connection, number),
            [users[name] for name, _ in own],
            [rows[name, item] for name, items in own for item in items],
            [owner for owner, (_, items) in enumerate(own) for _ in items],
        )
        found.append((snapshot, positions))
    return found
