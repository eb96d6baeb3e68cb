"""Between stored rows and the table of memories that everything else works on."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from app.errors import StaleStateError
from app.events.times import now_us
from app.model.replay import MEMORY_SIZE, new_memories
from app.schedule.intervals.due import due_columns
from app.schedule.memories.memory_table import ItemColumns, MemoryTable
from app.schedule.memories.review_stats import REVIEW_STATS, new_review_stats
from app.schedule.policies.policy import merged_policy
from app.schedule.policies.rules import Learner
from app.service.core import Service
from app.service.edition import STATE_FORMAT, Edition
from app.store.memories import ItemMemory, Memory, MemoryKey, look_up
from app.store.users import User

_STATE = np.dtype("<f8")
_UNSEEN = Memory(
    new_memories(1).astype(_STATE).tobytes(), new_review_stats(1).tobytes(), None, None, "new", None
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
    redraws = user.events_since_redraw, user.redraw_period
    # The user's own settings lie over those of their arms.
    settings = merged_policy(user.arm_policy, user.policy) if user.arms else user.policy
    return Learner(
        user.learner, user.last_event_us, settings, *redraws, user.quiz_tally, user.quiz_type
    )


def with_state(user: User, learner: Learner) -> User:
    return user._replace(
        learner=learner.state,
        last_event_us=learner.last_event_us,
        events_since_redraw=learner.events_since_redraw,
        redraw_period=learner.redraw_period,
        quiz_tally=learner.quiz_tally,
        quiz_type=learner.quiz_type,
    )


def blank(user: User) -> User:
    """Before any event."""
    return with_state(user, Learner())._replace(state_format=STATE_FORMAT)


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
        return Snapshot(self.edition, list(map(with_state, self.users, table.learners)), table)

    def owner_names(self) -> list[str]:
        return [self.users[owner].name for owner in self.table.owner.tolist()]

    def stored_memories(self) -> dict[MemoryKey, Memory]:
        """A memory with no events is not stored."""
        table, exists = self.table, self.table.stats["has_events"].tolist()
        packed = _row_bytes(table.states.astype(_STATE, copy=False)), _row_bytes(table.stats)
        due_us, recall, reason = due_columns(table.stats)
        answered_us = [time_us or None for time_us in table.stats["first_answer_us"].tolist()]
        rows = map(Memory, *packed, due_us, recall, reason, answered_us)
        return dict(compress(zip(self._keys(), rows, strict=True), exists))

    def changed_in(self, later: "Snapshot") -> dict[MemoryKey, Memory | None]:
        """The rows that differ in a later state of the same table, as they are in this one."""
        rows = np.flatnonzero(
            (_as_bytes(self.table.states) != _as_bytes(later.table.states)).any(axis=1)
            | (_as_bytes(self.table.stats) != _as_bytes(later.table.stats)).any(axis=1)
        )
        changed = self._replace(table=self.table.take(rows))
        return dict.fromkeys(changed._keys()) | changed.stored_memories()

    def _keys(self) -> Iterator[MemoryKey]:
        return zip(self.owner_names(), self.table.items.id.tolist(), strict=True)


def _as_bytes(rows: np.ndarray) -> np.ndarray:
    return np.frombuffer(rows, np.uint8).reshape(len(rows), rows.strides[0] if len(rows) else 0)


def _row_bytes(array: np.ndarray) -> list[bytes]:
    rows: list[bytes] = np.frombuffer(array, f"V{array.strides[0]}").tolist() if len(array) else []
    return rows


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
