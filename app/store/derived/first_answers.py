"""Queries on the first answers that live item effects are worked out from."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence, Set

from sqlalchemy import Connection, bindparam, delete, select, tuple_

from app.store.engine.sql import Keyed, Matching, Upsert, insert_rows
from app.store.tables import BY_ITEM, first_answers, unpublished_items

FirstAnswer = tuple[str, int, int, int, bytes]
"""Its user, item id and model version, when it was received, and the model's record of it."""

_FEW_ANSWERS = 4  # for each item

c, _waiting = first_answers.c, unpublished_items.c.item_id
_of_users = Matching(select(first_answers), c.user_name)
_forget = Keyed(
    lambda keys: delete(first_answers).where(tuple_(c.user_name, c.item_id).in_(select(keys))),
    user=c.user_name,
    item_id=c.item_id,
)
_OF_VERSION = select(*c["item_id", "received_us", "user_name", "answer"]).where(
    c.version == bindparam("version"), BY_ITEM
)
_OF_ITEM = (
    _OF_VERSION.where(c.item_id == bindparam("item_id"))
    .order_by(c.received_us.desc(), c.user_name.desc())
    .limit(bindparam("count"))
)
_note = Upsert([_waiting], key=["item_id"])


def answers_of(connection: Connection, names: Iterable[str]) -> set[FirstAnswer]:
    return set(_of_users(connection, names))


def replace_answers(connection: Connection, gone: Set[FirstAnswer], new: Set[FirstAnswer]) -> None:
    """The caller holds the shared lock."""
    _forget(connection, [answer[:2] for answer in gone])
    insert_rows(connection, first_answers, sorted(new))
    _note(connection, [*{(answer[1],) for answer in gone | new}])


def unpublished(connection: Connection, limit: int | None = None) -> list[int]:
    """The newest items first."""
    return list(connection.scalars(select(_waiting).order_by(_waiting.desc()).limit(limit)))


def note_published(connection: Connection, ids: Collection[int]) -> None:
    connection.execute(delete(unpublished_items).where(_waiting.in_(ids)))


def latest_answers(
    connection: Connection, ids: Sequence[int], count: int, version: int
) -> dict[int, list[bytes]]:
    """By item, oldest first: the records of up to `count`."""
    # Most items have few such answers or none, and then one statement serves them all.
    limit, given = _FEW_ANSWERS * len(ids), {"version": version, "count": count}
    rows = connection.execute(_OF_VERSION.where(c.item_id.in_(ids)).limit(limit), given).all()
    if len(rows) == limit:
        rows = [row for n in ids for row in connection.execute(_OF_ITEM, given | {"item_id": n})]
    found = defaultdict(list)
    for row in sorted(rows):
        found[row.item_id].append(row.answer)
    return {item_id: own[-count:] for item_id, own in found.items()}
