"""Who has work waiting."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from app.errors import UnavailableError
from app.events.fields import MAX_NAME_LENGTH, FieldError, Name, Time
from app.events.times import now_us
from app.schedule.queue.queue import allocate_days
from app.service.core import Service
from app.service.planning.cohort import CohortQuery, RiskFilter, describe_cohort
from app.service.planning.due_hints import count_due, hint_of, still_true
from app.service.schemas import PlanTime, Strict, TimeOut, about
from app.service.state.context import Context
from app.service.state.days import DayBoundary
from app.service.user_groups import each_learner
from app.store.derived.due_hints import DueHint, save_hints, users_with_hints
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
    cohort: Name | None = None
    risk: list[RiskFilter] = Field([], description="Only members who have one of them.")

    @model_validator(mode="after")
    def _has_a_class_to_compare_with(self) -> Self:
        if self.risk and not self.cohort:
            raise FieldError("risk", "needs a `cohort`")
        return self


@dataclass
class DueUser:
    user: str
    count: Annotated[int, about("The reviews that their queue offers.")]
    new_count: Annotated[
        int, about("The new items that it offers for a deadline; with `risk`, all.")
    ]
    due_count: Annotated[int, about("All that are due, whether or not the day has room.")]
    timezone: str
    rollover_hour: int
    last_event_at: TimeOut | None


@dataclass
class DueUsers:
    users: list[DueUser]
    next_cursor: Annotated[str | None, about("Go on until it is null: a page may be short.")]


def users_with_due(service: Service, query: DueQuery) -> DueUsers:
    """A hint is used only while it is still true. Anyone else's queue is built."""
    at_us, since_us = now_us() if query.at is None else query.at, query.active_since
    found, after, queues_built = list[DueUser](), query.cursor, 0
    at_risk = _at_risk(service, query) if query.risk else None
    for _ in range(MOST_USERS_CHECKED // _USERS_READ_AT_ONCE):
        with service.database.read() as connection:
            revisions = read_revisions(connection)
            key = service.shared.follow(connection, revisions).warm_key
            window = after, _USERS_READ_AT_ONCE, query.cohort
            page = users_with_hints(connection, key, since_us, *window)
            hints = still_true(connection, [hint for _, hint in page if hint], revisions.catalog)
        users = [user for user, _ in page if at_risk is None or user.name in at_risk]
        counts = {
            hint.user: (due, 0, due, hint.last_event_us)
            for hint in hints
            if not query.risk and (due := count_due(hint, at_us)) is not None
        }
        unknown = [user for user in users if user.name not in counts]
        counts |= _from_queues(service, unknown, set(hints), at_us, bool(query.risk))
        for user in users:
            offered, new, due, last_us = counts[user.name]
            is_active = since_us is None or (last_us is not None and last_us >= since_us)
            if offered + new >= query.min_count and is_active:
                if len(found) == query.limit:
                    return DueUsers(found, found[-1].user.encode().hex())
                clock = DayBoundary.of(user.profile)
                found.append(DueUser(user.name, offered, new, due, *clock, last_us))
        if len(page) < _USERS_READ_AT_ONCE:
            return DueUsers(found, None)
        after = page[-1][0].name
        if (queues_built := queues_built + len(unknown)) >= _MOST_QUEUES_BUILT:
            break
    return DueUsers(found, after.encode().hex())


def _at_risk(service: Service, query: DueQuery) -> set[str]:
    """It takes the whole cohort to tell, so the pages after the first share one look at it."""

    def names() -> set[str]:
        found = describe_cohort(service, query.cohort or "", CohortQuery(risk=query.risk))
        return {member.user for member in found.members}

    return service.cached_summary((query.cohort, *query.risk), names) if query.cursor else names()


def _from_queues(
    service: Service, users: Sequence[User], stored: set[DueHint], at_us: int, count_new: bool
) -> dict[str, tuple[int, int, int, int | None]]:
    """And leave a hint for next time."""
    counts, hints = {}, []
    learners = each_learner(service, ((user.name, user.event_count) for user in users))
    for user, learner in zip(users, learners, strict=True):
        context = Context.now(service, learner).at(at_us)
        counts[user.name] = *_offered_and_due(context, count_new), learner.last_event_us
        if (hint := hint_of(service, learner)) not in stored:
            hints.append(hint)
    if hints:
        with suppress(UnavailableError), service.database.write() as connection:
            save_hints(connection, hints)
    return counts


def _offered_and_due(context: Context, count_new: bool) -> tuple[int, int, int]:
    """Without what is offered only because the learner is there anyway."""
    study = context.to_study()._replace(in_the_way=np.empty(0, np.intp))
    allocation = allocate_days(study, context.budgets(study.table, days=1), tests=False)
    offered, table = allocation.now(), study.table
    needed = table.policies.needed_by_deadlines(table.learners[0], context.at_us)
    new = table.items.take(offered["row"][offered["is_new"]])
    is_counted = new.having(needed) | count_new | (None in needed)
    return len(offered) - len(new.id), int(is_counted.sum()), allocation.due_count
