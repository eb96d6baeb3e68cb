"""Queries on memories: the derived state of each user and item."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Boolean, Column, Connection, FromClause, Select, and_, delete, select, tuple_

from app.store.aliases import present_items, present_user, present_users
from app.store.items import ITEM_COLUMNS, UNKNOWN_ITEM, Item, item_of
from app.store.models import CURRENT_EDITION
from app.store.sql import Keyed, Upsert, insert_rows, slices
from app.store.tables import items, memories, users
from app.store.users import USER_COLUMNS, User

MemoryKey = tuple[str, int]
"""A user and an item id."""


class Memory(NamedTuple):
    state: bytes
    standing: bytes  # its review stats, which hold the last four too
    due_us: int | None
    expected_recall: float | None
    reason: str
    first_answer_us: int | None


ItemMemory = tuple[Item, Memory | None]

MEMORY_COLUMNS = [memories.c[field] for field in Memory._fields]
_KEY = {"user": memories.c.user_name, "item_id": memories.c.item_id}


def _with_keys(keys: FromClause) -> Select[*tuple[Any, ...]]:
    matches = and_(keys.c.user == memories.c.user_name, keys.c.item_id == memories.c.item_id)
    return select(memories).join(keys, matches)


def _by_names(keys: FromClause) -> Select[*tuple[Any, ...]]:
    remembered = and_(memories.c.user_name == keys.c.user, memories.c.item_id == items.c.id)
    return (
        select(*USER_COLUMNS, *ITEM_COLUMNS, *MEMORY_COLUMNS, CURRENT_EDITION)
        .add_columns(keys.c.user, keys.c.item)
        .select_from(keys)
        .outerjoin(users, and_(users.c.name == keys.c.user, keys.c.is_first))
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
_replace = Upsert(list(memories.c), key=["user_name", "item_id"], update=Memory._fields)
_look_up = Keyed(_by_names, user=users.c.name, item=items.c.name, is_first=Column(Boolean))


def memory_of(columns: Sequence[Any]) -> Memory | None:
    """From an outer join."""
    return None if columns[0] is None else Memory._make(columns)


def _by_key(rows: Iterable[Any]) -> dict[MemoryKey, Memory]:
    key, memory = slices(_KEY)
    return {row[key]: Memory._make(row[memory]) for row in rows}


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
    insert_rows(
        connection, memories, [key + row for key, row in after.items() if key not in before]
    )
    _replace(connection, [key + row for key, row in after.items() if before.get(key, row) != row])


def look_up(
    connection: Connection, pairs: Iterable[tuple[str, str]]
) -> tuple[dict[str, User], dict[tuple[str, str], ItemMemory]]:
    """For (user, item) names, of which either may be new or an earlier one: all at one moment."""
    found, by_pair = _as_named(connection, pairs)
    user_now = present_users(
        connection, (name for name, u in found.items() if u == User.new(name, u.edition))
    )
    unknown = {name for (_, name), (item, _) in by_pair.items() if item.id == UNKNOWN_ITEM}
    item_now = present_items(connection, unknown)
    if not (user_now or item_now):
        return found, by_pair
    now = {(u, item): (user_now.get(u, u), item_now.get(item, item)) for u, item in by_pair}
    found, by_pair = look_up(connection, now.values())
    return {u: found[now[u, item][0]] for u, item in now}, {p: by_pair[now[p]] for p in now}


def _as_named(
    connection: Connection, pairs: Iterable[tuple[str, str]]
) -> tuple[dict[str, User], dict[tuple[str, str], ItemMemory]]:
    named: set[str] = set()
    keys = []
    for name, item in dict.fromkeys(pairs):
        keys.append((name, item, name not in named))
        named.add(name)
    found: dict[str, User] = {}
    by_pair = {}
    of_user, of_item, of_memory, asked = slices(USER_COLUMNS, ITEM_COLUMNS, MEMORY_COLUMNS)
    for row in _look_up(connection, keys):
        current_edition, name, item = row[asked]
        if row[of_user.start] is not None:
            found[name] = User._make(row[of_user])
        elif name not in found:
            found[name] = User.new(name, current_edition)
        is_known = row[of_item.start] is not None
        stored = item_of(row[of_item]) if is_known else Item(UNKNOWN_ITEM, item, (), ())
        by_pair[name, item] = stored, memory_of(row[of_memory])
    return found, by_pair


def suspended_items(connection: Connection, user: str) -> set[str]:
    query = select(items.c.name).join_from(memories, items, items.c.id == memories.c.item_id)
    suspended = (
        memories.c.user_name == present_user(connection, user),
        memories.c.reason == "suspended",
    )
    return set(connection.scalars(query.where(*suspended)))
