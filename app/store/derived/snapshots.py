"""Queries on snapshots of users' state."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, FromClause, Select, and_, select

from app.store.engine.sql import Keyed, Upsert
from app.store.tables import snapshots, users
from app.store.users.accounts import USER_COLUMNS, User, keep_unchanged


class Snapshot(NamedTuple):
    user: str
    state_key: int
    generation: int
    event_count: int
    state: bytes


def _with_users(keys: FromClause) -> Select[*tuple[Any, ...]]:
    s = snapshots.c
    holds = and_(
        s.user_name == keys.c.name, s.state_key == keys.c.key, s.generation == users.c.generation
    )
    source = keys.outerjoin(users, users.c.name == keys.c.name).outerjoin(snapshots, holds)
    return select(*USER_COLUMNS, s.event_count, s.state).select_from(source)


_read = Keyed(_with_users, True, name=users.c.name, key=snapshots.c.state_key)
_save = Upsert(list(snapshots.c), key=["user_name"], update=snapshots.c.keys()[1:])


def users_with_snapshots(
    connection: Connection, names: Iterable[str], state_key: int
) -> dict[str, tuple[User, Snapshot | None]]:
    """Those that exist, each with their snapshot if it has this key and their generation."""
    found = {}
    for *columns, count, state in _read(connection, [(name, state_key) for name in names]):
        if (user := User._make(columns)).name is not None:
            snapshot = Snapshot(user.name, state_key, user.generation, count, state)
            found[user.name] = user, None if state is None else snapshot
    return found


def save_snapshots(connection: Connection, new: Sequence[Snapshot]) -> None:
    """But for those whose users have changed meanwhile."""
    unchanged = keep_unchanged(connection, {each.user: each.generation for each in new})
    _save(connection, sorted(each for each in new if each.user in unchanged))
