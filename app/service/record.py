"""The one write path. A POST is a batch of one, an undo is an event, an import is many batches."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import Connection

from app.errors import ConflictError
from app.events.event import Event
from app.events.times import now_us
from app.service.core import Edition, Service
from app.service.derive import State, advance, rebuild, store
from app.store.events import (
    EventKey,
    append_events,
    find_events,
    history_page,
    live_row,
    mark_undone,
    stored_row,
)
from app.store.items import Item, ensure_items, find_items
from app.store.memories import UNKNOWN_ITEM, Memory, MemoryKey, Subject, find_memories
from app.store.users import User


class Status(StrEnum):
    CREATED = "created"
    DUPLICATE = "duplicate"
    CONFLICT = "conflict"


class Outcome(NamedTuple):
    status: Status
    undone: bool
    differences: Sequence[str] = ()


class EventConflictError(ConflictError):
    def __init__(self, position: int, outcome: Outcome) -> None:
        super().__init__(conflict_cause(outcome))
        self.position = position


def conflict_cause(outcome: Outcome) -> str:
    return f"already belongs to an event with another {' and '.join(outcome.differences)}"


class Sorted(NamedTuple):
    """What a batch would do to the log."""

    outcomes: list[Outcome]
    new: list[Event]
    to_undo: list[EventKey]


class Receipt(NamedTuple):
    outcomes: list[Outcome]
    users: dict[str, tuple[User, Edition]]
    subjects: dict[tuple[str, str | None], Subject]  # by user and item, unless in conflict


_CREATED = Outcome(Status.CREATED, undone=False)


def record(service: Service, events: Sequence[Event], *, partial: bool = False) -> Receipt:
    """Store events and bring their users up to date, in one transaction.

    A conflict refuses the whole batch, or with `partial` only the event in conflict.
    """
    with service.writing_to({event.user for event in events}) as (connection, users):
        # Read under the locks, so that events stamped "now" are in order.
        received_us = now_us()
        batch = sort_out(connection, users, events, received_us)
        accepted = []
        for position, (event, outcome) in enumerate(zip(events, batch.outcomes, strict=True)):
            if outcome.status is not Status.CONFLICT:
                accepted.append(event)
            elif not partial:
                raise EventConflictError(position, outcome)

        first_tags = {e.item: e.tags or () for e in reversed(batch.new) if e.item is not None}
        items = ensure_items(connection, first_tags) if first_tags else {}
        pairs = dict.fromkeys((e.user, e.item) for e in accepted if e.item is not None)
        if others := {item for _, item in pairs} - items.keys():
            items |= find_items(connection, others)
        state = _apply(service, connection, users, batch, items, received_us)

        untouched = [
            key
            for user, item in pairs
            if item in items and (key := (user, items[item].id)) not in state.memories
        ]
        memories = state.memories | find_memories(connection, untouched)
        latest = {user.name: user for user in (*users, *state.users)}
        return Receipt(
            batch.outcomes,
            {name: (u, service.edition(connection, u.edition)) for name, u in latest.items()},
            {(user, item): _subject(user, item, items, memories) for user, item in pairs},
        )


def _subject(
    user: str, name: str, items: dict[str, Item], memories: dict[MemoryKey, Memory]
) -> Subject:
    if item := items.get(name):
        return Subject(name, item.id, item.first_tags, memories.get((user, item.id)))
    return Subject(name, UNKNOWN_ITEM, (), None)  # its event was undone before it came


def sort_out(
    connection: Connection, users: Sequence[User], events: Sequence[Event], received_us: int
) -> Sorted:
    """Tell new events from repeats and conflicts, as if they came one by one."""
    with_history = {user.name for user in users if user.event_count}
    stored = find_events(connection, [(e.user, e.id) for e in events if e.user in with_history])
    new: dict[EventKey, Event] = {}
    outcomes, to_undo = [], []
    for event in events:
        key = (event.user, event.id)
        earlier = stored.get(key) or new.get(key)
        if earlier is None:
            new[key] = event.completed(received_us)
            outcomes.append(Outcome(Status.CREATED, undone=True) if event.undone else _CREATED)
        elif differences := event.differences(earlier):
            outcomes.append(Outcome(Status.CONFLICT, earlier.undone, differences))
        else:
            if event.undone and not earlier.undone:
                (stored if key in stored else new)[key] = earlier._replace(undone=True)
                if key in stored:
                    to_undo.append(key)
            outcomes.append(Outcome(Status.DUPLICATE, event.undone or earlier.undone))
    return Sorted(outcomes, list(new.values()), to_undo)


def _apply(
    service: Service,
    connection: Connection,
    users: Sequence[User],
    batch: Sorted,
    items: dict[str, Item],
    received_us: int,
) -> State:
    """Write a batch. Users whose past changed are replayed; the rest go on from their state."""
    counts = {user.name: user.event_count for user in users}
    last_us = {user.name: user.last_event_us for user in users}
    past_changed = {user for user, _ in batch.to_undo}
    rows, live = [], []
    for event in batch.new:
        counts[event.user] += 1
        item_id = None if event.item is None else items[event.item].id
        rows.append(row := stored_row(event, counts[event.user], received_us, item_id))
        if not event.undone:
            live.append(live_row(row))
            last = last_us[event.user]
            if last is not None and event.time_us is not None and event.time_us < last:
                past_changed.add(event.user)
    append_events(connection, rows)
    mark_undone(connection, batch.to_undo)

    changed = [
        user._replace(event_count=counts[user.name])
        for user in users
        if counts[user.name] > user.event_count or user.name in past_changed
    ]
    going_on = [user for user in changed if user.name not in past_changed]
    live = [row for row in live if row[0] not in past_changed]
    keys = {(row[0], row[3]) for row in live if last_us[row[0]] is not None}
    before = find_memories(connection, list(keys))
    tags = {item.id: item.first_tags for item in items.values()}
    after = advance(service, connection, State(going_on, before), live, tags)
    store(connection, before, after)
    if past_changed:
        replayed = rebuild(service, connection, [u for u in changed if u.name in past_changed])
        return State(after.users + replayed.users, after.memories | replayed.memories)
    return after


def undo(service: Service, user: str, event_id: str) -> None:
    """Works before the event has come too: its id is then taken, and it will never count."""
    record(service, [Event(user, event_id, undone=True)])


def history(
    service: Service, user: str, item: str | None, after: int, limit: int
) -> list[tuple[int, Event]]:
    """A page of a user's events, each with its arrival number."""
    with service.database.read() as connection:
        return history_page(connection, user, item, after, limit)
