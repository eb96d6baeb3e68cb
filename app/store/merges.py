"""Moving what is stored under one user or item to another."""

from collections import defaultdict, namedtuple
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from sqlalchemy import (
    BigInteger,
    Connection,
    Integer,
    bindparam,
    delete,
    insert,
    select,
    text,
    true,
    tuple_,
    update,
)

from app.store.aliases import earlier_users
from app.store.items import Item, next_revision
from app.store.sql import Keyed, Upsert, insert_rows
from app.store.tables import (
    BY_ITEM,
    event_aliases,
    events,
    item_aliases,
    items,
    memories,
    statements,
    user_aliases,
    users,
)
from app.store.users import erase_user, new_generation

e, m = events.c, memories.c
EventRow: Any = namedtuple("EventRow", [*e.keys(), "item"])  # type: ignore[misc]
"""Every column of a stored event, and then its item's name."""

_SOURCE, _TARGET = (bindparam(name, 0, Integer) for name in ("source", "target"))
_ROWS = select(events, items.c.name).outerjoin(items, items.c.id == e.item_id)


def _of_users(statement: Any, user: Any) -> Keyed:
    return Keyed(lambda keys: statement.where(user.in_(select(keys))), user=user)


_all_rows = _of_users(_ROWS.order_by(e.arrival), e.user_name)
_rows_on_items = _of_users(
    _ROWS.where((e.item_id == _SOURCE) | (e.item_id == _TARGET)).order_by(e.user_name, e.arrival),
    e.user_name,
)
_aliases = _of_users(select(event_aliases), event_aliases.c.user_name)
_save_aliases = Upsert(list(event_aliases.c), key=["user_name", "alias"], update=["id"])


def events_of_user(connection: Connection, user: str) -> list[Any]:
    return list(map(EventRow._make, _all_rows(connection, [(user,)])))


def events_on_items(
    connection: Connection, names: Iterable[str], source: int, target: int
) -> list[Any]:
    """By user and arrival."""
    rows = _rows_on_items(connection, [(name,) for name in names], source=source, target=target)
    return list(map(EventRow._make, rows))


def other_ids(connection: Connection, names: Iterable[str]) -> dict[str, dict[str, str]]:
    """By user, from each alias to its event's id."""
    found = defaultdict[str, dict[str, str]](dict)
    for user, alias, event_id in _aliases(connection, [(name,) for name in names]):
        found[user][alias] = event_id
    return found


def save_other_ids(connection: Connection, by_user: Mapping[str, Mapping[str, str]]) -> None:
    _save_aliases(connection, [(u, *pair) for u, own in by_user.items() for pair in own.items()])


def change_event_id(connection: Connection, user: str, old: str, new: str, dropped: str) -> None:
    """Its aliases follow it, but for the one that is `dropped`."""
    own = event_aliases.c.user_name == user
    connection.execute(delete(event_aliases).where(own, event_aliases.c.alias == dropped))
    connection.execute(update(event_aliases).where(own, event_aliases.c.id == old).values(id=new))
    connection.execute(update(events).where(e.user_name == user, e.id == old).values(id=new))


def replace_events_after(
    connection: Connection, user: str, arrival: int, rows: Sequence[Any]
) -> None:
    connection.execute(delete(events).where(e.user_name == user, e.arrival > arrival))
    insert_rows(connection, events, [row[:-1] for row in rows])


def drop_user_alias(connection: Connection, name: str) -> None:
    connection.execute(delete(user_aliases).where(user_aliases.c.user_name == name))


def give_up_user(connection: Connection, source: str, target: str) -> None:
    """Once its events are copied. Its tokens go too: they were never meant to open the target."""
    names = [source, *earlier_users(connection, source)]
    connection.execute(
        update(statements).where(statements.c.user_name == source).values(user_name=target)
    )
    erase_user(connection, source)
    insert_rows(connection, user_aliases, [(name, target) for name in names])


def users_of_item(connection: Connection, item_id: int) -> list[str]:
    remembered = connection.scalars(select(m.user_name).where(m.item_id == item_id, BY_ITEM))
    undone = connection.scalars(select(e.user_name).where(e.item_id == item_id, text("undone")))
    return sorted({*remembered, *undone})


_undo = Keyed(
    lambda keys: (
        update(events).where(tuple_(e.user_name, e.id).in_(select(keys))).values(undone=true())
    ),
    user=e.user_name,
    id=e.id,
)
_move_events = _of_users(
    update(events).where(e.item_id == _SOURCE).values(item_id=_TARGET), e.user_name
)
_remembering = _of_users(select(m.user_name).where(m.item_id == _TARGET), m.user_name)
_forget = _of_users(delete(memories).where(m.item_id == _SOURCE), m.user_name)
_move_memories = _of_users(
    update(memories).where(m.item_id == _SOURCE).values(item_id=_TARGET), m.user_name
)
_mark_stale = _of_users(
    update(users).values(state_format=0, generation=bindparam("drawn", 0, BigInteger)), users.c.name
)


def undo_events(connection: Connection, keys: Sequence[tuple[str, str]]) -> None:
    _undo(connection, keys)


def move_to_item(connection: Connection, names: Collection[str], source: int, target: int) -> None:
    """And mark these users' state as out of date, so that their next read rebuilds it."""
    keys, ids = [(name,) for name in names], {"source": source, "target": target}
    if source != target:
        _move_events(connection, keys, **ids)
        # Until then a memory still has to show who has met the item.
        _forget(connection, _remembering(connection, keys, **ids), **ids)
        _move_memories(connection, keys, **ids)
    _mark_stale(connection, keys, drawn=new_generation())


def add_item_alias(connection: Connection, name: str, item_id: int) -> None:
    connection.execute(insert(item_aliases).values(name=name, item_id=item_id))


def give_up_item(connection: Connection, source: Item, target: Item) -> None:
    """A rename if the two have one id. The caller holds the shared lock."""
    changes: dict[str, Any] = {"name": target.name, "revision": next_revision(connection)}
    connection.execute(delete(item_aliases).where(item_aliases.c.name == target.name))
    if source.id != target.id:
        earlier = update(item_aliases).where(item_aliases.c.item_id == source.id)
        connection.execute(earlier.values(item_id=target.id))
        gone = delete(items).where(items.c.id == source.id).returning(items.c.listed)
        changes["listed"] = items.c.listed | connection.execute(gone).scalar_one()
    connection.execute(update(items).where(items.c.id == target.id).values(changes))
    add_item_alias(connection, source.name, target.id)
