"""The one write path. A POST is a batch of one, an undo is an event, an import is many batches."""

from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from sqlalchemy import Connection

from app.events.event import Event
from app.events.times import now_us
from app.service.core import Service
from app.service.edition import Edition
from app.service.ingest.dedupe import Deduped, OnConflict, Outcome, Status, dedupe
from app.service.ingest.state import QUICK_REPLAY_EVENTS, DerivedState, advance, rebuild, store
from app.store.event_columns import EventColumns
from app.store.events import append_events, history_page, rewrite_events, stored_row
from app.store.items import Item, ensure_items, find_items
from app.store.memories import UNKNOWN_ITEM, Memory, MemoryKey, UserItem, as_subject, find_memories
from app.store.users import User


class Written(NamedTuple):
    outcomes: list[Outcome]
    changed: DerivedState
    items: dict[str, Item]


class Receipt(NamedTuple):
    outcomes: list[Outcome]
    users: dict[str, tuple[Edition, User]]
    subjects: dict[tuple[str, str | None], UserItem]  # by user and item, unless in conflict


def record(
    service: Service, events: Sequence[Event], on_conflict: OnConflict = OnConflict.REFUSE_ALL
) -> Receipt:
    """Store events in one transaction, and say how their memories stand afterwards."""
    with service.writing_to({event.user for event in events}) as (connection, users):
        return _record(service, connection, users, events, on_conflict)


def record_quick_ones(service: Service, events: Sequence[Event]) -> tuple[list[int], Receipt]:
    """Store those that need wait for no lock and replay no long history, and say which."""
    with service.writing_to({event.user for event in events}, wait=False) as (connection, users):
        free, now = {user.name: user for user in users}, now_us()

        def is_quick(event: Event) -> bool:
            if (user := free.get(event.user)) is None:
                return False
            is_late = (event.time_us or now) < (user.last_event_us or 0)
            return not (is_late and user.event_count > QUICK_REPLAY_EVENTS)

        taken = [row for row, event in enumerate(events) if is_quick(event)]
        quick = [events[row] for row in taken]
        return taken, _record(service, connection, users, quick, OnConflict.REFUSE_ALL)


def _record(
    service: Service,
    connection: Connection,
    users: Sequence[User],
    events: Sequence[Event],
    on_conflict: OnConflict,
) -> Receipt:
    outcomes, changed, items = write_events(service, connection, users, events, on_conflict)
    pairs = dict.fromkeys(
        (event.user, event.item)
        for event, outcome in zip(events, outcomes, strict=True)
        if event.item is not None and outcome.status is not Status.CONFLICT
    )
    if others := {item for _, item in pairs} - items.keys():
        items |= find_items(connection, others)
    keys = {(user, items[item].id) for user, item in pairs if item in items}
    memories = changed.memories | find_memories(connection, list(keys - changed.memories.keys()))
    latest = {user.name: user for user in (*users, *changed.users)}
    return Receipt(
        outcomes,
        {name: (service.edition(connection, u.edition), u) for name, u in latest.items()},
        {(user, item): _subject(user, item, items, memories) for user, item in pairs},
    )


def _subject(
    user: str, name: str, items: dict[str, Item], memories: dict[MemoryKey, Memory]
) -> UserItem:
    if item := items.get(name):
        return as_subject(
            (name, item.id, item.first_tags, memories.get((user, item.id)), item.tags)
        )
    return UserItem(name, UNKNOWN_ITEM, (), None)  # its event was undone before it came


def write_events(
    service: Service,
    connection: Connection,
    users: Sequence[User],
    events: Sequence[Event],
    on_conflict: OnConflict,
) -> Written:
    """Add events to the log and bring their users, who must be locked, up to date."""
    received_us = now_us()  # read under the locks, so that events stamped "now" are in order
    batch = dedupe(connection, users, events, received_us, on_conflict)
    first_tags = dict(map(attrgetter("item", "tags"), reversed(batch.rewritten + batch.new)))
    wanted = {item: {"tags": tags} for item, tags in first_tags.items() if item is not None}
    items = ensure_items(connection, wanted) if wanted else {}
    return Written(
        batch.outcomes, _apply(service, connection, users, batch, items, received_us), items
    )


def _apply(
    service: Service,
    connection: Connection,
    users: Sequence[User],
    batch: Deduped,
    items: dict[str, Item],
    received_us: int,
) -> DerivedState:
    """Users whose past changed are replayed; the rest go on from their stored state."""
    item_ids: dict[str | None, int | None] = {
        None: None,
        **{n: item.id for n, item in items.items()},
    }
    counts = {user.name: user.event_count for user in users}
    rows = []
    for event in batch.new:
        counts[event.user] = arrival = counts[event.user] + 1
        rows.append(stored_row(event, arrival, received_us, item_ids[event.item]))
    rewrite_events(connection, [(event, item_ids[event.item]) for event in batch.rewritten])

    live = [row for row, event in zip(rows, batch.new, strict=True) if not event.undone]
    last_us = {user.name: user.last_event_us for user in users if user.last_event_us is not None}
    continuing = [row for row in live if row[0] in last_us]
    past_changed = {event.user for event in batch.rewritten}
    past_changed |= {user for user, _, _, _, time_us, *_ in continuing if time_us < last_us[user]}
    changed = [
        user._replace(event_count=counts[user.name])
        for user in users
        if counts[user.name] > user.event_count or user.name in past_changed
    ]

    keys = {(user, item_id) for user, _, _, item_id, *_ in continuing if user not in past_changed}
    before = find_memories(connection, list(keys))
    start = DerivedState([user for user in changed if user.name not in past_changed], before)
    by_id = {item.id: item for item in items.values()}
    after = advance(service, connection, start, EventColumns.of_rows(live), by_id)
    append_events(connection, rows)
    store(connection, before, after)
    if past_changed:
        replayed = rebuild(service, connection, [u for u in changed if u.name in past_changed])
        return DerivedState(after.users + replayed.users, after.memories | replayed.memories)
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
