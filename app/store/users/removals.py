"""Queries on the names whose events have gone. Only a digest is kept, and only for a while."""

from collections.abc import Iterable
from hashlib import sha256

from sqlalchemy import Connection, delete, select

from app.model.log import MICROSECONDS_PER_DAY
from app.store.engine.sql import Upsert
from app.store.tables import removed_users

KEPT_DAYS = 90

c = removed_users.c
_note = Upsert(list(c), key=["user_digest"], update=["removed_us"])


def note_removals(connection: Connection, names: Iterable[str], now_us: int) -> None:
    _note(connection, sorted((sha256(name.encode()).hexdigest(), now_us) for name in names))


def drop_old_removals(connection: Connection, now_us: int) -> None:
    is_old = c.removed_us < now_us - KEPT_DAYS * MICROSECONDS_PER_DAY
    connection.execute(delete(removed_users).where(is_old))


def removed_since(connection: Connection, since_us: int) -> list[str]:
    query = select(c.user_digest).where(c.removed_us >= since_us).order_by(c.user_digest)
    return list(connection.scalars(query))
