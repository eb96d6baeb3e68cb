"""Who has reviews waiting."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field

from app.errors import UnavailableError
from app.events.fields import MAX_NAME_LENGTH, Time
from app.events.times import now_us
from app.schedule.queue.queue import allocate_days
from app.service.core import Service
from app.service.planning.days import DayBoundary
from app.service.schemas import (
    PlanTime,
    Strict,
    TimeOut,
    about,
)
from app.service.state.context import Context
from app.service.state.due_hints import count_due, hint_of, still_true, store_hints
from app.service.user_groups import learners_in_groups
from app.store.derived.due_hints import users_with_hints
from app.store.revisions import read_revisions
from app.store.users.accounts import User

MOST_USERS_CHECKED = 5000
_MOST_QUEUES_BUILT = 500
_USERS_READ_AT_ONCE = 200


def _name_in(cursor: str) -> str:
    try:
        if "\0" not in (name := bytes.fromhex(cursor).decode()):
            return name
    except ValueError:
        pass
    raise ValueError("must be a `next_cursor` from this route")


class DueQuery(Strict):
    at: PlanTime | None = Field(None, description="Count what is offered by then. Default: now.")
    min_count: int = Field(1, ge=1, le=1_000_000)
    active_since: Time | None = Field(None, description="Only users with an event since then.")
    cursor: Annotated[str, Field(max_length=8 * MAX_NAME_LENGTH), AfterValidator(_name_in)] = ""
    limit: int = Field(1000, ge=1, le=MOST_USERS_CHECKED)


@dataclass
class DueUser:
    user: str
    count: Annotated[int, about("The reviews that their queue offers.")]
    due_count: Annotated[int, about("All that are due, whether or not the day has room.")]
    timezone: str
    rollover_hour: int
    last_event_at: TimeOut


@dataclass
class DueUsers:
    users: list[DueUser]
    next_cursor: Annotated[str | None, about("Go on until it is null: a page may be short.")]


def users_with_due(service: Service, query: DueQuery) -> DueUsers:
    """A hint is used only while it is still true. Anyone else's queue is built."""
    at_us, since_us = now_us() if query.at is None else query.at, query.active_since
    found, after, queues_built = list[DueUser](), query.cursor, 0
    for _ in range(MOST_USERS_CHECKED // _USERS_READ_AT_ONCE):
        with service.database.read() as connection:
            revisions = read_revisions(connection)
            key = service.shared.follow(connection, revisions).warm_key
            page = users_with_hints(connection, key, since_us, after, _USERS_READ_AT_ONCE)
            hints = still_true(connection, (hint for _, hint in page if hint), revisions.catalog)
        counts = {
            hint.user: (due, due, hint.last_event_us)
            for hint in hints
            if (due := count_due(hint, at_us)) is not None
        }
        unknown = [user for user, _ in page if user.name not in counts]
        counts |= _from_queues(service, unknown, {hint.user for hint in hints}, at_us)
        for user, _ in page:
            offered, due, last_us = counts[user.name]
            if (
                offered >= query.min_count
                and last_us is not None
                and last_us >= (since_us or last_us)
            ):
                if len(found) == query.limit:
                    return DueUsers(found, after.encode().hex())
                found.append(
                    DueUser(user.name, offered, due, *DayBoundary.of(user.profile), last_us)
                )
            after = user.name
        if len(page) < _USERS_READ_AT_ONCE:
            return DueUsers(found, None)
        if (queues_built := queues_built + len(unknown)) >= _MOST_QUEUES_BUILT:
            break
    return DueUsers(found, after.encode().hex())


def _from_queues(
    service: Service, users: Sequence[User], hinted: set[str], at_us: int
) -> dict[str, tuple[int, int, int | None]]:
    """And leave a hint for next time, for those who have none."""
    counts, hints = {}, []
    learners = learners_in_groups(service, ((user.name, user.event_count) for user in users))
    for user, learner in zip(users, learners, strict=True):
        context = Context.now(service, learner).at(at_us)
        counts[user.name] = *_offered_and_due(context), learner.last_event_us
        hints += [] if user.name in hinted else [hint_of(service, learner)]
    if hints:
        with suppress(UnavailableError), service.database.write() as connection:
            store_hints(connection, hints)
    return counts


def _offered_and_due(context: Context) -> tuple[int, int]:
    """Without what is offered only because the learner is there anyway."""
    study = context.to_study()._replace(in_the_way=np.empty(0, np.intp))
    allocation = allocate_days(study, context.budgets(study.table, days=1), tests=False)
    return int(np.count_nonzero(~allocation.now()["is_new"])), allocation.due_count
