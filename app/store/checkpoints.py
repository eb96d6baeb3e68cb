"""Queries on checkpoints: a long history's state a few hundred events back.

A memory is copied there only when it changes, so the rest are as in `memories`.
"""

from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, select, tuple_

from app.store.memories import Memory, MemoryKey, memory_of
from app.store.sql import Keyed, Upsert, slices
from app.store.tables import LEARNER_FIELDS, checkpoint_memories, checkpoints
from app.store.users import User

Earlier = dict[MemoryKey, Memory | None]
"""Memories as they stood at a checkpoint: None for one that came later."""

_KEY = {"user": checkpoint_memories.c.user_name, "item_id": checkpoint_memories.c.item_id}
_NO_MEMORY = (None,) * len(Memory._fields)


class Checkpoint(NamedTuple):
    user: User  # after every event up to their `last_event_us`
    after_arrival: int  # all later events arrived after this one


def _of_user(table: Any) -> Keyed:
    return Keyed(
        lambda keys: select(table).join(keys, keys.c.user == table.c.user_name), user=_KEY["user"]
    )


_read, _read_memories = _of_user(checkpoints), _of_user(checkpoint_memories)
_save = Upsert(list(checkpoints.c), key=["user_name"], update=checkpoints.c.keys()[1:])
_keep = Upsert(list(checkpoint_memories.c), key=["user_name", "item_id"])
_forget = Keyed(
    lambda keys: delete(checkpoint_memories).where(tuple_(*_KEY.values()).in_(select(keys))), **_KEY
)


def read_checkpoint(connection: Connection, user: User) -> Checkpoint | None:
    for _, after_arrival, *state in _read(connection, [(user.name,)]):
        then = user._replace(**dict(zip(LEARNER_FIELDS, state, strict=True)))
        return Checkpoint(then, after_arrival)
    return None


def save_checkpoint(connection: Connection, name: str, checkpoint: Checkpoint | None) -> None:
    if checkpoint is None:
        connection.execute(delete(checkpoints).where(checkpoints.c.user_name == name))
    else:
        state = (getattr(checkpoint.user, field) for field in LEARNER_FIELDS)
        _save(connection, [(name, checkpoint.after_arrival, *state)])


def earlier_memories(connection: Connection, name: str) -> Earlier:
    key, memory = slices(_KEY)
    return {row[key]: memory_of(row[memory]) for row in _read_memories(connection, [(name,)])}


def keep_earlier(connection: Connection, earlier: Earlier) -> None:
    """Those that are kept already stay as they are."""
    _keep(connection, [key + (memory or _NO_MEMORY) for key, memory in earlier.items()])


def replace_earlier(connection: Connection, before: Earlier, after: Earlier) -> None:
    if gone := [key for key, _ in before.items() - after.items()]:
        _forget(connection, gone)
    keep_earlier(connection, dict(after.items() - before.items()))
