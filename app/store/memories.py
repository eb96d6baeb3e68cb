"""Queries on memories: the derived state of each user and item."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

from sqlalchemy import Connection, FromClause, Select, and_, delete, select, tuple_

from app.events.fields import split_tags
from app.store.models import CURRENT_EDITION
from app.store.sql import Keyed, Upsert, insert_rows
from app.store.tables import items, memories, users
from app.store.users import USER_COLUMNS, User

MemoryKey = tuple[str, int]
"""A user and an item id."""

UNKNOWN_ITEM = -1


class Memory(NamedTuple):
    user: str
    item_id: int
    state: bytes
    standing: bytes
    due_us: int | None
    expected_recall: float | None
    reason: str


as_memory: Callable[[Iterable[Any]], Memory] = partial(tuple.__new__, Memory)


class UserItem(NamedTuple):
    """An item as it bears on one user. Either may be new."""

    item: str
    item_id: int
    first_tags: tuple[str, ...]
    memory: Memory | None
    tags: tuple[str, ...] = ()  # as they are now


as_subject: Callable[[Iterable[Any]], UserItem] = partial(tuple.__new__, UserItem)

_KEY = {"user": memories.c.user_name, "item_id": memories.c.item_id}
_SUBJECT = [items.c.id, items.c.first_tags, items.c.tags, *memories.c]


def _subject(item: str, row: Sequence[Any]) -> UserItem:
    item_id = UNKNOWN_ITEM if row[0] is None else row[0]
    memory = None if row[3] is None else as_memory(row[3:])
    return as_subject((item, item_id, split_tags(row[1]), memory, split_tags(row[2])))


def _with_keys(keys: FromClause) -> Select[*tuple[Any, ...]]:
    matches = and_(keys.c.user == memories.c.user_name, keys.c.item_id == memories.c.item_id)
    return select(memories).join(keys, matches)


def _subjects(keys: FromClause) -> Select[*tuple[Any, ...]]:
    remembered = and_(memories.c.user_name == keys.c.user, memories.c.item_id == items.c.id)
    return (
        select(keys.c.user, keys.c.item, CURRENT_EDITION, *USER_COLUMNS, *_SUBJECT)
        .select_from(keys)
        .outerjoin(users, users.c.name == keys.c.user_once)
        .outerjoin(items, items.c.name == keys.c.item)
        .outerjoin(memories, remembered)
    )


_find = Keyed(_with_keys, **_KEY)
_of_users = Keyed(
    lambda keys: select(memories).join(keys, keys.c.user == memories.c.user_name),
    user=memories.c.user_name,
)
_delete = Keyed(
    lambda keys: delete(memories).where(tuple_(*_KEY.values()).in_(select(keys))), **_KEY
)
_replace = Upsert(list(memories.c), key=["user_name", "item_id"], update=Memory._fields[2:])
_look_up = Keyed(_subjects, user=users.c.name, item=items.c.name, user_once=users.c.name)


def _by_key(rows: Iterable[Any]) -> dict[MemoryKey, Memory]:
    return {row[:2]: as_memory(row) for row in rows}


def find_memories(connection: Connection, keys: Sequence[MemoryKey]) -> dict[MemoryKey, Memory]:
    return _by_key(_find(connection, keys)) if keys else {}


def memories_of(connection: Connection, names: Iterable[str]) -> dict[MemoryKey, Memory]:
    return _by_key(_of_users(connection, [(name,) for name in names]))


def save_memories(
    connection: Connection, before: dict[MemoryKey, Memory], after: dict[MemoryKey, Memory]
) -> None:
    """Turn the rows `before` into the rows `after`, writing only what differs."""
    if gone := list(before.keys() - after.keys()):
        _delete(connection, gone)
    insert_rows(connection, memories, [row for key, row in after.items() if key not in before])
    _replace(connection, [row for key, row in after.items() if before.get(key, row) != row])


def look_up(
    connection: Connection, pairs: Iterable[tuple[str, str]]
) -> tuple[dict[str, User], dict[tuple[str, str], UserItem]]:
    """Users and their subjects for (user, item) names, in one statement and so at one moment."""
    named: set[str] = set()
    keys = []
    for user, item in dict.fromkeys(pairs):
        keys.append((user, item, None if user in named else user))
        named.add(user)
    found: dict[str, User] = {}
    subjects = {}
    end = 3 + len(USER_COLUMNS)
    for row in _look_up(connection, keys):
        user, item, current_edition, stored_name = row[:4]
        if stored_name is not None:
            found[user] = User._make(row[3:end])
        elif user not in found:
            found[user] = User(user, current_edition, 0, None, None, {})
        subjects[user, item] = _subject(item, row[end:])
    return found, subjects


def memories_page(connection: Connection, user: str, after: int, limit: int) -> list[UserItem]:
    query = (
        select(items.c.name, *_SUBJECT)
        .join_from(memories, items, items.c.id == memories.c.item_id)
        .where(memories.c.user_name == user, memories.c.item_id > after)
        .order_by(memories.c.item_id)
        .limit(limit)
    )
    return [_subject(row[0], row[1:]) for row in connection.execute(query)]


def suspended_items(connection: Connection, user: str) -> set[str]:
    query = select(items.c.name).join_from(memories, items, items.c.id == memories.c.item_id)
    suspended = (memories.c.user_name == user, memories.c.reason == "suspended")
    return set(connection.scalars(query.where(*suspended)))
