"""Queries on live item effects, and on the first answers that they are worked out from."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, func, literal_column, select

from app.store.sql import Keyed, Upsert
from app.store.tables import editions, items, live_items, memories, users

Effect = tuple[float, ...]

_EFFECT = ("first_sight", "repeat", "variance")
_ANSWERED_US = memories.c.first_answer_us


_FIRST_ANSWERS = (
    select(*memories.c["item_id", "first_answer_us", "user_name", "standing"])
    .add_columns(editions.c.model_version, users.c.state_format)
    .join_from(memories, users, users.c.name == memories.c.user_name)
    .join(editions, editions.c.number == users.c.edition)
    .where(_ANSWERED_US.is_not(None))
)
_OF_ITEM = (
    _FIRST_ANSWERS.where(memories.c.item_id == bindparam("item_id"))
    .order_by(_ANSWERED_US.desc(), memories.c.user_name.desc())
    .limit(bindparam("count"))
)
_FEW_ANSWERS = 4  # for each item
_published = Keyed(
    lambda keys: (
        select(*live_items.c["item_id", *_EFFECT])
        .join_from(keys, live_items, keys.c.item_id == live_items.c.item_id)
        .where(live_items.c.version == bindparam("version", 0))
    ),
    item_id=live_items.c.item_id,
)
_save = Upsert(list(live_items.c), key=["version", "item_id"], update=["revision", *_EFFECT])


def latest_first_answers(
    connection: Connection, ids: Sequence[int], count: int, version: int, state_format: int
) -> dict[int, list[bytes]]:
    """By item, oldest first: the review stats of up to `count` memories with a first answer.

    Users who are still on another version or format are left out.
    """
    # Most items have few such answers or none, and then one statement serves them all.
    limit = _FEW_ANSWERS * len(ids)
    rows = connection.execute(_FIRST_ANSWERS.where(memories.c.item_id.in_(ids)).limit(limit)).all()
    if len(rows) == limit:
        rows = [
            r for n in ids for r in connection.execute(_OF_ITEM, {"item_id": n, "count": count})
        ]
    found = defaultdict(list)
    for row in sorted(rows):
        found[row.item_id].append(row)
    return {
        item_id: [row.standing for row in own[-count:] if row[-2:] == (version, state_format)]
        for item_id, own in found.items()
    }


def answered_since(connection: Connection, since_us: int) -> list[int]:
    """Items with a first answer received since then. The latest answered is last."""
    # The sum keeps a planner from reading the whole index by item, which would save it a sort.
    item_id = memories.c.item_id + literal_column("0")
    query = select(item_id).where(since_us <= _ANSWERED_US).group_by(item_id)
    return list(connection.scalars(query.order_by(func.max(_ANSWERED_US))))


def answered_by(connection: Connection, user: str) -> list[int]:
    own = memories.c.user_name == user, _ANSWERED_US.is_not(None)
    return list(connection.scalars(select(memories.c.item_id).where(*own)))


def items_after(connection: Connection, item_id: int, limit: int) -> list[int]:
    query = select(items.c.id).where(items.c.id > item_id).order_by(items.c.id).limit(limit)
    return list(connection.scalars(query))


def published(connection: Connection, version: int, ids: Sequence[int]) -> dict[int, Effect]:
    return {row[0]: row[1:] for row in _published(connection, [(n,) for n in ids], version=version)}


def published_since(connection: Connection, version: int, revision: int) -> Sequence[Any]:
    """Rows of item id, revision and the fields of an effect."""
    later = live_items.c.version == version, live_items.c.revision > revision
    query = select(*live_items.c["item_id", "revision", *_EFFECT]).where(*later)
    return connection.execute(query).all()


def save(connection: Connection, version: int, effects: Mapping[int, Effect]) -> None:
    """Under the lock on shared state, so that revisions commit in order."""
    latest = select(func.max(live_items.c.revision)).where(live_items.c.version == version)
    revision = (connection.scalar(latest) or 0) + 1
    _save(connection, [(version, n, revision, *effect) for n, effect in effects.items()])
