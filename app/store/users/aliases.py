"""Queries on the names that users had before they were merged or renamed."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, delete, select, update

from app.store.engine.sql import Matching, insert_rows
from app.store.tables import user_aliases, users


class Alias(NamedTuple):
    name: str
    user: str  # the name now
    id_name: str | None


c = user_aliases.c
_by_name = Matching(select(user_aliases), c.user_name, prepare=True)
_by_user = Matching(select(user_aliases), c.present_name, prepare=True)


def canonical_users(connection: Connection, names: Iterable[str]) -> dict[str, str]:
    """For those that are aliases, the name now."""
    return {row[0]: row[1] for row in _by_name(connection, names)}


def canonical_user(connection: Connection, name: str) -> str:
    return canonical_users(connection, [name]).get(name, name)


def aliases_of(connection: Connection, users: Iterable[str]) -> list[Alias]:
    return sorted(map(Alias._make, _by_user(connection, users)))


def add_aliases(connection: Connection, aliases: Sequence[Alias], now_us: int) -> None:
    """They are one user's."""
    insert_rows(connection, user_aliases, aliases)
    own = users.c.name == aliases[0].user
    connection.execute(update(users).where(own).values(merged_us=now_us))


def drop_alias(connection: Connection, name: str) -> None:
    connection.execute(delete(user_aliases).where(c.user_name == name))
