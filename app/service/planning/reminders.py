"""Who has reviews waiting."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field

from app.events.fields import MAX_NAME_LENGTH, Time
from app.events.times import now_us
from app.schedule.queue.queue import allocate_days
from app.service.core import Service
from app.service.edition import Edition
from app.service.ingest.upgrade import rebuilding_stale
from app.service.planning.context import Context
from app.service.planning.days import DayBoundary
from app.service.planning.load import Loader
from app.service.schemas import (
    PlanTime,
    Strict,
    TimeOut,
    about,
)
from app.service.snapshot import as_learner, is_stale
from app.store import planning
from app.store.planning import DueCount

MOST_USERS_CHECKED = 5000
_MOST_QUEUES_BUILT = 200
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


@rebuilding_stale
def users_with_due(service: Service, loader: Loader, query: DueQuery) -> DueUsers:
    at_us, since_us = now_us() if query.at is None else query.at, query.active_since
    found, after, queues_built = list[DueUser](), query.cursor, 0
    for _ in range(MOST_USERS_CHECKED // _USERS_READ_AT_ONCE):
        with service.database.read() as connection:
            counts = planning.due_counts(connection, at_us, since_us, after, _USERS_READ_AT_ONCE)
            editions = [service.edition(connection, each.user.edition) for each in counts]
        for stored, edition in zip(counts, editions, strict=True):
            user, offered, due = stored.user, stored.due, stored.due
            if _may_differ(stored, edition, at_us):
                if (queues_built := queues_built + 1) > _MOST_QUEUES_BUILT:
                    return DueUsers(found, after.encode().hex())
                [(learner, revision)] = loader.learners([user.name], quick=False).values()
                offered, due = _offered_and_due(Context(loader, learner, revision, at_us).at(at_us))
            if offered >= query.min_count:
                if len(found) == query.limit:
                    return DueUsers(found, after.encode().hex())
                clock = DayBoundary.of(stored.profile)
                found.append(DueUser(user.name, offered, due, *clock, user.last_event_us or 0))
            after = user.name
        if len(counts) < _USERS_READ_AT_ONCE:
            return DueUsers(found, None)
    return DueUsers(found, after.encode().hex())


def _may_differ(stored: DueCount, edition: Edition, at_us: int) -> bool:
    """Whether the queue could offer other reviews than those stored as due."""
    user, policies = stored.user, edition.policies
    if is_stale(user) or at_us < (user.last_event_us or 0) or stored.with_siblings:
        return True
    if stored.due and stored.profile.get("left_tags"):
        return True
    learner = as_learner(user)
    return any(
        policy.daily_minutes is not None and (stored.due or policy.deadline_after(at_us))
        for policy in (policies.policy(learner, tag) for tag in (None, *policies.tags))
    )


def _offered_and_due(context: Context) -> tuple[int, int]:
    table, selection = context.to_study((), days=1)
    allocation = allocate_days(table, selection, context.budgets(table, days=1))
    return int(np.count_nonzero(~allocation.now()["is_new"])), allocation.due_count
