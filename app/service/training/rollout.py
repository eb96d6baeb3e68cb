"""Work on every user, a few at a time: rolling out an edition, and verifying stored state."""

from collections.abc import Iterator
from typing import NamedTuple

from app.progress import Progress, silent
from app.service.core import Service
from app.service.ingest.state import from_scratch, rebuild
from app.store import models, users
from app.store.memories import memories_of

_GROUP_EVENTS = 20_000
_GROUP_USERS = 500


class Verdict(NamedTuple):
    users: int
    memories: int
    differing_users: list[str]


def user_groups(
    service: Service, stage: str, progress: Progress, behind: int | None = None
) -> Iterator[list[str]]:
    """Users by name, in groups that make short transactions."""
    with service.database.read() as connection:
        total = sum(users.count_users(connection, behind))
    done, last = 0, ""
    while total:
        with service.database.read() as connection:
            sizes = users.sizes_after(connection, last, _GROUP_USERS, behind)
        if not sizes:
            progress(stage, 1)
            return
        group: list[str] = []
        events = 0
        for last, event_count in sizes:
            if group and events + event_count > _GROUP_EVENTS:
                progress(stage, done / total)
                yield group
                group, events = [], 0
            group.append(last)
            events, done = events + event_count, min(done + event_count + 1, total)
        yield group


def roll_out(service: Service, progress: Progress = silent) -> int:
    """Move every user to the current edition. Returns how many moved."""
    moved = 0
    with service.database.read() as connection:
        behind = models.current_edition(connection).number
    for group in user_groups(service, "Updating users", progress, behind):
        with service.database.write() as connection:
            locked = users.lock_users(connection, group)
            number = models.current_edition(connection).number
            stale = [user._replace(edition=number) for user in locked if user.edition < number]
            moved += len(rebuild(service, connection, stale).users)
        service.database.give_way()
    return moved


def verify(service: Service, *, repair: bool = False, progress: Progress = silent) -> Verdict:
    """Replay the log and compare it with the stored state. Safe while events are coming in."""
    user_count = memory_count = 0
    differing: list[str] = []
    for group in user_groups(service, "Verifying", progress):
        with service.database.snapshot(by_index=True) as connection:
            stored_users = users.find_users(connection, group)
            stored = memories_of(connection, group)
            replayed = from_scratch(service, connection, stored_users)
        wrong = {user.name for user in replayed.users if user not in stored_users}
        wrong |= {user for (user, _), _ in stored.items() ^ replayed.memories.items()}
        if repair and wrong:
            with service.database.write() as connection:
                rebuild(service, connection, users.lock_users(connection, wrong))
        user_count += len(stored_users)
        memory_count += len(replayed.memories)
        differing += sorted(wrong)
    return Verdict(user_count, memory_count, differing)
