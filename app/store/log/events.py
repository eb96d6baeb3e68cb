"""Queries on the event log."""

from collections.abc import Collection, Iterator, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import (
    Boolean,
    Connection,
    FromClause,
    Select,
    and_,
    bindparam,
    case,
    delete,
    or_,
    select,
    type_coerce,
    update,
)
from sqlalchemy.types import NullType

from app.events.event import Event
from app.events.fields import split_tags
from app.store.engine.sql import Keyed, Tuples, insert_rows
from app.store.tables import BY_ITEM, COUNTED_US, ITEM_ID, events, item_aliases, items, users

EventKey = tuple[str, str]
"""A user and an event id."""


class Logged(NamedTuple):
    """An event with its place in its user's log."""

    event: Event
    arrival: int = 0
    received_us: int = 0
    item_id: int | None = None


e = events.c
OWN_COLUMNS = [column for column in e if column.name in Event._fields]
own_values = attrgetter(*(column.name for column in OWN_COLUMNS))
_DETAILS = [e[field] for field in Event._fields if field in e and field != "id"]
_PLACE = e["arrival", "received_us", "item_id"]
_PAGE_EVENTS = 20_000


def _whole_events(source: FromClause = events) -> Select[*tuple[Any, ...]]:
    columns = e.user_name, e.id, items.c.name, *_DETAILS, items.c.tags, *_PLACE
    return select(*columns).select_from(source.outerjoin(items, items.c.id == ITEM_ID))


def _logged(row: Sequence[Any]) -> Logged:
    *fields, tags = row[: -len(_PLACE)]
    return Logged(Event._make((*fields, split_tags(tags))), *row[-len(_PLACE) :])


def _with_ids(keys: FromClause) -> Select[*tuple[Any, ...]]:
    return _whole_events(keys.join(events, and_(keys.c.user == e.user_name, keys.c.id == e.id)))


_find = Keyed(_with_ids, user=e.user_name, id=e.id)
_same_time = e.time_us.is_not_distinct_from(bindparam("at", type_=e.time_us.type))
# What changes is received anew, for `export --since`, unless it would then count from later.
_counts_from_receipt = and_(
    _same_time, e.time_us > e.received_us, ~bindparam("is_undone", type_=Boolean)
)
_rewrite = (
    update(events)
    .where(e.user_name == bindparam("of_user"), e.arrival == bindparam("of_arrival"))
    .values(received_us=case((_counts_from_receipt, e.received_us), else_=bindparam("now_us")))
)


def find_events(connection: Connection, keys: Sequence[EventKey]) -> dict[EventKey, Logged]:
    return {(row[0], row[1]): _logged(row) for row in _find(connection, keys)}


def append_events(connection: Connection, new: Sequence[Logged]) -> None:
    rows = [
        (event.user, arrival, received_us, item_id, *own_values(event))
        for event, arrival, received_us, item_id in new
    ]
    insert_rows(connection, events, rows)


def rewrite_events(connection: Connection, changed: Sequence[Logged], now_us: int) -> None:
    """Undo or correct stored events."""
    rows = [
        {"of_user": event.user, "of_arrival": arrival, "item_id": item_id}
        | {"at": event.time_us, "now_us": now_us, "is_undone": event.undone}
        | {column.name: getattr(event, column.name) for column in _DETAILS}
        for event, arrival, _, item_id in changed
    ]
    if rows:
        connection.execute(_rewrite, rows)


def remove_events_after(connection: Connection, user: str, arrival: int) -> None:
    connection.execute(delete(events).where(e.user_name == user, e.arrival > arrival))


def user_events(
    connection: Connection,
    user: str,
    item_ids: Collection[int] | None = None,
    after: int = 0,
    limit: int | None = None,
) -> list[Logged]:
    """By arrival."""
    wanted = [e.user_name == user, e.arrival > after]
    if item_ids is not None:
        wanted += _on_items(item_ids)
    elif limit:  # or, on rows that it has no statistics for, PostgreSQL would sort all the rest
        page = select(e.arrival).where(*wanted).order_by(e.arrival).offset(limit - 1).limit(1)
        if last := connection.execute(page).scalar():
            wanted.append(e.arrival <= last)
    query = _whole_events().where(*wanted).order_by(e.arrival).limit(limit)
    return list(map(_logged, connection.execute(query)))


def _on_items(item_ids: Collection[int], undone: Sequence[bool] = (False, True)) -> list[Any]:
    """Every column of the index is named, so that it leads straight to one user's rows."""
    return [e.item_id.in_(item_ids), e.undone.in_(undone), BY_ITEM]


def events_on(connection: Connection, user: str, item_ids: Collection[int]) -> Tuples:
    """Those that move one memory's recall, in order: time, result, quiz type and action."""
    query = select(COUNTED_US, e.result, e.quiz_type, e.action).where(
        e.user_name == user,
        *_on_items(item_ids, [False]),
        e.action.is_(None) | (e.action == "reset"),
    )
    return connection.execute(query.order_by(COUNTED_US, e.arrival)).all()


def event_pages(connection: Connection, user: str | None, since_us: int | None) -> Iterator[Tuples]:
    """Rows of an event's fields but its tags, with the item as its id. It needs a snapshot.

    One statement: were each page its own, PostgreSQL might sort all the rest for each.
    """
    # As SQLite has them, since to make booleans one by one would take as long as the query.
    details = (type_coerce(c, NullType) if isinstance(c.type, Boolean) else c for c in _DETAILS)
    query = select(e.user_name, e.id, ITEM_ID, *details).order_by(e.user_name, e.arrival)
    if user is not None:
        query = query.where(e.user_name == user)
    if since_us is not None:
        users_merged = select(users.c.name).where(users.c.merged_us >= since_us)
        items_merged = select(item_aliases.c.item_id).where(item_aliases.c.merged_us >= since_us)
        changed = [e.received_us >= since_us]
        for column, merged in ((e.user_name, users_merged), (ITEM_ID, items_merged)):
            if connection.execute(merged.limit(1)).first():
                changed.append(column.in_(merged))
        query = query.where(or_(*changed))
    with connection.execute(query.execution_options(yield_per=_PAGE_EVENTS)) as result:
        yield from result.partitions()
