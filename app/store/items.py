"""Queries on items, which all users share."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, select, update

from app.events.fields import TAG_SEPARATOR, split_tags
from app.store.database import Keyed, Upsert
from app.store.tables import items, memories


class Item(NamedTuple):
    id: int
    name: str
    tags: tuple[str, ...]
    first_tags: tuple[str, ...]
    group: str | None


_by_name = Keyed(
    lambda keys: select(items).join(keys, keys.c.name == items.c.name), name=items.c.name
)
_first_tags = Keyed(
    lambda keys: select(items.c.id, items.c.first_tags).join(keys, keys.c.id == items.c.id),
    id=items.c.id,
)
_create = Upsert([items.c.name, items.c.tags, items.c.first_tags], key=["name"])


def find_items(connection: Connection, names: Iterable[str]) -> dict[str, Item]:
    return {
        name: Item(item_id, name, split_tags(tags), split_tags(first_tags), group)
        for item_id, name, tags, first_tags, group in _by_name(connection, [(n,) for n in names])
    }


def ensure_items(connection: Connection, tags: Mapping[str, Sequence[str]]) -> dict[str, Item]:
    """The named items. Those that are new are made with the tags given."""
    found = find_items(connection, tags)
    if missing := sorted(tags.keys() - found.keys()):  # one order for all, against deadlock
        joined = [TAG_SEPARATOR.join(tags[name]) for name in missing]
        _create(connection, list(zip(missing, joined, joined, strict=True)))
        found |= find_items(connection, missing)
    return found


def change_item(connection: Connection, name: str, changes: Mapping[str, Any]) -> None:
    """Set those of `tags` and `group` that are in `changes`."""
    values = {}
    if "tags" in changes:
        values["tags"] = TAG_SEPARATOR.join(changes["tags"] or ())
    if "group" in changes:
        values["group_name"] = changes["group"]
    if values:
        connection.execute(update(items).where(items.c.name == name).values(values))


def first_tags_of(connection: Connection, ids: Iterable[int]) -> dict[int, tuple[str, ...]]:
    rows = _first_tags(connection, [(item_id,) for item_id in ids])
    return {item_id: split_tags(tags) for item_id, tags in rows}


def all_tags(connection: Connection) -> dict[int, tuple[str, ...]]:
    """Every item's present tags, by id."""
    rows = connection.execute(select(items.c.id, items.c.tags))
    return {item_id: split_tags(tags) for item_id, tags in rows}


def all_names(connection: Connection) -> dict[int, str]:
    return {row.id: row.name for row in connection.execute(select(items.c.id, items.c.name))}


def tags_met_by(connection: Connection, user: str) -> list[str]:
    query = (
        select(items.c.tags)
        .distinct()
        .join(memories, memories.c.item_id == items.c.id)
        .where(memories.c.user_name == user)
    )
    return sorted({tag for tags in connection.scalars(query) for tag in split_tags(tags)})
