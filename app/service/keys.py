"""API keys. A key is shown once; only its digest is stored."""

import os
import secrets
import time
from hashlib import sha256
from pathlib import Path

from sqlalchemy import Connection

from app.errors import NotFoundError
from app.events.times import now_us
from app.scopes import Scope
from app.service.core import Service
from app.store import keys
from app.store.keys import Key

# Half of the second within which a revoked key must stop working everywhere.
_TRUST_SECONDS = 0.5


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


class KeyChecker:
    """Finds a key's scope, and trusts a good answer for a moment to spare the database."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._trusted: dict[bytes, tuple[Scope, float]] = {}
        if supplied := service.settings.api_key:
            self._trusted[_digest(supplied.get_secret_value())] = (Scope.ADMIN, float("inf"))

    def remembered(self, secret: str) -> Scope | None:
        scope, until = self._trusted.get(_digest(secret), (None, 0.0))
        return scope if time.monotonic() < until else None

    def looked_up(self, secret: str) -> Scope | None:
        digest, until = _digest(secret), time.monotonic() + _TRUST_SECONDS
        with self._service.database.read() as connection:
            stored = keys.live_scope(connection, digest)
        if stored is None:
            return None
        self._trusted[digest] = (Scope(stored), until)
        return Scope(stored)
