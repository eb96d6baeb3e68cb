"""Working out, ahead of need, what a user's next sitting and the views across users will want."""

import logging
import random
from collections.abc import Collection
from functools import partial

from app.events.times import now_us
from app.model.log import MICROSECONDS_PER_DAY
from app.progress import Progress, silent
from app.service.assignments.completion import completions, current
from app.service.core import Service
from app.service.planning.due_hints import hint_of
from app.service.state.groups import grouped
from app.service.training.live_items import note_first_answers
from app.service.user_groups import around_failures
from app.store.derived.due_hints import save_hints
from app.store.users import accounts

_USERS_AT_ONCE = 2000

logger = logging.getLogger(__name__)


def warm(service: Service, names: Collection[str]) -> int:
    """Store what is derived from their events. Returns how many are then warm."""
    loaded = service.learners.load(names, keep=False).values()
    if not (learners := list({each.user.name: each for each in loaded if each.exists}.values())):
        return 0
    service.learners.saver.save(learners)
    note_first_answers(service, learners)
    hints = [hint_of(service, learner) for learner in learners]
    completions(service, learners, current(work for each in learners for work in each.assignments))
    with service.database.write() as connection:
        save_hints(connection, hints)
        reached = [each.user._replace(event_count=each.event_count) for each in learners]
        return accounts.mark_warmed(connection, reached, learners[0].configuration.warm_key)


def warm_users(service: Service, progress: Progress = silent, until_us: int | None = None) -> int:
    """All who have changed, or were warmed under another configuration. Returns how many.

    Those with an event since `until_us` are in a sitting, and are left for later.
    """
    key, done = service.configuration().warm_key, 0
    with service.database.read() as connection:
        total = accounts.count_not_warmed(connection, key)
    for from_us in (now_us() - MICROSECONDS_PER_DAY, None):  # first those who are likely to ask
        while done < total and service.configuration().warm_key == key:
            with service.database.read() as connection:
                sizes = accounts.not_warmed(connection, key, from_us, until_us, _USERS_AT_ONCE)
            before = done
            random.shuffle(sizes)  # so that several workers mostly take different users
            for group in grouped(sizes):
                work, give_up = partial(warm, service), partial(_give_up, service, key)
                done += sum(around_failures(service, work, list(group), give_up))
                progress("Warming users", min(done / total, 1))
                service.database.give_way()
            if len(sizes) < _USERS_AT_ONCE or done == before:
                break
    return done


def _give_up(service: Service, key: int, name: str, error: Exception) -> None:
    """Until they change again. Their own requests do not need it."""
    logger.warning("One user could not be warmed", exc_info=error)
    with service.database.write() as connection:
        accounts.mark_warmed(connection, accounts.find_users(connection, [name]), key)
