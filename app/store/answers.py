"""Queries that tell an import whether a quiz is stored already."""

from collections.abc import Iterable

from sqlalchemy import Connection, bindparam, select

from app.store.item_use import remembered_items
from app.store.items import find_items
from app.store.sql import Keyed
from app.store.tables import events, items

_between = Keyed(
    lambda keys: (
        select(events.c.user_name, items.c.name, events.c.time_us, events.c.result)
        .join_from(events, keys, keys.c.user == events.c.user_name)
        .join(items, items.c.id == events.c.item_id)
        .where(events.c.time_us.between(bindparam("first_us"), bindparam("last_us")))
    ),
    user=events.c.user_name,
)


def answered_items(connection: Connection, names: Iterable[str]) -> list[str]:
    name_of = {item.id: name for name, item in find_items(connection, names).items()}
    return [name_of[item_id] for item_id in sorted(remembered_items(connection, name_of))]


def answers_between(
    connection: Connection, users: Iterable[str], first_us: int, last_us: int
) -> list[tuple[str, str, int, float | None]]:
    """The user, item, time and result of each."""
    rows = _between(connection, [(user,) for user in users], first_us=first_us, last_us=last_us)
    return [tuple(row) for row in rows]
