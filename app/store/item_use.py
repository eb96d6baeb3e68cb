"""Queries on whether anyone has an item, and removing those that nobody has."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Connection, Table, delete, exists, select, text

from app.store.database import on_citus
from app.store.items import next_revision
from app.store.sql import Keyed
from app.store.tables import BY_ITEM, events, items, memories


class _Present:
    """Which of some item ids are in a per-user table, where `indexed` holds."""

    def __init__(self, table: Table, indexed: Any) -> None:
        item_id = table.c.item_id
        self._first_of_each = Keyed(
            lambda keys: select(keys).where(exists().where(item_id == keys.c.id, indexed)),
            id=item_id,
        )
        # Citus cannot ask every shard about each key in turn, and so reads all of an item's rows.
        self._all_of_each = Keyed(
            lambda keys: select(item_id).distinct().join(keys, item_id == keys.c.id).where(indexed),
            id=item_id,
        )

    def __call__(self, connection: Connection, ids: Collection[int]) -> set[int]:
        query = self._all_of_each if on_citus(connection) else self._first_of_each
        return {row[0] for row in query(connection, [(n,) for n in ids])} if ids else set()


remembered_items, _undone = _Present(memories, BY_ITEM), _Present(events, text("undone"))
_lock_unlisted = Keyed(
    lambda keys: (
        select(items.c.id)
        .join(keys, keys.c.id == items.c.id)
        .where(~items.c.listed)
        .order_by(items.c.id)
        .with_for_update(of=items)
    ),
    id=items.c.id,
)
_delete = Keyed(lambda keys: delete(items).where(items.c.id.in_(select(keys))), id=items.c.id)


def items_met_by(connection: Connection, user: str) -> set[int]:
    own = events.c.user_name == user, events.c.item_id.is_not(None)
    return set(connection.scalars(select(events.c.item_id).distinct().where(*own)))


def unused_items(connection: Connection, ids: set[int]) -> set[int]:
    left = ids - remembered_items(connection, ids)
    return left - _undone(connection, left)


def remove_unused_items(connection: Connection, ids: Collection[int]) -> None:
    """Unless they are listed. The caller's transaction is `erasing`, and holds the shared lock."""
    locked = {row[0] for row in _lock_unlisted(connection, [(n,) for n in ids])}
    if gone := unused_items(connection, locked):  # the locks waited for anyone who had just met one
        _delete(connection, [(n,) for n in gone])
        next_revision(connection)
