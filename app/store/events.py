"""Queries on the event log."""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import Connection, FromClause, Select, and_, select, tuple_, update

from app.events.event import Event
from app.events.fields import split_tags
from app.store.database import Keyed, Rows, insert_rows
from app.store.tables import events, items

EventKey = tuple[str, str]
"""A user and an event id."""

_DETAILS = [events.c[field] for field in Event._fields[3:-1]]
_KEY = {"user": events.c.user_name, "id": events.c.id}


def _whole_events() -> Select[*tuple[Any, ...]]:
    return select(
        events.c.user_name, events.c.id, items.c.name, *_DETAILS, items.c.tags, events.c.arrival
    ).outerjoin_from(events, items, items.c.id == events.c.item_id)


def _event(row: Sequence[Any]) -> Event:
    return Event._make((*row[:-2], split_tags(row[-2])))


def _with_keys(keys: FromClause) -> Select[*tuple[Any, ...]]:
    matches = and_(keys.c.user == events.c.user_name, keys.c.id == events.c.id)
    return _whole_events().join(keys, matches)


_find = Keyed(_with_keys, **_KEY)
_undo = Keyed(
    lambda keys: update(events).where(tuple_(*_KEY.values()).in_(select(keys))).values(undone=True),
    **_KEY,
)
_live = Keyed(
    lambda keys: (
        select(
            events.c.user_name,
            events.c.arrival,
            events.c.received_us,
            events.c.item_id,
            *_DETAILS[:-1],
        )
        .join(keys, keys.c.user == events.c.user_name)
        .where(~events.c.undone)
    ),
    user=events.c.user_name,
)
_of_users = Keyed(
    lambda keys: (
        _whole_events()
        .join(keys, keys.c.user == events.c.user_name)
        .order_by(events.c.user_name, events.c.arrival)
    ),
    user=events.c.user_name,
)


def find_events(connection: Connection, keys: Sequence[EventKey]) -> dict[EventKey, Event]:
    return {(row[0], row[1]): _event(row) for row in _find(connection, keys)} if keys else {}


def stored_row(event: Event, arrival: int, received_us: int, item_id: int | None) -> Sequence[Any]:
    return (event.user, arrival, received_us, event.id, item_id, *event[3:-1])


def live_row(stored: Sequence[Any]) -> Sequence[Any]:
    """A stored row as `live_events` would give it."""
    return (*stored[:3], *stored[4:-1])


def append_events(connection: Connection, rows: Rows) -> None:
    insert_rows(connection, events, rows)


def mark_undone(connection: Connection, keys: Sequence[EventKey]) -> None:
    if keys:
        _undo(connection, keys)


def live_events(connection: Connection, users: Iterable[str]) -> Rows:
    """The events that count, in no order: user, arrival, time received, item id, then content."""
    return _live(connection, [(user,) for user in users]).all()


def events_of(connection: Connection, users: Iterable[str]) -> list[Event]:
    """All events, undone or not, by user and arrival, with their items' present tags."""
    return [_event(row) for row in _of_users(connection, [(user,) for user in users])]


def history_page(
    connection: Connection, user: str, item: str | None, after: int, limit: int
) -> list[tuple[int, Event]]:
    """One user's events with their arrival numbers."""
    query = _whole_events().where(events.c.user_name == user, events.c.arrival > after)
    if item is not None:
        query = query.where(items.c.name == item)
    rows = connection.execute(query.order_by(events.c.arrival).limit(limit))
    return [(row[-1], _event(row)) for row in rows]
