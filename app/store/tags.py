"""The look-up from a tag to its items, and items' earlier tags."""

from collections.abc import Iterable, Mapping, Sequence

from sqlalchemy import Connection, delete, exists, select, union_all

from app.events.fields import TAG_SEPARATOR, split_tags
from app.store.sql import Keyed, Upsert, insert_rows
from app.store.tables import earlier_tags, tag_items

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


def keep_earlier_tags(
    connection: Connection, tags: Mapping[int, Sequence[str]], last_edition: int
) -> None:
    rows = [(item_id, last_edition, TAG_SEPARATOR.join(names)) for item_id, names in tags.items()]
    insert_rows(connection, earlier_tags, rows)


_earlier = Keyed(
    lambda keys: (
        select(earlier_tags.c.item_id, earlier_tags.c.tags)
        .join(keys, keys.c.item_id == earlier_tags.c.item_id)
        .where(earlier_tags.c.last_edition >= keys.c.edition)
        .order_by(earlier_tags.c.last_edition.desc())
    ),
    item_id=earlier_tags.c.item_id,
    edition=earlier_tags.c.last_edition,
)


def tags_changed_since(
    connection: Connection, item_ids: Iterable[int], edition: int
) -> dict[int, tuple[str, ...]]:
    """Those of the items that have other tags now, with the tags they had in that edition."""
    rows = _earlier(connection, [(item_id, edition) for item_id in item_ids])
    return {item_id: split_tags(tags) for item_id, tags in rows}


def items_under(connection: Connection, tags: Sequence[str], edition: int, limit: int) -> list[int]:
    """Those that have one of these tags, or whose tags have changed since that edition."""
    tagged = select(tag_items.c.item_id).where(tag_items.c.tag.in_(tags))
    retagged = select(earlier_tags.c.item_id).where(earlier_tags.c.last_edition >= edition)
    return list(connection.scalars(union_all(tagged, retagged).limit(limit)))


_in_use = Keyed(
    lambda keys: select(keys.c.tag).where(exists().where(tag_items.c.tag == keys.c.tag)),
    tag=tag_items.c.tag,
)


def tags_in_use(connection: Connection, tags: Iterable[str]) -> set[str]:
    return {tag for [tag] in _in_use(connection, [(tag,) for tag in tags])}


def some_tags(connection: Connection, limit: int) -> list[str]:
    return list(connection.scalars(select(tag_items.c.tag).distinct().order_by("tag").limit(limit)))
