"""Queries on the earlier names of merged users and items. Callers ask only after a miss."""

from collections.abc import Collection, Iterable

from sqlalchemy import Connection, select

from app.store.sql import Keyed
from app.store.tables import item_aliases, items, user_aliases

_users = Keyed(
    lambda keys: select(user_aliases).join(keys, keys.c.name == user_aliases.c.user_name),
    name=user_aliases.c.user_name,
)
_items = Keyed(
    lambda keys: (
        select(item_aliases.c.name, items.c.name)
        .join_from(keys, item_aliases, keys.c.name == item_aliases.c.name)
        .join(items, items.c.id == item_aliases.c.item_id)
    ),
    name=item_aliases.c.name,
)


def present_users(connection: Connection, names: Iterable[str]) -> dict[str, str]:
    """For those that are earlier names, the name now."""
    keys = [(name,) for name in names]
    return dict(_users(connection, keys)) if keys else {}


def present_items(connection: Connection, names: Iterable[str]) -> dict[str, str]:
    keys = [(name,) for name in names]
    return dict(_items(connection, keys)) if keys else {}


def present_user(connection: Connection, name: str) -> str:
    return present_users(connection, [name]).get(name, name)


def earlier_names(connection: Connection, names: Collection[str]) -> list[tuple[str, str]]:
    """Each earlier name of these users, with the present one."""
    query = select(user_aliases).where(user_aliases.c.present_name.in_(names))
    return sorted((earlier, present) for earlier, present in connection.execute(query))


def earlier_users(connection: Connection, name: str) -> list[str]:
    return [earlier for earlier, _ in earlier_names(connection, [name])]
