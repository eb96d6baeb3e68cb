"""From events to stored state. Recording, undoing, rolling out and verifying all come here."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import wraps
from typing import Concatenate, NamedTuple, ParamSpec, TypeVar

import numpy as np
from sqlalchemy import Connection

from app.errors import StaleStateError
from app.schedule.apply import TableEvents, apply_events
from app.schedule.memory_table import MemoryTable
from app.service.columns import to_columns
from app.service.core import Service, current
from app.service.edition import STATE_FORMAT, Edition
from app.service.snapshot import Snapshot
from app.store.event_columns import EventColumns, event_columns
from app.store.items import Item, items_by_id
from app.store.memories import Memory, MemoryKey, find_memories, memories_of, save_memories
from app.store.tags import tags_changed_since
from app.store.users import User, lock_users, new_generation, save_states

QUICK_REPLAY_EVENTS = 500
"""A history that is replayed so fast that other requests may wait for it."""

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class Pending(NamedTuple):
    """Events, and the state that they follow on from, with a row for each memory they touch."""

    start: Snapshot
    events: TableEvents
    stored: dict[MemoryKey, Memory]

    def applied(self, connection: Connection) -> Snapshot:
        return self.start.moved_to(apply_events(as_scheduled(connection, self.start), self.events))


def as_scheduled(connection: Connection, snapshot: Snapshot) -> MemoryTable:
    """With the tags that items had in the snapshot's edition, which its tag policies go by."""
    edition, _, table = snapshot
    if not edition.policies.tags:
        return table
    # Read after the items, so that a change between the two reads is not missed.
    ids, tags = table.items.id.tolist(), table.items.tags.copy()
    earlier = tags_changed_since(connection, set(ids), edition.number)
    for row in np.flatnonzero(np.isin(ids, list(earlier))):
        tags[row] = earlier[ids[row]]
    return replace(table, items=table.items._replace(tags=tags), known_rules=None)


def _pending(
    connection: Connection,
    edition: Edition,
    users: Sequence[User],
    new: EventColumns,
    items: Mapping[int, Item],
) -> Pending:
    quiz_types: dict[str, int] = {}
    events, due_us, _ = to_columns(new, {user.name: n for n, user in enumerate(users)}, quiz_types)
    pairs, rows = np.unique(
        events.learner.astype(np.int64) << 32 | events.item, return_inverse=True
    )
    owner, item_ids = (pairs >> 32).tolist(), (pairs & 0xFFFFFFFF).tolist()
    keys = [(users[n].name, item_id) for n, item_id in zip(owner, item_ids, strict=True)]
    with_state = {user.name for user in users if user.last_event_us is not None}
    stored = find_memories(connection, [key for key in keys if key[0] in with_state])
    start = Snapshot.of(edition, users, [(items[key[1]], stored.get(key)) for key in keys], owner)
    events = events._replace(item=rows.astype(np.int32))
    return Pending(start, TableEvents(events, [*quiz_types], due_us), stored)


def _by_edition(
    service: Service, connection: Connection, users: Sequence[User]
) -> Iterator[tuple[Edition, list[User]]]:
    for number in {user.edition for user in users}:
        yield service.edition(connection, number), [u for u in users if u.edition == number]


def advance(
    service: Service,
    connection: Connection,
    users: Sequence[User],
    new: EventColumns,
    items: Mapping[int, Item],
) -> list[Snapshot]:
    """Store what these locked users' next events make of them and of the memories touched."""
    changed = []
    stamped = [u if u.last_event_us is not None else _blank(u) for u in users]
    for edition, own in _by_edition(service, connection, stamped):
        pending = _pending(connection, edition, own, new, items)
        changed.append(after := pending.applied(connection))
        save_memories(connection, pending.stored, after.stored_memories())
        save_states(connection, after.users)
    return changed


def _blank(user: User) -> User:
    return user._replace(learner=None, last_event_us=None, state_format=STATE_FORMAT)


def histories(
    service: Service, connection: Connection, users: Sequence[User], until_us: int | None = None
) -> Iterator[Pending]:
    """These users' events from the start, under the editions that they name."""
    for edition, own in _by_edition(service, connection, users):
        events = event_columns(connection, [user.name for user in own], until_us)
        items = items_by_id(connection, np.unique(events.item_id).tolist())
        yield _pending(connection, edition, [_blank(user) for user in own], events, items)


def from_scratch(
    service: Service, connection: Connection, users: Sequence[User], until_us: int | None = None
) -> list[Snapshot]:
    """What the event log gives for these users."""
    return [each.applied(connection) for each in histories(service, connection, users, until_us)]


def rebuild(service: Service, connection: Connection, users: Sequence[User]) -> list[Snapshot]:
    """Replace these locked users' stored state with what the event log gives."""
    renewed = [user._replace(generation=new_generation()) for user in users]
    changed = from_scratch(service, connection, renewed)
    for after in changed:
        before = memories_of(connection, [user.name for user in after.users])
        save_memories(connection, before, after.stored_memories())
        save_states(connection, after.users)
    return changed


def bring_up_to_date(service: Service, names: Collection[str]) -> int:
    """Rebuild those who are not on the current edition and state format. Returns how many."""
    with service.database.write() as connection:
        locked, now = lock_users(connection, names), current(connection)
        behind = [
            u._replace(edition=now.edition) for u in locked if (u.edition, u.state_format) != now
        ]
        rebuild(service, connection, behind)
    return len(behind)


def rebuilding_stale(
    read: Callable[Concatenate[Service, _Arguments], _Result],
) -> Callable[Concatenate[Service, _Arguments], _Result]:
    """After an upgrade, a read does not wait for the worker to reach its users."""

    @wraps(read)
    def on_current_state(
        service: Service, /, *arguments: _Arguments.args, **options: _Arguments.kwargs
    ) -> _Result:
        while True:
            try:
                return read(service, *arguments, **options)
            except StaleStateError as error:
                bring_up_to_date(service, error.users)

    return on_current_state
