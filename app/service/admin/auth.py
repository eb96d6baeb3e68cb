"""API keys and tokens. A secret is shown once; only its digest is stored."""

import math
import os
import secrets
import time
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection

from app.errors import ConflictError, NotFoundError
from app.events.times import MICROSECONDS_PER_SECOND, now_us
from app.scopes import Scope
from app.service.core import Service
from app.store.users import keys
from app.store.users.keys import Key
from app.store.users.keys import Teacher as Teacher

# Within the second after which a revoked key must have stopped working everywhere.
_TRUST_SECONDS = 0.8
_IN_USE_SECONDS = 60
_TOKEN_PREFIX, _TEACHER_PREFIX = "token_", "teacher_"  # the dashboard knows the second


def _digest(secret: str) -> bytes:
    # A key is 256 random bits, so a slow password hash would add nothing.
    return sha256(secret.encode()).digest()


def _add(connection: Connection, name: str, scope: Scope) -> tuple[Key, str]:
    key = Key(secrets.token_hex(4), name, scope, now_us(), revoked_us=None)
    secret = f"recall_{key.id}_{secrets.token_urlsafe(32)}"
    keys.add_key(connection, key, _digest(secret))
    return key, secret


def create_key(service: Service, name: str, scope: Scope) -> tuple[Key, str]:
    with service.database.write() as connection:
        return _add(connection, name, scope)


def list_keys(service: Service) -> list[Key]:
    with service.database.read() as connection:
        return keys.list_keys(connection)


def revoke_key(service: Service, key_id: str) -> None:
    with service.database.write() as connection:
        if not keys.mark_revoked(connection, key_id, now_us()):
            raise NotFoundError("no key has that id; `recall keys list` shows the ids")


def make_first_key(service: Service) -> Path | None:
    """If there is no key anywhere, make an admin key and return the file that holds it."""
    if service.settings.api_key or list_keys(service):
        return None
    with service.writing_shared() as connection:
        if keys.list_keys(connection):
            return None
        key, secret = _add(connection, "first admin key", Scope.ADMIN)
        path = service.settings.private_file("admin.key")
        if path.exists():  # it opens another database
            path = path.with_stem(f"admin-{key.id}")
        with open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(secret + "\n")
        return path


class Caller(NamedTuple):
    """Who is asking: a key with its scope, or a token with its one user or its teacher."""

    scope: Scope | None = None
    key_id: str | None = None
    user: str | None = None
    token_digest: bytes | None = None
    teacher: Teacher | None = None


def create_token(
    service: Service, issuer: Caller, user: str | Teacher, seconds: int
) -> tuple[str, int]:
    """A token and when it expires. Erasing the user or revoking the issuer voids it."""
    expires_us = now_us() + seconds * MICROSECONDS_PER_SECOND
    if isinstance(user, Teacher):
        secret = _TEACHER_PREFIX + secrets.token_urlsafe(32)
        with service.database.write() as connection:
            keys.drop_teachers(connection, now_us())
            keys.add_teacher(connection, user, _digest(secret), expires_us, issuer.key_id)
        return secret, expires_us
    # It carries its user's name, so that checking it touches only that user's rows.
    secret = f"{_TOKEN_PREFIX}{user.encode().hex()}_{secrets.token_urlsafe(32)}"
    with service.writing_to({user}, create=False) as (connection, found):
        if found and found[0].name != user:  # whoever next has a guest's device is not its owner
            raise ConflictError(f"user: was merged into '{found[0].name}'; ask for their token")
        keys.drop_expired_tokens(connection, user, now_us())
        keys.add_token(connection, user, _digest(secret), expires_us, issuer.key_id)
    return secret, expires_us


def withdraw_tokens(service: Service, cohort: str) -> None:
    with service.database.write() as connection:
        keys.drop_teachers(connection, now_us(), cohort)


class KeyChecker:
    """Finds who holds a secret. A good key is trusted for a moment, to spare the database."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._trusted: dict[bytes, tuple[Caller, float]] = {}
        self._in_use_until: dict[bytes, float] = {}
        if supplied := service.settings.api_key:
            self._trusted[_digest(supplied.get_secret_value())] = (Caller(Scope.ADMIN), math.inf)

    def remembered(self, secret: str) -> Caller | None:
        digest = _digest(secret)
        caller, until = self._trusted.get(digest, (None, 0.0))
        if caller and caller.key_id:
            self._in_use_until[digest] = time.monotonic() + _IN_USE_SECONDS
        return caller if time.monotonic() < until else None

    def looked_up(self, asked: Sequence[str]) -> list[Caller | None]:
        with self._service.database.read() as connection:
            found = {secret: self._look_up(connection, secret) for secret in set(asked)}
        return [found[secret] for secret in asked]

    def renew(self, connection: Connection) -> None:
        """Check the keys in use ahead of need, so that a slow sitting's requests do not wait."""
        for digest, until in self._in_use_until.copy().items():
            if time.monotonic() < until:
                self._key(connection, digest)

    def _look_up(self, connection: Connection, secret: str) -> Caller | None:
        digest = _digest(secret)
        if user := _user_in_token(secret):  # never trusted, so that an erasure ends it at once
            is_live = keys.is_live_token(connection, user, digest, now_us())
            return Caller(user=user, token_digest=digest) if is_live else None
        if secret.startswith(_TEACHER_PREFIX):
            teacher = keys.live_teacher(connection, digest, now_us())
            return Caller(token_digest=digest, teacher=teacher) if teacher else None
        return self._key(connection, digest)

    def _key(self, connection: Connection, digest: bytes) -> Caller | None:
        until = time.monotonic() + _TRUST_SECONDS
        if (key := keys.live_key(connection, digest)) is None:
            return None
        caller = Caller(Scope(key.scope), key.id)
        self._trusted[digest] = caller, until
        return caller


def _user_in_token(secret: str) -> str | None:
    if not secret.startswith(_TOKEN_PREFIX):
        return None
    try:
        user = bytes.fromhex(secret.removeprefix(_TOKEN_PREFIX).partition("_")[0]).decode()
    except ValueError:
        return None
    return None if "\0" in user else user
