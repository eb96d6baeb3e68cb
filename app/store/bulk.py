"""Reading far more memories or events than could be made into objects one by one."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import (
    Boolean,
    Connection,
    bindparam,
    select,
    type_coerce,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.types import NullType

from app.events.event import Event
from app.store.sql import Keyed, Packed, Rows, unpacked
from app.store.tables import events, memories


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


e = events.c
_PAGE_EVENTS = 20_000
_EXPORTED = [e.user_name, e.id, e.item_id, *(e[name] for name in Event._fields[3:-1])]


def event_pages(connection: Connection, user: str | None, since_us: int | None) -> Iterator[Rows]:
    """Rows of an event's fields but its tags, with the item as its id. It needs a snapshot.

    One statement: were each page its own, PostgreSQL might sort all the rest for each.
    """
    # As SQLite has them, since to make booleans one by one would take as long as the query.
    columns = (type_coerce(c, NullType) if isinstance(c.type, Boolean) else c for c in _EXPORTED)
    query = select(*columns).order_by(e.user_name, e.arrival)
    if user is not None:
        query = query.where(e.user_name == user)
    if since_us is not None:
        query = query.where(e.received_us >= since_us)
    with connection.execute(query.execution_options(yield_per=_PAGE_EVENTS)) as result:
        yield from result.partitions()
