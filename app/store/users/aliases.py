"""Queries on the names that users had before they were merged or renamed."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import Column, Connection, Text, delete, select, update

from app.store.engine.sql import Among, Keyed, insert_rows
from app.store.tables import user_aliases, users


class Alias(NamedTuple):
    name: str
    user: str  # the name now
    id_name: str | None


c, _ALL = user_aliases.c, select(user_aliases)
_by_name = Keyed(lambda keys: _ALL.where(Among(c.user_name, keys.c.name)), True, name=c.user_name)
_by_user = Keyed(
    lambda keys: _ALL.where(Among(c.present_name, keys.c.name)), True, name=Column(Text)
)


def canonical_users(connection: Connection, names: Iterable[str]) -> dict[str, str]:
    """For those that are aliases, the name now."""
    keys = [(name,) for name in names]
    return {row[0]: row[1] for row in _by_name(connection, keys)} if keys else {}


def canonical_user(connection: Connection, name: str) -> str:
    return canonical_users(connection, [name]).get(name, name)


def aliases_of(connection: Connection, users: Iterable[str]) -> list[Alias]:
    keys = [(name,) for name in users]
    return sorted(map(Alias._make, _by_user(connection, keys))) if keys else []


def add_aliases(connection: Connection, aliases: Sequence[Alias], now_us: int) -> None:
    """They are one user's."""
    insert_rows(connection, user_aliases, aliases)
    connection.execute(
        update(users).where(users.c.name == aliases[0].user).values(merged_us=now_us)
    )


def drop_alias(connection: Connection, name: str) -> None:
    connection.execute(delete(user_aliases).where(c.user_name == name))
