"""From events to stored state. Recording, undoing, rolling out and verifying all come here."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from app.model.replay import MEMORY_SIZE, new_memories, replay
from app.schedule.due import Due, schedule
from app.schedule.policy import Policy
from app.schedule.standing import STANDING, Standings, advance_standings, new_standings
from app.service.columns import to_columns, to_log
from app.service.core import Edition, Service
from app.store import events, items
from app.store.database import Rows
from app.store.memories import Memory, MemoryKey, memories_of, save_memories
from app.store.users import User, save_states

_STATE = np.dtype("<f8")
_ITEM_ID = 3  # in a row of `live_events`


class State(NamedTuple):
    users: list[User]
    memories: dict[MemoryKey, Memory]


def unpack(memories: Sequence[Memory | None]) -> tuple[NDArray[np.float64], Standings]:
    """Stored memories as arrays, with a blank row for each None."""
    blank_state, blank_standing = new_memories(1).astype(_STATE).tobytes(), bytes(STANDING.itemsize)
    states = bytearray().join(memory.state if memory else blank_state for memory in memories)
    standings = bytearray().join(m.standing if m else blank_standing for m in memories)
    return (
        np.frombuffer(states, _STATE).reshape(len(memories), MEMORY_SIZE),
        np.frombuffer(standings, STANDING) if memories else new_standings(0),
    )


def _row_bytes(array: NDArray[np.generic]) -> list[bytes]:
    whole, size = array.tobytes(), array.strides[0]
    return [whole[start : start + size] for start in range(0, len(whole), size)]


def advance(
    service: Service,
    connection: Connection,
    start: State,
    rows: Rows,
    tags: Mapping[int, tuple[str, ...]],
) -> State:
    """The users, and the memories that `rows` touch, after rows that follow on from `start`."""
    after = State([], {})
    for number in {user.edition for user in start.users}:
        users = [user for user in start.users if user.edition == number]
        names = {user.name for user in users}
        own_rows = rows if len(users) == len(start.users) else [r for r in rows if r[0] in names]
        edition = service.edition(connection, number)
        part = _advance(edition, State(users, start.memories), own_rows, tags)
        after.users.extend(part.users)
        after.memories.update(part.memories)
    return after


def _advance(
    edition: Edition, start: State, rows: Rows, tags: Mapping[int, tuple[str, ...]]
) -> State:
    if not rows:
        return State(start.users, {})
    names = [user.name for user in start.users]
    quiz_types: dict[str, int] = {}
    columns = to_columns(rows, {name: n for n, name in enumerate(names)}, quiz_types)
    log = to_log(columns.events, tags, list(quiz_types), len(names))

    owners = log.memories.learner.tolist()
    item_ids = log.catalog.ids[log.memories.item].tolist()
    keys = [(names[owner], item_id) for owner, item_id in zip(owners, item_ids, strict=True)]
    states, standings = unpack([start.memories.get(key) for key in keys])
    replayed = replay(edition.model, log, [user.learner for user in start.users], states)
    advance_standings(standings, log, columns.due_us)

    policies = [edition.policy_of(user) for user in start.users]
    dues = _schedule_each(edition, policies, owners, replayed.memories, standings)
    packed = _row_bytes(replayed.memories.astype(_STATE)), _row_bytes(standings)
    memories = {
        key: Memory._make((*key, state, standing, *due))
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
    return State(users, memories)


def _schedule_each(
    edition: Edition,
    policies: Sequence[Policy],
    owners: Sequence[int],
    states: NDArray[np.float64],
    standings: Standings,
) -> list[Due]:
    """Every memory's due time under its owner's policy."""
    if len(set(policies)) == 1:
        return schedule(edition.model, policies[0], states, standings)
    rows_by_policy = defaultdict(list)
    for row, owner in enumerate(owners):
        rows_by_policy[policies[owner]].append(row)
    dues: dict[int, Due] = {}
    for policy, rows in rows_by_policy.items():
        scheduled = schedule(edition.model, policy, states[rows], standings[rows])
        dues.update(zip(rows, scheduled, strict=True))
    return [dues[row] for row in range(len(owners))]


def from_scratch(service: Service, connection: Connection, users: Sequence[User]) -> State:
    """What the event log gives for these users, each under the edition that they name."""
    rows = events.live_events(connection, [user.name for user in users])
    tags = items.first_tags_of(connection, {row[_ITEM_ID] for row in rows})
    blank = [user._replace(learner=None, last_event_us=None) for user in users]
    return advance(service, connection, State(blank, {}), rows, tags)


def rebuild(service: Service, connection: Connection, users: Sequence[User]) -> State:
    """Replace these locked users' stored state with what the event log gives."""
    after = from_scratch(service, connection, users)
    store(connection, memories_of(connection, [user.name for user in users]), after)
    return after


def store(connection: Connection, before: dict[MemoryKey, Memory], after: State) -> None:
    save_memories(connection, before, after.memories)
    save_states(connection, after.users)
