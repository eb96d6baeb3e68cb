"""Reading events, with the state that they follow on from. Nothing here writes."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from app.model.log import Kind
from app.schedule.intervals.due import set_due_times
from app.schedule.memories.apply import TableEvents, apply_events, reaches_redraw
from app.schedule.memories.memory_table import MemoryTable
from app.service.columns import to_columns
from app.service.core import Service
from app.service.edition import Edition
from app.service.snapshot import Snapshot, as_learner, blank, is_stale
from app.store.checkpoints import Checkpoint, Earlier, earlier_memories, read_checkpoint
from app.store.event_columns import EventColumns, event_columns
from app.store.items import Item, items_by_id
from app.store.memories import Memory, MemoryKey, find_memories, memories_of
from app.store.tags import tags_changed_since
from app.store.users import User


class Pending(NamedTuple):
    """Events, and a table with every memory that they will change."""

    start: Snapshot
    events: TableEvents
    arrival: NDArray[np.int64]
    stored: dict[MemoryKey, Memory]  # those that were read, as they are stored now
    earlier: Earlier

    def applied(self) -> Snapshot:
        return self.start.moved_to(apply_events(self.start.table, self.events))


def pending(
    connection: Connection,
    edition: Edition,
    users: Sequence[User],
    new: EventColumns,
    items: Mapping[int, Item],
    earlier: Earlier | None = None,
    also: Collection[int] | None = (),
) -> Pending:
    """For users as they stood before these events, with `earlier` memories in place of stored ones.

    The table `also` has these items, or with None all of the users' memories.
    """
    quiz_types: dict[str, int] = {}
    owners, earlier = {user.name: n for n, user in enumerate(users)}, earlier or {}
    columns = to_columns(new, owners, quiz_types)
    events, counts = columns.events, Counter(columns.events.learner.tolist())
    reviewers = set(events.learner[events.kind == Kind.REVIEW].tolist())
    with_state = {user.name for user in users if user.last_event_us is not None}
    whole = {
        user.name
        for n, user in enumerate(users)
        if user.name in with_state
        and (also is None or reaches_redraw(as_learner(user), counts[n], n in reviewers))
    }
    stored = memories_of(connection, whole) if whole else {}

    # A row's owner and item id, packed into one number that sorts by both.
    touched = events.learner.astype(np.int64) << 32 | events.item
    others = [*stored, *earlier, *((name, item_id) for name in owners for item_id in also or ())]
    pairs = np.union1d(touched, np.array([owners[u] << 32 | n for u, n in others], np.int64))
    owner, item_ids = (pairs >> 32).tolist(), (pairs & 0xFFFFFFFF).tolist()
    keys = [(users[n].name, item_id) for n, item_id in zip(owner, item_ids, strict=True)]
    partial = with_state - whole
    stored |= find_memories(connection, [key for key in keys if key[0] in partial])
    if missing := set(item_ids) - items.keys():
        items = {**items, **items_by_id(connection, missing)}

    then = stored | earlier if earlier else stored
    start = Snapshot.of(edition, users, [(items[key[1]], then.get(key)) for key in keys], owner)
    table = as_scheduled(connection, start)
    if earlier:  # the policy may have changed since they were kept
        set_due_times(table.model, table.rules, table.states, table.stats)
    events = events._replace(item=pairs.searchsorted(touched).astype(np.int32))
    unfitted_us = columns.received_us * (columns.received_us > edition.received_until_us)
    to_apply = TableEvents(events, [*quiz_types], columns.due_us, unfitted_us)
    return Pending(start._replace(table=table), to_apply, columns.arrival, stored, earlier)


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


def by_edition(
    service: Service, connection: Connection, users: Sequence[User]
) -> Iterator[tuple[Edition, list[User]]]:
    for number in {user.edition for user in users}:
        yield service.edition(connection, number), [u for u in users if u.edition == number]


def from_scratch(service: Service, connection: Connection, users: Sequence[User]) -> list[Snapshot]:
    """What the event log gives for these users, under the editions that they name."""
    found = []
    for edition, own in by_edition(service, connection, users):
        events = event_columns(connection, [user.name for user in own])
        found.append(pending(connection, edition, list(map(blank, own)), events, {}).applied())
    return found


def checkpoint_before(connection: Connection, user: User, time_us: int) -> Checkpoint | None:
    checkpoint = None if is_stale(user) else read_checkpoint(connection, user)
    return checkpoint if checkpoint and (checkpoint.user.last_event_us or 0) < time_us else None


def history(
    service: Service,
    connection: Connection,
    user: User,
    checkpoint: Checkpoint | None,
    until_us: int | None = None,
    also: Collection[int] | None = (),
) -> Pending:
    """One user's events, from a checkpoint or from the start."""
    then, after_arrival = checkpoint or (blank(user), 0)
    events = event_columns(connection, [user.name], then.last_event_us, until_us, after_arrival)
    earlier = earlier_memories(connection, user.name) if checkpoint else {}
    edition = service.edition(connection, user.edition)
    return pending(connection, edition, [then], events, {}, earlier, also)
