"""Queries that tell an import whether a quiz is stored already."""

from collections.abc import Iterable

from sqlalchemy import Connection, bindparam, exists, select

from app.store.sql import Keyed
from app.store.tables import BY_ITEM, events, items, memories

_answered = Keyed(
    lambda keys: (
        select(items.c.name)
        .join(keys, keys.c.name == items.c.name)
        .where(exists().where(memories.c.item_id == items.c.id, BY_ITEM))
    ),
    name=items.c.name,
)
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
    return [row[0] for row in _answered(connection, [(name,) for name in names])]


def answers_between(
    connection: Connection, users: Iterable[str], first_us: int, last_us: int
) -> list[tuple[str, str, int, float | None]]:
    """The user, item, time and result of each."""
    rows = _between(connection, [(user,) for user in users], first_us=first_us, last_us=last_us)
    return [tuple(row) for row in rows]
