"""Queries on the names that items had before they were merged or renamed."""

import secrets
from collections.abc import Collection, Iterable

from sqlalchemy import Connection, delete, insert, select, update

from app.events.fields import MAX_NAME_LENGTH
from app.store.engine.sql import Matching
from app.store.revisions import next_catalog_revision
from app.store.tables import item_aliases, items

c = item_aliases.c
_NAMES = select(c.name, items.c.name).join(items, items.c.id == c.item_id)
_by_alias, _by_item = Matching(_NAMES, c.name), Matching(_NAMES, items.c.name)
_earlier_ids = Matching(select(c.earlier_id, c.item_id).where(c.earlier_id.is_not(None)), c.item_id)


def canonical_items(connection: Connection, names: Iterable[str]) -> dict[str, str]:
    """For those that are aliases, the name now."""
    return dict(_by_alias(connection, names))


def item_aliases_of(connection: Connection, names: Iterable[str]) -> list[tuple[str, str]]:
    """Each alias of these items, with the name now."""
    return _by_item(connection, names)


def with_earlier_ids(connection: Connection, ids: Iterable[int]) -> dict[int, int]:
    """Every id that these items' events may have, with the item's own."""
    own = {item_id: item_id for item_id in ids}
    return own | dict(_earlier_ids(connection, own))


def add_item_alias(connection: Connection, name: str, item_id: int) -> None:
    connection.execute(insert(item_aliases).values(name=name, item_id=item_id))


def rename_item(
    connection: Connection, item_id: int, name: str, new_name: str, now_us: int
) -> None:
    """The new name is free, or one of its aliases. The caller holds the shared lock."""
    renamed = {"name": new_name, "revision": next_catalog_revision(connection, removal=True)}
    connection.execute(update(items).where(items.c.id == item_id).values(renamed))
    swapped = update(item_aliases).where(c.name == new_name).values(name=name)
    if not connection.execute(swapped).rowcount:
        add_item_alias(connection, name, item_id)
    connection.execute(update(item_aliases).where(c.name == name).values(merged_us=now_us))


def merge_item(connection: Connection, source: int, target: int, now_us: int) -> None:
    """No event changes: the alias leads from its id. The caller holds the shared lock."""
    revision = next_catalog_revision(connection, removal=True)
    connection.execute(update(item_aliases).where(c.item_id == source).values(item_id=target))
    gone = delete(items).where(items.c.id == source).returning(items.c.name, items.c.listed)
    name, was_listed = connection.execute(gone).one()
    joined = {"listed": items.c.listed | was_listed, "revision": revision}
    connection.execute(update(items).where(items.c.id == target).values(joined))
    alias = {"name": name, "item_id": target, "earlier_id": source, "merged_us": now_us}
    connection.execute(insert(item_aliases).values(alias))


def free_item_name(connection: Connection, name: str) -> None:
    """Its row stays, since events may have its id, under a name too long for anyone to send."""
    unsendable = secrets.token_hex(MAX_NAME_LENGTH)[: MAX_NAME_LENGTH + 1]
    connection.execute(update(item_aliases).where(c.name == name).values(name=unsendable))


def merged_names(connection: Connection, names: Collection[str]) -> set[str]:
    """Those that belonged to another item, and are not just an item's earlier name."""
    query = select(c.name).where(c.name.in_(names), c.earlier_id.is_not(None))
    return set(connection.scalars(query))
