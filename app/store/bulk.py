"""Reading far more memories or events than could be made into objects one by one."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import (
    BigInteger,
    Boolean,
    ColumnElement,
    Connection,
    bindparam,
    select,
    tuple_,
    type_coerce,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.types import NullType

from app.events.event import Event
from app.store.sql import Keyed, Packed, Rows, unpacked
from app.store.tables import events, items, memories


class _Joined(FunctionElement[bytes]):
    """An aggregate: all of a group's bytes, end to end."""

    inherit_cache = True


@compiles(_Joined, "postgresql")
def _by_string_agg(joined: _Joined, compiler: SQLCompiler, **options: Any) -> str:
    return f"string_agg({compiler.process(joined.clauses, **options)}, '')"


@compiles(_Joined, "sqlite")
def _by_group_concat(joined: _Joined, compiler: SQLCompiler, **options: Any) -> str:
    return f"CAST(group_concat({compiler.process(joined.clauses, **options)}, '') AS BLOB)"


class PackedMemories(NamedTuple):
    """One user's, in no order."""

    item_ids: NDArray[np.int64]
    states: bytes
    standings: bytes


m = memories.c


# A statement for each user: to group by user, SQLite would sort all the bytes.
_packed = Keyed(
    lambda _: select(Packed(m.item_id), _Joined(m.state), _Joined(m.standing)).where(
        m.user_name == bindparam("user", "")
    )
)


def packed_memories(connection: Connection, user: str) -> PackedMemories:
    [(ids, states, standings)] = _packed(connection, [], user=user)
    return PackedMemories(unpacked([ids] if ids else []), states or b"", standings or b"")


e, i = events.c, items.c
_PAGE_EVENTS = 20_000
_EXPORTED = [
    *(e.user_name, e.id, i.name, *(e[name] for name in Event._fields[3:-1])),
    *(i.tags, i.group_name, i.label, i.retired, e.arrival),
]
_USER, _ARRIVAL = bindparam("user", "", e.user_name.type), bindparam("arrival", 0, BigInteger)


def _events_where(*conditions: ColumnElement[bool]) -> Keyed:
    # As SQLite has them, since to make booleans one by one would take as long as the query.
    columns = (type_coerce(c, NullType) if isinstance(c.type, Boolean) else c for c in _EXPORTED)
    query = select(*columns).outerjoin_from(events, items, i.id == e.item_id)
    query = query.where(e.received_us >= bindparam("since_us", 0, BigInteger), *conditions)
    return Keyed(lambda _: query.order_by(e.user_name, e.arrival).limit(bindparam("size", 0)))


_of_one = _events_where(e.user_name == _USER, e.arrival > _ARRIVAL)
_of_all = _events_where(tuple_(e.user_name, e.arrival) > tuple_(_USER, _ARRIVAL))


def event_pages(connection: Connection, user: str | None, since_us: int | None) -> Iterator[Rows]:
    """Rows of an event's fields, its item's tags, group, label and retirement, and its arrival."""
    read, after = _of_one if user else _of_all, {"user": user or "", "arrival": 0}
    while rows := read(connection, [], since_us=since_us or 0, size=_PAGE_EVENTS, **after):
        yield rows
        after = {"user": rows[-1][0], "arrival": rows[-1][-1]}
