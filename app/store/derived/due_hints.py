"""Queries on when users' items are due."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, and_, select, true

from app.store.engine.sql import Upsert
from app.store.tables import cohort_users, due_hints, users
from app.store.users.accounts import USER_COLUMNS, User, keep_unchanged


class DueHint(NamedTuple):
    user: str
    generation: int
    event_count: int
    warm_key: int
    catalog_revision: int
    last_event_us: int | None
    plain_until_us: int
    due_times: bytes


_save = Upsert(list(due_hints.c), key=["user_name"], update=due_hints.c.keys()[1:])


def save_hints(connection: Connection, hints: Sequence[DueHint]) -> None:
    """But for those whose users have changed meanwhile."""
    unchanged = keep_unchanged(connection, {hint.user: hint.generation for hint in hints})
    _save(connection, sorted(hint for hint in hints if hint.user in unchanged))


def users_with_hints(
    connection: Connection,
    key: int,
    active_since_us: int | None,
    after: str,
    limit: int,
    cohort: str | None,
) -> list[tuple[User, DueHint | None]]:
    """The next active users by name. A hint has this key, and is of their log as it is now."""
    size = len(USER_COLUMNS)
    active = true() if active_since_us is None else users.c.last_event_us >= active_since_us
    h, u = due_hints.c, users.c
    same_log = h.user_name == u.name, h.generation == u.generation, h.event_count == u.event_count
    holds = and_(*same_log, h.warm_key == key)
    query = select(*USER_COLUMNS, due_hints).outerjoin_from(users, due_hints, holds)
    if cohort is not None:
        member = (cohort_users.c.user_name == u.name) & (cohort_users.c.cohort == cohort)
        query = query.join(cohort_users, member)
    query = query.where(users.c.name > after, active).order_by(users.c.name).limit(limit)
    return [
        (User._make(row[:size]), None if row[size] is None else DueHint._make(row[size:]))
        for row in connection.execute(query)
    ]
