"""From events to stored state. Recording, undoing, rolling out and verifying all come here."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from app.model.replay import MEMORY_SIZE, new_memories, replay
from app.schedule.due import schedule
from app.schedule.review_stats import REVIEW_STATS, ReviewStats, advance_review_stats, spread_seeds
from app.service.columns import to_columns, to_log
from app.service.core import Service
from app.service.edition import Edition
from app.store.event_columns import EventColumns, event_columns
from app.store.items import Item, items_by_id
from app.store.memories import Memory, MemoryKey, as_memory, memories_of, save_memories
from app.store.tags import tags_changed_since
from app.store.users import User, save_states

QUICK_REPLAY_EVENTS = 500
"""A history that is replayed so fast that other requests may wait for it."""

_STATE = np.dtype("<f8")
_BLANK_STATE = new_memories(1).astype(_STATE).tobytes()
_BLANK_STANDING = bytes(REVIEW_STATS.itemsize)


class DerivedState(NamedTuple):
    users: list[User]
    memories: dict[MemoryKey, Memory]


def unpack(memories: Sequence[Memory | None]) -> tuple[NDArray[np.float64], ReviewStats]:
    """Stored memories as arrays, with a blank row for each None."""
    states = bytearray().join([memory.state if memory else _BLANK_STATE for memory in memories])
    standings = bytearray().join([m.standing if m else _BLANK_STANDING for m in memories])
    return as_arrays(states, standings)


def as_arrays(
    states: bytes | bytearray, standings: bytes | bytearray
) -> tuple[NDArray[np.float64], ReviewStats]:
    """Stored values that have been joined end to end."""
    rows = np.frombuffer(states, _STATE).reshape(-1, MEMORY_SIZE)
    return rows, np.frombuffer(standings, REVIEW_STATS)


def _row_bytes(array: NDArray[np.generic]) -> list[bytes]:
    whole, size = array.tobytes(), array.strides[0]
    return [whole[start : start + size] for start in range(0, len(whole), size)]


def advance(
    service: Service,
    connection: Connection,
    start: DerivedState,
    live: EventColumns,
    items: Mapping[int, Item],
) -> DerivedState:
    """The users, and the memories that `live` touches, after events that follow on from `start`."""
    after = DerivedState([], {})
    for number in {user.edition for user in start.users}:
        users = [user for user in start.users if user.edition == number]
        edition = service.edition(connection, number)
        # Read after the items, so that a change between the two reads is not missed.
        earlier = tags_changed_since(connection, items, number) if edition.tags_with_policy else {}
        as_then = {**items, **{n: items[n]._replace(tags=tags) for n, tags in earlier.items()}}
        part = _advance(edition, DerivedState(users, start.memories), live, as_then)
        after.users.extend(part.users)
        after.memories.update(part.memories)
    return after


def _advance(
    edition: Edition, start: DerivedState, live: EventColumns, items: Mapping[int, Item]
) -> DerivedState:
    names = [user.name for user in start.users]
    quiz_types: dict[str, int] = {}
    columns = to_columns(live, {name: n for n, name in enumerate(names)}, quiz_types)
    if not len(columns.due_us):
        return DerivedState(start.users, {})
    first_tags = {item_id: item.first_tags for item_id, item in items.items()}
    log = to_log(columns.events, first_tags, list(quiz_types), len(names))

    owners = log.memories.learner.tolist()
    item_ids = log.catalog.ids[log.memories.item].tolist()
    keys = [(names[owner], item_id) for owner, item_id in zip(owners, item_ids, strict=True)]
    states, standings = unpack([start.memories.get(key) for key in keys])
    replayed = replay(edition.model, log, [user.learner for user in start.users], states)
    seeds = spread_seeds(items[item_id].name for item_id in log.catalog.ids.tolist())
    latest_us = [user.last_event_us for user in start.users]
    advance_review_stats(standings, log, seeds, latest_us, columns.due_us)

    rules = edition.rules_for(
        [(start.users[owner], items[n].tags) for owner, n in zip(owners, item_ids, strict=True)]
    )
    dues = schedule(edition.model, rules, replayed.memories, standings)
    packed = _row_bytes(replayed.memories.astype(_STATE)), _row_bytes(standings)
    memories = {
        key: as_memory((*key, state, standing, *due))
        for key, state, standing, due in zip(keys, *packed, dues, strict=True)
    }

    ends = np.searchsorted(log.events.learner, np.arange(len(names) + 1)).tolist()
    users = [
        user._replace(learner=learner, last_event_us=int(log.events.time_us[end - 1]))
        if end > begin
        else user
        for user, learner, begin, end in zip(
            start.users, replayed.learners, ends[:-1], ends[1:], strict=True
        )
    ]
    return DerivedState(users, memories)


def from_scratch(
    service: Service, connection: Connection, users: Sequence[User], until_us: int | None = None
) -> DerivedState:
    """What the event log gives for these users, each under the edition that they name."""
    live = event_columns(connection, [user.name for user in users])
    if until_us is not None:
        live = live.take(live.time_us <= until_us)
    items = items_by_id(connection, np.unique(live.item_id).tolist())
    blank = [user._replace(learner=None, last_event_us=None) for user in users]
    return advance(service, connection, DerivedState(blank, {}), live, items)


def rebuild(service: Service, connection: Connection, users: Sequence[User]) -> DerivedState:
    """Replace these locked users' stored state with what the event log gives."""
    after = from_scratch(service, connection, users)
    store(connection, memories_of(connection, [user.name for user in users]), after)
    return after


def store(connection: Connection, before: dict[MemoryKey, Memory], after: DerivedState) -> None:
    save_memories(connection, before, after.memories)
    save_states(connection, after.users)
