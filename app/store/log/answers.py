"""Queries that tell an import whether a quiz is stored already."""

from collections.abc import Collection, Iterable

from sqlalchemy import Connection, bindparam, select

from app.store.catalog.item_use import used_items
from app.store.catalog.items import find_items
from app.store.engine.sql import Keyed
from app.store.tables import ITEM_ID, events, items

_between = Keyed(
    lambda keys: (
        select(events.c.user_name, items.c.name, events.c.time_us, events.c.result)
        .join_from(events, keys, keys.c.user == events.c.user_name)
        .join(items, items.c.id == ITEM_ID)
        .where(events.c.time_us.between(bindparam("first_us"), bindparam("last_us")))
    ),
    user=events.c.user_name,
)


def answered_items(connection: Connection, names: Collection[str]) -> list[str]:
    name_of = {item.id: name for name, item in find_items(connection, names).items()}
    return [name_of[item_id] for item_id in sorted(used_items(connection, name_of))]


def answers_between(
    connection: Connection, users: Iterable[str], first_us: int, last_us: int
) -> list[tuple[str, str, int, float | None]]:
    """The user, item, time and result of each."""
    return _between(connection, [(user,) for user in users], first_us=first_us, last_us=last_us)
