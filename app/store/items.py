"""Queries on items, which all users share."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, exists, or_, select, text

from app.events.fields import TAG_SEPARATOR, split_tags
from app.store.sql import Keyed, Rows, Upsert
from app.store.tables import BY_ITEM, events, items, memories
from app.store.tags import add_tags, replace_tags

ItemSettings = Mapping[str, Any]
"""Any of `tags`, `group`, `label` and `retired`."""


class Item(NamedTuple):
    id: int
    name: str
    tags: tuple[str, ...]
    first_tags: tuple[str, ...]
    group: str | None = None
    label: str | None = None
    retired: bool = False


c = items.c
_COLUMNS = [c.id, c.name, c.tags, c.first_tags, c.group_name, c.label, c.retired]
_WRITTEN = [*_COLUMNS[1:], c.listed]
_by_name = Keyed(lambda keys: select(*_COLUMNS).join(keys, keys.c.name == c.name), name=c.name)
_by_id = Keyed(lambda keys: select(*_COLUMNS).join(keys, keys.c.id == c.id), id=c.id)
_first_tags = Keyed(lambda keys: select(c.id, c.first_tags).join(keys, keys.c.id == c.id), id=c.id)
_create = Upsert(_WRITTEN, key=["name"])
_change = Upsert(_WRITTEN, key=["name"], update=["tags", "group_name", "label", "retired"])
_create_or_lock = Upsert(_WRITTEN, key=["name"], update=["name"])
_create_or_list = Upsert(_WRITTEN, key=["name"], update=["listed"])


def _item(row: Sequence[Any]) -> Item:
    item_id, name, tags, first_tags, group, label, retired = row
    return Item(item_id, name, split_tags(tags), split_tags(first_tags), group, label, retired)


def find_items(connection: Connection, names: Iterable[str]) -> dict[str, Item]:
    return {row[1]: _item(row) for row in _by_name(connection, [(name,) for name in names])}


def items_by_id(connection: Connection, ids: Iterable[int]) -> dict[int, Item]:
    return {row[0]: _item(row) for row in _by_id(connection, [(item_id,) for item_id in ids])}


def search_items(connection: Connection, text: str) -> list[Item]:
    """Those with this text in their name or tags."""
    found = (column.icontains(text, autoescape=True) for column in (items.c.name, items.c.tags))
    return list(map(_item, connection.execute(select(*_COLUMNS).where(or_(*found)))))


def _rows(settings: Mapping[str, ItemSettings], listed: bool) -> Rows:
    """In one order for all writers, against deadlock."""
    rows = []
    for name in sorted(settings):
        given = settings[name].get
        tags, retired = TAG_SEPARATOR.join(given("tags") or ()), bool(given("retired"))
        rows.append((name, tags, tags, given("group"), given("label"), retired, listed))
    return rows


def create_items(connection: Connection, new: Mapping[str, ItemSettings]) -> None:
    """Make those that do not exist."""
    _create(connection, _rows(new, listed=False))
    if tagged := [name for name, settings in new.items() if settings.get("tags")]:
        add_tags(
            connection, {item.id: item.tags for item in find_items(connection, tagged).values()}
        )


def ensure_items(connection: Connection, wanted: Mapping[str, ItemSettings]) -> dict[str, Item]:
    """The named items. Those that are new are made with the settings given."""
    found = find_items(connection, wanted)
    if missing := wanted.keys() - found.keys():
        create_items(connection, {name: wanted[name] for name in missing})
        found |= find_items(connection, missing)
    return found


def change_items(
    connection: Connection, changes: Mapping[str, ItemSettings], *, listed: bool
) -> dict[str, Item]:
    """Make or change items; a setting that is absent stays as it is. Returns them as they were."""
    (_create_or_list if listed else _create_or_lock)(connection, _rows(changes, listed))
    before = find_items(connection, changes)
    after = {name: {**item._asdict(), **changes[name]} for name, item in before.items()}
    _change(connection, _rows(after, listed))
    replace_tags(connection, {before[name].id: now["tags"] or () for name, now in after.items()})
    return before


def erase_items_only_of(connection: Connection, user: str) -> None:
    """Remove this user's items that nobody else has met or listed. The caller writes alone."""
    theirs = select(events.c.item_id).where(events.c.user_name == user)
    remembered = exists().where(
        memories.c.item_id == items.c.id, memories.c.user_name != user, BY_ITEM
    )
    other = events.alias()
    undone = exists().where(
        other.c.item_id == items.c.id, other.c.user_name != user, text("undone")
    )
    connection.execute(
        delete(items).where(items.c.id.in_(theirs), ~items.c.listed, ~remembered, ~undone)
    )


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
