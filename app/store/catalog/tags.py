"""Tags' settings, and the look-up from a tag to its items."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, delete, exists, select

from app.events.fields import TAG_SEPARATOR, split_tags
from app.store import tables
from app.store.engine.sql import Keyed, Matching, Upsert, insert_rows
from app.store.tables import tag_items


class TagSettings(NamedTuple):
    skill: bool = False
    requires: tuple[str, ...] = ()
    label: str | None = None


_tag = Upsert(list(tag_items.c), key=["tag", "item_id"])
_untag = Matching(delete(tag_items), tag_items.c.item_id)
_in_use = Keyed(
    lambda keys: select(keys.c.tag).where(exists().where(tag_items.c.tag == keys.c.tag)),
    tag=tag_items.c.tag,
)
_clear = Matching(delete(tables.tags), tables.tags.c.name)


def add_tags(connection: Connection, tags: Mapping[int, Sequence[str]]) -> None:
    _tag(connection, sorted((tag, item_id) for item_id, names in tags.items() for tag in names))


def replace_tags(connection: Connection, tags: Mapping[int, Sequence[str]]) -> None:
    _untag(connection, tags)
    add_tags(connection, tags)


def tags_in_use(connection: Connection, tags: Iterable[str]) -> set[str]:
    return {tag for [tag] in _in_use(connection, [(tag,) for tag in tags])}


def some_tags(connection: Connection, limit: int) -> list[str]:
    return list(connection.scalars(select(tag_items.c.tag).distinct().order_by("tag").limit(limit)))


def read_tag_settings(connection: Connection) -> dict[str, TagSettings]:
    rows = connection.execute(select(tables.tags))
    return {
        name: TagSettings(skill, split_tags(needs), label) for name, skill, needs, label in rows
    }


def save_tag_settings(connection: Connection, changed: Mapping[str, TagSettings]) -> None:
    _clear(connection, changed)
    rows = [
        (n, s.skill, TAG_SEPARATOR.join(s.requires), s.label) for n, s in changed.items() if any(s)
    ]
    insert_rows(connection, tables.tags, rows)
