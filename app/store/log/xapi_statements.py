"""Queries on which user each xAPI statement belongs to, and whether it is voided."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sqlalchemy import Connection, select, update

from app.store.engine.sql import Matching, Upsert
from app.store.tables import statements


class Known(NamedTuple):
    user: str | None = None
    voided: bool = False


_find = Matching(select(statements), statements.c.id)
_create_or_lock = Upsert(list(statements.c), key=["id"], update=["id"])
_save = Upsert(list(statements.c), key=["id"], update=["user_name", "voided"])


def find_statements(connection: Connection, ids: Iterable[str]) -> dict[str, Known]:
    return {row[0]: Known._make(row[1:]) for row in _find(connection, ids)}


def lock_statements(connection: Connection, ids: Iterable[str]) -> dict[str, Known]:
    ordered = sorted(set(ids))
    _create_or_lock(connection, [(each, *Known()) for each in ordered])
    return find_statements(connection, ordered)


def save_statements(connection: Connection, known: Mapping[str, Known]) -> None:
    _save(connection, [(each, *value) for each, value in known.items()])


def move_statements(connection: Connection, source: str, target: str) -> None:
    own = statements.c.user_name == source
    connection.execute(update(statements).where(own).values(user_name=target))
