"""Queries on the event log."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from sqlalchemy import (
    Boolean,
    Connection,
    FromClause,
    Select,
    and_,
    bindparam,
    case,
    func,
    select,
    update,
)

from app.events.event import Event
from app.events.fields import split_tags
from app.store.sql import Keyed, Rows, insert_rows
from app.store.tables import COUNTED_US, event_aliases, events, items

EventKey = tuple[str, str]
"""A user and an event id."""

_DETAILS = [events.c[field] for field in Event._fields if field in events.c and field != "id"]
_own_columns_of = attrgetter(*(c.name for c in events.c if c.name in Event._fields))
_KEY = {"user": events.c.user_name, "id": events.c.id}


def _whole_events(source: FromClause = events) -> Select[*tuple[Any, ...]]:
    return select(
        *(events.c.user_name, events.c.id, items.c.name, *_DETAILS, items.c.tags),
        events.c.arrival,
    ).outerjoin_from(source, items, items.c.id == events.c.item_id)


def _event(row: Sequence[Any]) -> Event:
    *fields, tags, _arrival = row
    return Event._make((*fields, split_tags(tags)))


def _with_keys(keys: FromClause) -> Select[*tuple[Any, ...]]:
    """Each with the id that it was asked by, which after a merge may be an alias."""
    other = event_aliases.c
    asked = keys.outerjoin(
        event_aliases, and_(other.user_name == keys.c.user, other.alias == keys.c.id)
    )
    matches = and_(
        keys.c.user == events.c.user_name, func.coalesce(other.id, keys.c.id) == events.c.id
    )
    return _whole_events(asked.join(events, matches)).add_columns(keys.c.id)


_find = Keyed(_with_keys, **_KEY)
_earliest = Keyed(
    lambda keys: (
        select(events.c.user_name, func.min(COUNTED_US))
        .join(keys, and_(keys.c.user == events.c.user_name, keys.c.id == events.c.id))
        .where(events.c.time_us.is_not(None))
        .group_by(events.c.user_name)
    ),
    **_KEY,
)
_same_time = events.c.time_us.is_not_distinct_from(bindparam("at", type_=events.c.time_us.type))
# What changes is received anew, for `export --since`, unless it would then count from later.
_counts_from_receipt = and_(
    _same_time, events.c.time_us > events.c.received_us, ~bindparam("is_undone", type_=Boolean)
)
_rewrite = (
    update(events)
    .where(events.c.user_name == bindparam("of_user"), events.c.id == bindparam("with_id"))
    .values(
        received_us=case((_counts_from_receipt, events.c.received_us), else_=bindparam("now_us"))
    )
)


def find_events(connection: Connection, keys: Sequence[EventKey]) -> dict[EventKey, Event]:
    return {(row[0], row[-1]): _event(row[:-1]) for row in _find(connection, keys)} if keys else {}


def earliest_times(connection: Connection, keys: Sequence[EventKey]) -> dict[str, int]:
    """By user, the earliest time from which one of these stored events counts."""
    return dict(_earliest(connection, keys)) if keys else {}


def stored_row(event: Event, arrival: int, received_us: int, item_id: int | None) -> Sequence[Any]:
    return (event.user, arrival, received_us, item_id, *_own_columns_of(event))


def append_events(connection: Connection, rows: Rows) -> None:
    insert_rows(connection, events, rows)


def rewrite_events(
    connection: Connection, changed: Sequence[tuple[Event, int | None]], now_us: int
) -> None:
    """Undo or correct stored events, each given with its item's id."""
    rows = [
        {"of_user": event.user, "with_id": event.id, "item_id": item_id}
        | {"at": event.time_us, "now_us": now_us, "is_undone": event.undone}
        | {column.name: getattr(event, column.name) for column in _DETAILS}
        for event, item_id in changed
    ]
    if rows:
        connection.execute(_rewrite, rows)


def history_page(
    connection: Connection, user: str, item: str | None, after: int, limit: int
) -> list[tuple[int, Event]]:
    """One user's events with their arrival numbers."""
    query = _whole_events().where(events.c.user_name == user, events.c.arrival > after)
    if item is not None:
        query = query.where(items.c.name == item)
    rows = connection.execute(query.order_by(events.c.arrival).limit(limit))
    return [(row[-1], _event(row)) for row in rows]


def events_on(connection: Connection, user: str, item_id: int, after_arrival: int) -> Rows:
    """Those that move one memory's recall, in order: time, result, quiz type and action."""
    c = events.c
    query = select(COUNTED_US, c.result, c.quiz_type, c.action).where(
        c.user_name == user,
        c.arrival > after_arrival,
        c.item_id == item_id,
        ~c.undone,
        c.action.is_(None) | (c.action == "reset"),
    )
    return connection.execute(query.order_by(COUNTED_US, c.arrival)).all()
