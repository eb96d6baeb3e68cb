"""What a learner did on each of their days, and their streak."""

from dataclasses import dataclass
from datetime import date, timedelta
from itertools import groupby
from typing import Annotated

import numpy as np
from pydantic import Field

from app.events.fields import Name
from app.model.log import Kind
from app.schedule.queue.pace import ANSWER, Pace
from app.service.schemas import PlanTime, Strict, about
from app.service.state.columns import to_columns
from app.service.state.context import Context
from app.service.state.loader import QUICK_SIZE
from app.store.log.columns import whole_logs

MOST_DAYS = 3660


class ActivityQuery(Strict):
    user: Name
    at: PlanTime | None = Field(None, description="Default: now.")
    days: int | None = Field(
        None, ge=1, le=MOST_DAYS, description="Default: all since the user's first."
    )


@dataclass
class ActiveDay:
    date: date
    reviews: int
    studies: Annotated[int, about("Study events, which have no test.")]
    minutes: Annotated[float, about("As the queue counts them against `daily_minutes`.")]
    pass_rate: Annotated[float | None, about("The mean result; null with no reviews.")]


@dataclass
class Activity:
    days: Annotated[list[ActiveDay], about("Oldest first, and today last.")]
    streak: Annotated[int, about("Days running with a review or study. Days off do not break it.")]
    longest_streak: int
    timezone: str
    rollover_hour: int


def activity(context: Context, query: ActivityQuery) -> Activity:
    user, clock = context.learner.user, context.clock
    context.require_time(context.learner.event_count > QUICK_SIZE)
    at_us = context.at_us if query.at is None else query.at
    with context.service.database.read() as connection:
        stored = whole_logs(connection, [user.name])
    columns = to_columns(stored, {user.name: 0}, {})
    events = columns.take(columns.events.time_us <= at_us).events

    today, times_us = clock.date_at(at_us), events.time_us[events.kind <= Kind.STUDY]
    lived = (today - clock.date_at(int(times_us[0]))).days + 1 if len(times_us) else 1
    count = min(max(lived, query.days or 1), MOST_DAYS)
    dates = [today - timedelta(days=back) for back in reversed(range(count))]
    starts_us = np.array(list(map(clock.start_us, dates)))

    rows = np.flatnonzero((events.kind <= Kind.STUDY) & (events.time_us >= starts_us[0]))
    answers = np.zeros(len(rows), ANSWER)
    for name in ("time_us", "result", "duration_ms"):
        answers[name] = getattr(events, name)[rows]
    _, seconds = Pace(answers).seconds_since(starts_us[0], context.learner.policy().costs)
    day = starts_us.searchsorted(answers["time_us"], "right") - 1
    tested = events.kind[rows] == Kind.REVIEW
    reviews, studies, spent, results = (
        np.bincount(day, amount, count).tolist()
        for amount in (tested, ~tested, seconds, np.where(tested, answers["result"], 0))
    )
    days = [
        ActiveDay(on, int(tests), int(untested), total / 60, right / tests if tests else None)
        for on, tests, untested, total, right in zip(
            dates, reviews, studies, spent, results, strict=True
        )
    ]
    off = context.learner.policy().off
    is_free = [bool(off and off.has(start_us)) for start_us in starts_us[:-1].tolist()] + [True]
    return Activity(days[-(query.days or count) :], *_streaks(days, is_free), *clock)


def _streaks(days: list[ActiveDay], is_free: list[bool]) -> tuple[int, int]:
    """The present one and the longest. A day off breaks none, nor does today until it is over."""
    worked = [day.reviews + day.studies > 0 for day in days]
    counted = (did for did, free in zip(worked, is_free, strict=True) if did or not free)
    runs = [sum(run) for _, run in groupby(counted)] or [0]
    return runs[-1], max(runs)
