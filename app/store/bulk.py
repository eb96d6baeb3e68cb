"""Reading far more memories or events than could be made into objects one by one."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, bindparam, select
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from app.store.sql import Keyed, Packed, unpacked
from app.store.tables import memories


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
