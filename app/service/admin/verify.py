"""Checking what is derived against the event log."""

from typing import NamedTuple

from app.progress import Progress, silent
from app.service.core import Service
from app.service.state.learner import LoadedLearner
from app.service.state.snapshot import to_snapshot
from app.service.training.live_items import publish
from app.service.training.warming import warm
from app.service.user_groups import user_groups
from app.store.derived.first_answers import unpublished
from app.store.users.accounts import note_changes


class Verdict(NamedTuple):
    users: int
    memories: int
    differing_users: list[str]
    live_items_behind: int  # no fault: the worker publishes them a little after their answers


def verify(service: Service, *, repair: bool = False, progress: Progress = silent) -> Verdict:
    """Compare each user as they are served with a replay. Safe while events are coming in."""
    user_count = memory_count = 0
    differing: list[str] = []
    for group in user_groups(service, "Verifying", progress):
        served = service.learners.load(group, keep=False).values()
        replayed = service.learners.replayed([*served])
        wrong = [e.user.name for e in served if _differ(e, replayed.get(e.user.name, e))]
        if repair and wrong:
            with service.writing_to({*wrong}, create=False) as (connection, users):
                note_changes(connection, {user.name: 0 for user in users})
        if repair:
            warm(service, group)
        user_count += len(served)
        memory_count += sum(len(each.table) for each in served)
        differing += sorted(wrong)
    with service.database.read() as connection:
        behind = unpublished(connection)
    publish(service, behind if repair else ())
    return Verdict(user_count, memory_count, differing, len(behind))


def _differ(one: LoadedLearner, other: LoadedLearner) -> bool:
    return to_snapshot(one) != to_snapshot(other._replace(catalog_revision=one.catalog_revision))
