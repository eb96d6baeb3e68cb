"""Queries on live item effects."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, select

from app.store.engine.sql import Keyed, Upsert
from app.store.revisions import next_live_revision
from app.store.tables import live_items

Effect = tuple[float, ...]

_EFFECT = ("first_sight", "repeat", "variance")
_published = Keyed(
    lambda keys: (
        select(*live_items.c["item_id", *_EFFECT])
        .join_from(keys, live_items, keys.c.item_id == live_items.c.item_id)
        .where(live_items.c.version == bindparam("version", 0))
    ),
    item_id=live_items.c.item_id,
)
_save = Upsert(list(live_items.c), key=["version", "item_id"], update=["revision", *_EFFECT])


def published(connection: Connection, version: int, ids: Sequence[int]) -> dict[int, Effect]:
    return {row[0]: row[1:] for row in _published(connection, [(n,) for n in ids], version=version)}


def published_since(connection: Connection, version: int, revision: int) -> Sequence[Any]:
    """Rows of item id and the fields of an effect."""
    later = live_items.c.version == version, live_items.c.revision > revision
    query = select(*live_items.c["item_id", *_EFFECT]).where(*later)
    return connection.execute(query).all()


def save(connection: Connection, version: int, effects: Mapping[int, Effect]) -> None:
    revision = next_live_revision(connection)
    _save(connection, [(version, n, revision, *effect) for n, effect in effects.items()])
