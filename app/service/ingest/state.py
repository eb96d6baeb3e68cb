"""Keeping users' stored state in step with their events. Callers hold the users' locks."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from sqlalchemy import Connection

from app.events.times import EARLIEST_US
from app.schedule.intervals.due import set_due_times
from app.schedule.memories.apply import apply_events
from app.service.columns import posted
from app.service.core import Service
from app.service.ingest.replay import by_edition, checkpoint_before, from_scratch, history, pending
from app.service.snapshot import Snapshot, blank, is_stale
from app.store import checkpoints
from app.store.checkpoints import Checkpoint
from app.store.event_columns import EventColumns
from app.store.items import Item
from app.store.memories import memories_of, save_memories
from app.store.users import User, new_generation, save_states

QUICK_REPLAY_EVENTS = 500
"""A history that is replayed so fast that other requests may wait for it."""

LONG_HISTORY_EVENTS = 4000
"""From this many on, a user has a checkpoint, and a change near the end replays only from it."""

_LAG_EVENTS = 200  # how far back a checkpoint is put
_EVENTS_BETWEEN_MOVES = 300
_EVENTS_AFTER_A_REDRAW = 50


def checkpoint_is_due(user: User, added: int = 0) -> bool:
    return user.event_count + added >= max(user.checkpoint_due, LONG_HISTORY_EVENTS)


def advance(
    service: Service,
    connection: Connection,
    users: Sequence[User],
    new: EventColumns,
    items: Mapping[int, Item],
) -> list[Snapshot]:
    """Go on from the stored state with events that are in order."""
    changed, started = [], [u if u.last_event_us is not None else blank(u) for u in users]
    for edition, own in by_edition(service, connection, started):
        before = pending(connection, edition, own, new, items)
        after = before.applied()
        memories, added = (
            after.stored_memories(),
            np.bincount(before.events.events.learner, minlength=len(own)),
        )
        after = after._replace(users=list(map(_after_any_redraw, after.users, added.tolist())))
        if long := {user.name for user in own if user.checkpoint_due}:
            earlier = {key: before.stored.get(key) for key in memories if key[0] in long}
            checkpoints.keep_earlier(connection, earlier)
        save_memories(connection, before.stored, memories)
        save_states(connection, after.users)
        changed.append(after)
    return changed


def _has_many_memories(user: User) -> bool:
    return user.redraw_period > 2 * (_LAG_EVENTS + _EVENTS_BETWEEN_MOVES)


def _after_any_redraw(user: User, added: int) -> User:
    """A redraw changes every memory, so a checkpoint before it is slow to replay from."""
    if user.events_since_redraw >= added:
        return user
    if user.checkpoint_due and _has_many_memories(user):
        user = user._replace(checkpoint_due=user.event_count + _EVENTS_AFTER_A_REDRAW)
    return user._replace(generation=new_generation())


def rebuild(
    service: Service,
    connection: Connection,
    users: Sequence[User],
    since_us: Mapping[str, int] | None = None,
) -> list[Snapshot]:
    """Replace stored state with what the event log gives. Nothing has changed before `since_us`."""
    renewed = [user._replace(generation=new_generation()) for user in users]
    long = [user for user in renewed if user.checkpoint_due or checkpoint_is_due(user)]
    changed = from_scratch(service, connection, [user for user in renewed if user not in long])
    for after in changed:
        before = memories_of(connection, [user.name for user in after.users])
        save_memories(connection, before, after.stored_memories())
        save_states(connection, after.users)
    for user in long:
        start = checkpoint_before(connection, user, (since_us or {}).get(user.name, EARLIEST_US))
        changed.append(_replay_long(service, connection, user, start))
    return changed


def _replay_long(
    service: Service, connection: Connection, user: User, checkpoint: Checkpoint | None
) -> Snapshot:
    """And leave a checkpoint behind, which is moved on if that is due."""
    found = history(service, connection, user, checkpoint)
    start, events, stored, kept = found.start, found.events, found.stored, found.earlier
    if checkpoint is None:
        stored = memories_of(connection, [user.name])
        kept = checkpoints.earlier_memories(connection, user.name)
    moves, times_us, done = checkpoint is None or checkpoint_is_due(user), events.events.time_us, 0

    def move_checkpoint(lag: int) -> None:
        nonlocal start, checkpoint, done
        # Events with one time stay together, so that a time tells which side an event is on.
        split = int(times_us.searchsorted(times_us[-max(lag, 1)])) if len(times_us) > lag else 0
        if moves and split > done:
            start = start.moved_to(apply_events(start.table, events.take(slice(done, split))))
            checkpoint = Checkpoint(start.users[0], int(found.arrival[split:].min()) - 1)
            done = split

    move_checkpoint(lag := _LAG_EVENTS)
    after = start.moved_to(apply_events(start.table, events.take(slice(done, None))))
    [user] = after.users
    if _has_many_memories(user):
        move_checkpoint(lag := min(lag, user.events_since_redraw))
    if moves:
        wait = _EVENTS_BETWEEN_MOVES if lag > 1 else _EVENTS_AFTER_A_REDRAW
        user = user._replace(checkpoint_due=user.event_count + wait)
    if not len(times_us):
        checkpoint = None

    earlier = start.changed_in(after) if checkpoint else {}
    checkpoints.save_checkpoint(connection, user.name, checkpoint)
    checkpoints.replace_earlier(connection, kept, earlier)
    save_memories(connection, stored, after.stored_memories())
    save_states(connection, [user])
    return after._replace(users=[user])


def reschedule(
    service: Service,
    connection: Connection,
    users: Sequence[User],
    item_ids: Collection[int] | None = None,
) -> None:
    """Set due times again after a change of policy, of these items or of all, with no replay."""
    rebuild(service, connection, [user for user in users if is_stale(user)])
    renewed = [u._replace(generation=new_generation()) for u in users if not is_stale(u)]
    for edition, own in by_edition(service, connection, renewed):
        if item_ids is None or item_ids:
            found = pending(connection, edition, own, posted([], [], 0), {}, also=item_ids)
            table = found.start.table
            set_due_times(table.model, table.rules, table.states, table.stats)
            save_memories(connection, found.stored, found.start.stored_memories())
        save_states(connection, own)
