"""Queries on API keys, of which only digests are stored."""

from typing import NamedTuple

from sqlalchemy import Connection, func, insert, select, update

from app.store.tables import api_keys


class Key(NamedTuple):
    id: str
    name: str
    scope: str
    created_us: int
    revoked_us: int | None


def add_key(connection: Connection, key: Key, digest: bytes) -> None:
    connection.execute(insert(api_keys).values(**key._asdict(), digest=digest))


def list_keys(connection: Connection) -> list[Key]:
    query = select(*(api_keys.c[field] for field in Key._fields)).order_by(api_keys.c.created_us)
    return list(map(Key._make, connection.execute(query)))


def live_scope(connection: Connection, digest: bytes) -> str | None:
    live = (api_keys.c.digest == digest, api_keys.c.revoked_us.is_(None))
    scope: str | None = connection.scalar(select(api_keys.c.scope).where(*live))
    return scope


def mark_revoked(connection: Connection, key_id: str, now_us: int) -> bool:
    revoked_us = func.coalesce(api_keys.c.revoked_us, now_us)
    statement = update(api_keys).where(api_keys.c.id == key_id).values(revoked_us=revoked_us)
    return connection.execute(statement).rowcount == 1
