"""Undos for users who do not exist, and who may have been erased: so no name is stored.

An event's id may hold the name too. It is masked with bytes that only the name gives.
"""

from collections.abc import Iterable
from hashlib import sha256, shake_256

from sqlalchemy import Connection, delete, select

from app.model.log import MICROSECONDS_PER_DAY
from app.store.engine.sql import Matching, Upsert
from app.store.tables import early_undos

KEPT_US = 30 * MICROSECONDS_PER_DAY

c = early_undos.c
_keep = Upsert(list(c), key=["user_digest", "id_digest"], update=["expires_us"])
_find = Matching(select(early_undos), c.user_digest)
_drop = Matching(delete(early_undos), c.user_digest)


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()


def _masked(data: bytes, user: str, id_digest: str) -> bytes:
    """Doing it twice gives the data back."""
    mask = shake_256(f"{id_digest}{user}".encode()).digest(len(data))
    return bytes(one ^ other for one, other in zip(data, mask, strict=True))


def keep_early_undo(connection: Connection, user: str, event_id: str, now_us: int) -> None:
    drop_expired_undos(connection, now_us)
    id_digest = _digest(f"{user}\0{event_id}")
    masked = _masked(event_id.encode(), user, id_digest)
    _keep(connection, [(_digest(user), id_digest, masked, now_us + KEPT_US)])


def drop_expired_undos(connection: Connection, now_us: int) -> None:
    # Looked for first, because on Citus even a deletion of nothing locks every node's copy.
    expired = c.expires_us <= now_us
    if connection.execute(select(c.expires_us).where(expired).limit(1)).first():
        connection.execute(delete(early_undos).where(expired))


def take_early_undos(
    connection: Connection, users: Iterable[str], now_us: int
) -> list[tuple[str, str]]:
    """Remove those of these users, and give each one's user and event id."""
    named = {_digest(user): user for user in users}
    found = _find(connection, named)
    _drop(connection, {row[0] for row in found})
    return [
        (named[digest], _masked(masked, named[digest], id_digest).decode())
        for digest, id_digest, masked, expires_us in sorted(found, key=lambda row: row[-1])
        if expires_us > now_us
    ]
