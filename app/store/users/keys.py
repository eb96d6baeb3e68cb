"""Queries on API keys and tokens, of which only digests are stored."""

from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, false, func, insert, select, update

from app.store.engine.sql import Keyed
from app.store.tables import api_keys, teacher_tokens, tokens


class Key(NamedTuple):
    id: str
    name: str
    scope: str
    created_us: int
    revoked_us: int | None


class Teacher(NamedTuple):
    cohorts: list[str]
    tags: list[str]  # which they may set; if there are none, any


_KEYS = select(*(api_keys.c[field] for field in Key._fields))


def add_key(connection: Connection, key: Key, digest: bytes) -> None:
    connection.execute(insert(api_keys).values(**key._asdict(), digest=digest))


def list_keys(connection: Connection) -> list[Key]:
    return list(map(Key._make, connection.execute(_KEYS.order_by(api_keys.c.created_us))))


def live_key(connection: Connection, digest: bytes) -> Key | None:
    query = _KEYS.where(api_keys.c.digest == digest, api_keys.c.revoked_us.is_(None))
    row = connection.execute(query).first()
    return Key._make(row) if row else None


def mark_revoked(connection: Connection, key_id: str, now_us: int) -> bool:
    revoked_us = func.coalesce(api_keys.c.revoked_us, now_us)
    statement = update(api_keys).where(api_keys.c.id == key_id).values(revoked_us=revoked_us)
    return connection.execute(statement).rowcount == 1


def add_token(
    connection: Connection, user: str, digest: bytes, expires_us: int, key_id: str | None
) -> None:
    values = {"user_name": user, "digest": digest, "expires_us": expires_us, "key_id": key_id}
    connection.execute(insert(tokens).values(values))


def drop_expired_tokens(connection: Connection, user: str, now_us: int) -> None:
    expired = (tokens.c.user_name == user, tokens.c.expires_us <= now_us)
    connection.execute(delete(tokens).where(*expired))


_token = Keyed(
    lambda keys: (
        select(tokens.c.expires_us)
        .join(keys, keys.c.user == tokens.c.user_name)
        .outerjoin(api_keys, api_keys.c.id == tokens.c.key_id)
        .where(tokens.c.digest == bindparam("digest", b""), api_keys.c.revoked_us.is_(None))
    ),
    user=tokens.c.user_name,
)


def is_live_token(connection: Connection, user: str, digest: bytes, now_us: int) -> bool:
    found = _token(connection, [(user,)], digest=digest)
    return any(expires_us > now_us for (expires_us,) in found)


def add_teacher(
    connection: Connection, teacher: Teacher, digest: bytes, expires_us: int, key_id: str | None
) -> None:
    shared = {"digest": digest, "tags": teacher.tags, "expires_us": expires_us, "key_id": key_id}
    connection.execute(insert(teacher_tokens), [shared | {"cohort": c} for c in {*teacher.cohorts}])


def drop_teachers(connection: Connection, now_us: int, cohort: str | None = None) -> None:
    """Those whose tokens have expired, or name this cohort."""
    c = teacher_tokens.c
    named = c.digest.in_(select(c.digest).where(c.cohort == cohort)) if cohort else false()
    connection.execute(delete(teacher_tokens).where((c.expires_us <= now_us) | named))


def live_teacher(connection: Connection, digest: bytes, now_us: int) -> Teacher | None:
    c = teacher_tokens.c
    query = select(c.cohort, c.tags).outerjoin(api_keys, api_keys.c.id == c.key_id)
    is_live = c.digest == digest, c.expires_us > now_us, api_keys.c.revoked_us.is_(None)
    rows = connection.execute(query.where(*is_live)).all()
    return Teacher([row.cohort for row in rows], rows[0].tags) if rows else None
