"""The look-up from a tag to its items."""

from collections.abc import Iterable, Mapping, Sequence

from sqlalchemy import Connection, delete, exists, select

from app.store.engine.sql import Keyed, Upsert
from app.store.tables import tag_items

_tag = Upsert(list(tag_items.c), key=["tag", "item_id"])
_untag = Keyed(
    lambda keys: delete(tag_items).where(tag_items.c.item_id.in_(select(keys))),
    item_id=tag_items.c.item_id,
)


def add_tags(connection: Connection, tags: Mapping[int, Sequence[str]]) -> None:
    _tag(connection, sorted((tag, item_id) for item_id, names in tags.items() for tag in names))


def replace_tags(connection: Connection, tags: Mapping[int, Sequence[str]]) -> None:
    _untag(connection, [(item_id,) for item_id in tags])
    add_tags(connection, tags)


_in_use = Keyed(
    lambda keys: select(keys.c.tag).where(exists().where(tag_items.c.tag == keys.c.tag)),
    tag=tag_items.c.tag,
)


def tags_in_use(connection: Connection, tags: Iterable[str]) -> set[str]:
    return {tag for [tag] in _in_use(connection, [(tag,) for tag in tags])}


def some_tags(connection: Connection, limit: int) -> list[str]:
    return list(connection.scalars(select(tag_items.c.tag).distinct().order_by("tag").limit(limit)))
