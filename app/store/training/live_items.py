"""Queries on live item effects."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, select

from app.store.engine.sql import Matching, Upsert
from app.store.revisions import next_live_revision
from app.store.tables import live_items

Effect = tuple[float, ...]

_EFFECT = ("first_sight", "repeat", "variance")
c = live_items.c
_EFFECTS = select(*c["item_id", *_EFFECT])
_published = Matching(_EFFECTS.where(c.version == bindparam("version", 0)), c.item_id)
_save = Upsert(list(c), key=["version", "item_id"], update=["revision", *_EFFECT])


def published(connection: Connection, version: int, ids: Sequence[int]) -> dict[int, Effect]:
    return {row[0]: row[1:] for row in _published(connection, ids, version=version)}


def published_since(connection: Connection, version: int, revision: int) -> Sequence[Any]:
    """Rows of item id and the fields of an effect."""
    return connection.execute(_EFFECTS.where(c.version == version, c.revision > revision)).all()


def save(connection: Connection, version: int, effects: Mapping[int, Effect]) -> None:
    revision = next_live_revision(connection)
    _save(connection, [(version, n, revision, *effect) for n, effect in effects.items()])
