"""Queries on items, which all users share."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Select, exists, func, select, true, update

from app.errors import ConflictError
from app.events.fields import TAG_SEPARATOR, split_tags
from app.store import tables
from app.store.catalog.aliases import canonical_items, merged_names
from app.store.catalog.tags import add_tags, replace_tags
from app.store.engine.database import beside_erasure, next_ids, set_last_id
from app.store.engine.sql import Among, Keyed, Matching, Packed, Upsert, unpacked
from app.store.revisions import next_catalog_revision
from app.store.tables import items, tag_items

ItemSettings = Mapping[str, Any]
"""Any of `tags`, `group`, `label`, `retired` and `position`."""


class Item(NamedTuple):
    id: int
    name: str
    tags: tuple[str, ...]
    group: str | None = None
    label: str | None = None
    retired: bool = False
    position: float | None = None
    revision: int = 0  # the catalogue's, at its last change


UNKNOWN_ITEM = -1
_SETTINGS = ("tags", "group", "label", "retired", "position")

c = items.c
ITEM_COLUMNS = [c.id, c.name, c.tags, c.group_name, c.label, c.retired, c.position, c.revision]
_ITEMS = select(*ITEM_COLUMNS)
_ON_SKILLS = (
    select(tag_items.c.item_id)
    .join(tables.tags, tables.tags.c.name == tag_items.c.tag)
    .where(tables.tags.c.skill)
)
_by_name = Matching(_ITEMS, c.name, prepare=True)
_by_id = Matching(_ITEMS, c.id, prepare=True)
_IDS = select(c.id)
_hold = Matching(_IDS.order_by(c.id).with_for_update(read=True, key_share=True, of=items), c.id)
_awaiting_tags = Matching(_IDS.where(c.made_by_token, ~c.listed, c.tags == ""), c.id)
_revisions = Keyed(
    lambda keys: select(Packed(c.id), Packed(c.revision)).where(Among(c.id, keys.c.id)), id=c.id
)
_tags = Matching(select(c.id, c.tags), c.id)
_create = Upsert([*ITEM_COLUMNS, c.listed, c.made_by_token])
_change = Upsert(
    [*ITEM_COLUMNS, c.listed],
    key=["id"],
    update=["tags", "group_name", "label", "retired", "position", "revision"],
)
_list = Matching(update(items).where(~c.listed).values(listed=true()), c.id)


def item_of(row: Sequence[Any]) -> Item:
    item_id, name, tags, *rest = row
    return Item(item_id, name, split_tags(tags), *rest)


def find_items(connection: Connection, names: Collection[str]) -> dict[str, Item]:
    """By the name asked for, which may be one that the item had before a merge."""
    found = {row[1]: item_of(row) for row in _by_name(connection, names)}
    if present := canonical_items(connection, (name for name in names if name not in found)):
        merged = find_items(connection, set(present.values()))
        found |= {name: merged[now] for name, now in present.items() if now in merged}
    return found


def items_by_id(connection: Connection, ids: Iterable[int]) -> dict[int, Item]:
    return {row[0]: item_of(row) for row in _by_id(connection, ids)}


def tagged_ids(tags: Collection[str]) -> Select[int]:
    return select(tag_items.c.item_id).where(tag_items.c.tag.in_(tags))


def items_with_tags(
    connection: Connection, tags: Collection[str], limit: int, only_cards: bool = False
) -> list[Item]:
    """The oldest of those not retired that have one of these tags."""
    query = _ITEMS.where(~c.retired, c.id.in_(tagged_ids(tags)))
    if only_cards:
        query = query.where(~exists(_ON_SKILLS.where(tag_items.c.item_id == c.id)))
    return list(map(item_of, connection.execute(query.order_by(c.id).limit(limit))))


def oldest_questions(connection: Connection, most: int) -> list[Item]:
    """By id: so many of each skill's that are not retired."""
    place = func.row_number().over(partition_by=tag_items.c.tag, order_by=tag_items.c.item_id)
    live = _ON_SKILLS.add_columns(place.label("place")).join(items).where(~c.retired).subquery()
    query = _ITEMS.where(c.id.in_(select(live.c.item_id).where(live.c.place <= most)))
    return list(map(item_of, connection.execute(query.order_by(c.id))))


def ids_with_tags(connection: Connection, tags: Collection[str]) -> set[int]:
    return set(connection.scalars(tagged_ids(tags)))


def is_bare(connection: Connection, item_id: int) -> bool:
    """Whether events alone made it, and said nothing of it."""
    query = select(c.id).where(c.id == item_id, ~c.listed, c.tags == "", c.label.is_(None))
    return connection.scalar(query) is not None


def awaiting_tags(connection: Connection, ids: Iterable[int]) -> set[int]:
    return {row[0] for row in _awaiting_tags(connection, ids)}


def changed_since(connection: Connection, revision: int, limit: int) -> list[Item]:
    return list(map(item_of, connection.execute(_ITEMS.where(c.revision > revision).limit(limit))))


def revisions_of(connection: Connection, ids: NDArray[np.int64]) -> NDArray[np.int64]:
    """For ascending ids, at least one. An item that has gone has the highest possible."""
    [packed] = _revisions(connection, ids[:, None].tolist())
    found, revisions = (unpacked([each] if each else []) for each in packed)
    latest = np.full(len(ids), np.iinfo(np.int64).max)
    latest[ids.searchsorted(found)] = revisions
    return latest


def _changed(item: Item, settings: ItemSettings) -> Item:
    item = item._replace(**{name: settings[name] for name in _SETTINGS if name in settings})
    return item._replace(tags=tuple(item.tags or ()), retired=bool(item.retired))


def create_items(connection: Connection, new: Mapping[str, ItemSettings]) -> None:
    """Make those that do not exist. Ids follow the order given, which is the order of a course."""
    revision = next_catalog_revision(connection)  # which keeps all other makers waiting
    taken = find_items(connection, new)
    rows, names = [], [name for name in new if name not in taken]
    for name, item_id in zip(names, next_ids(connection, items, len(names)), strict=True):
        given = new[name].get
        tags, retired = TAG_SEPARATOR.join(given("tags") or ()), bool(given("retired"))
        flags = retired, given("position"), revision, False, bool(given("made_by_token"))
        rows.append((item_id, name, tags, given("group"), given("label"), *flags))
    _create(connection, rows)
    add_tags(connection, {row[0]: split_tags(row[2]) for row in rows})


def find_or_create(
    connection: Connection, wanted: Mapping[str, ItemSettings], found: dict[str, Item]
) -> dict[str, Item]:
    """The named items, which last until the write ends. New ones get the settings given."""
    while True:
        if missing := {name: each for name, each in wanted.items() if name not in found}:
            create_items(connection, missing)
            found |= find_items(connection, missing)
        if beside_erasure(connection):
            held = set(_hold(connection, (item.id for item in found.values())))
            found = {name: item for name, item in found.items() if (item.id,) in held}
        if len(found) == len(wanted):
            return found


def change_items(
    connection: Connection, changes: Mapping[str, ItemSettings], *, listed: bool
) -> None:
    """Make or change items; a setting that is absent stays as it is.

    The caller holds the shared lock. An item that stays the same is not written.
    """
    found = find_items(connection, changes)
    changes = _in_named_order(connection, found, changes)
    before = find_or_create(connection, changes, found)
    stored = {item.id: item for item in before.values()}
    after = dict(stored)
    kept = _without_merged(before, changes)
    others = [name for name, item in kept.items() if item.name != name]
    merged = merged_names(connection, others) if others else ()
    for name, item in kept.items():
        given = gaps_filled(item, changes[name]) if name in merged else changes[name]
        after[item.id] = _changed(after[item.id], given)
    if changed := sorted(item for item in after.values() if item != stored[item.id]):
        revision, join = next_catalog_revision(connection), TAG_SEPARATOR.join
        rows = [
            (item_id, name, join(tags), *rest, revision, listed)
            for item_id, name, tags, *rest, _ in changed
        ]
        _change(connection, rows)
        replace_tags(connection, {item.id: item.tags for item in changed})
    if listed:
        _list(connection, after)


def _in_named_order(
    connection: Connection, found: dict[str, Item], changes: Mapping[str, ItemSettings]
) -> Mapping[str, ItemSettings]:
    """An item that a token made has its id too soon, so it gets its place when a key names it."""
    bare = {item.id: n for n, item in found.items() if not item.tags and item.position is None}
    if not (claimed := {bare[n] for n in awaiting_tags(connection, bare)}):
        return changes
    next_catalog_revision(connection)  # which keeps all other makers waiting
    names = [name for name in changes if name in claimed or name not in found]
    places = next_ids(connection, items, len(names))
    set_last_id(connection, items, places[-1])
    return {
        **changes,
        **{n: {"position": float(p), **changes[n]} for n, p in zip(names, places, strict=True)},
    }


def gaps_filled(item: Item, settings: ItemSettings) -> ItemSettings:
    """Those of another item's settings that this one takes on in a merge."""
    lacking = [name for name in _SETTINGS if getattr(item, name) in (None, ())]
    return {name: settings[name] for name in lacking if name in settings}


def _without_merged(found: dict[str, Item], changes: Mapping[str, ItemSettings]) -> dict[str, Item]:
    """A catalogue may go on listing an item that was merged away, which must not harm the other."""
    kept = {n: found[n] for n in changes if found[n].name == n or found[n].name not in changes}
    for name, item in kept.items():
        if item.name != name and changes[name].get("retired") and not item.retired:
            raise ConflictError(f"item: '{name}' is now '{item.name}'; retire it by that name")
    return kept


def tags_of(connection: Connection, ids: Iterable[int]) -> dict[int, tuple[str, ...]]:
    return {item_id: split_tags(tags) for item_id, tags in _tags(connection, ids)}


def all_tags(connection: Connection) -> dict[int, tuple[str, ...]]:
    """Every item's present tags, by id."""
    rows = connection.execute(select(items.c.id, items.c.tags))
    return {item_id: split_tags(tags) for item_id, tags in rows}


def all_names(connection: Connection) -> dict[int, str]:
    return {row.id: row.name for row in connection.execute(select(items.c.id, items.c.name))}
