"""Checking stored state against the event log."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from app.events.times import LATEST_US
from app.progress import Progress, silent
from app.service.core import Service
from app.service.edition import STATE_FORMAT
from app.service.ingest.replay import checkpoint_before, from_scratch, history
from app.service.ingest.state import rebuild
from app.service.ingest.upgrade import bring_up_to_date
from app.service.snapshot import Snapshot
from app.service.training.live_items import verify_published
from app.service.user_groups import user_groups
from app.store import users
from app.store.memories import memories_of


class Verdict(NamedTuple):
    users: int
    memories: int
    differing_users: list[str]
    live_items_behind: int  # no fault: the worker publishes them a little after their answers


def verify(service: Service, *, repair: bool = False, progress: Progress = silent) -> Verdict:
    """Replay the log and compare it with the stored state. Safe while events are coming in."""
    user_count = memory_count = 0
    differing: list[str] = []
    for group in user_groups(service, "Verifying", progress):
        with service.database.read() as connection:
            found = users.find_users(connection, group)
        stale = [user.name for user in found if user.state_format != STATE_FORMAT]
        if stale:  # as any read would: another release's state is no fault, and cannot be compared
            bring_up_to_date(service, stale)
        with service.database.snapshot(by_index=True) as connection:
            stored_users = users.find_users(connection, group)
            stored = memories_of(connection, group)
            snapshots = from_scratch(service, connection, stored_users)
            resumed = _from_checkpoints(service, connection, stored_users)
        replayed = {key: row for each in snapshots for key, row in each.stored_memories().items()}
        users_found = (user for each in snapshots + resumed for user in each.users)
        wrong = {user.name for user in users_found if user not in stored_users}
        wrong |= {user for (user, _), _ in stored.items() ^ replayed.items()}
        for each in resumed:
            wrong |= {user for (user, _), _ in each.stored_memories().items() - replayed.items()}
        if repair and wrong:
            with service.database.write() as connection:
                rebuild(service, connection, users.lock_users(connection, wrong))
        user_count += len(stored_users)
        memory_count += len(replayed)
        differing += sorted(wrong)
    return Verdict(user_count, memory_count, differing, verify_published(service, repair=repair))


def _from_checkpoints(
    service: Service, connection: Connection, stored: Sequence[users.User]
) -> list[Snapshot]:
    """Damage there would show only at the next late event or undo."""
    return [
        history(service, connection, user, checkpoint, also=None).applied()
        for user in stored
        if user.checkpoint_due and (checkpoint := checkpoint_before(connection, user, LATEST_US))
    ]
