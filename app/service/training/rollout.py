"""Moving every user to the current edition and state format, a few at a time."""

from collections.abc import Iterator

from app.progress import Progress, silent
from app.service.core import Service, current
from app.service.ingest.upgrade import bring_up_to_date
from app.store import users

_GROUP_EVENTS = 20_000
_GROUP_USERS = 500


def user_groups(
    service: Service, stage: str, progress: Progress, behind: users.Current | None = None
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
    """Returns how many users moved."""
    moved = 0
    with service.database.read() as connection:
        behind = current(connection)
    for group in user_groups(service, "Updating users", progress, behind):
        moved += bring_up_to_date(service, group)
        service.database.give_way()
    return moved
