"""One memory's recall over time."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from app.events.fields import Choices, FieldError, Name, Time
from app.events.times import LATEST_US
from app.model.kernels.compiled import Record
from app.model.log import MICROSECONDS_PER_DAY
from app.model.predict import recall_at
from app.schedule.intervals.due import dues_of
from app.service.query.history import readings_as_of
from app.service.schemas import (
    Strict,
    TimeOut,
    about,
)
from app.service.state.context import Context
from app.service.state.requests import memories_named
from app.store.catalog.aliases import with_earlier_ids
from app.store.log.events import events_on

MOST_CHARTED_EVENTS = 1000
_DAYS_SHOWN_AHEAD = 7


class CurveQuery(Strict):
    user: Name
    item: Name
    choices: Choices | None = None
    start: Time | None = Field(None, alias="from", description="Default: the first event.")
    to: Time | None = Field(None, description="Default: well past the due time.")
    points: int = Field(100, ge=2, le=2000, description="Evenly spaced; each event adds two.")
    quiz_type: Name | None = Field(None, description="Default: the policy's.")

    @model_validator(mode="after")
    def _runs_forward(self) -> Self:
        if self.start is not None and self.to is not None and self.to <= self.start:
            raise FieldError("to", "must be after `from`")
        return self


@dataclass
class Point:
    at: TimeOut
    recall: float


@dataclass
class CurveEvent:
    at: TimeOut
    result: float | None
    quiz_type: str
    action: str | None
    recall: Annotated[float, about("Just before it.")]


@dataclass
class Curve:
    points: list[Point]
    events: Annotated[list[CurveEvent], about("Reviews, study and resets; the latest 1,000.")]
    due_at: TimeOut | None
    quiz_type: str
    model_version: int


def chart(context: Context, query: CurveQuery) -> Curve:
    """Each point is what `predict` gives for that time."""
    table, owner = memories_named([(context, [query.item])]), context.learner
    [due], [stats] = dues_of(table.stats), table.stats
    from_us, to_us = _range(query, stats, due.due_us, context.at_us)
    with context.service.database.read() as connection:
        ids = with_earlier_ids(connection, table.items.id.tolist())
        rows = events_on(connection, owner.user.name, ids)
    rows = [row for row in rows if from_us <= row[0] <= to_us][-MOST_CHARTED_EVENTS:]
    steps = range(query.points)
    even = {from_us + (to_us - from_us) * step // (query.points - 1) for step in steps}
    jumps = {row[0] - before for row in rows for before in (0, 1)}
    times_us = np.array(sorted(even | jumps), np.int64)

    curves, last_us = table.present_curves().repeat(len(times_us), axis=0), owner.last_event_us
    if past := 0 if last_us is None else int(np.searchsorted(times_us, last_us)):
        asked = table.items.take(np.zeros(past, np.intp))
        curves[:past] = readings_as_of(context, asked, times_us[:past], with_aims=False).curves
    quiz_type = query.quiz_type or table.quiz_types()[0]
    recall = recall_at(table.model, curves, times_us, quiz_type, query.choices or 0).tolist()
    by_time = dict(zip(times_us.tolist(), recall, strict=True))
    points = [Point(*point) for point in by_time.items() if point[0] >= from_us]
    marks = [
        CurveEvent(at, result, quiz, action, by_time[at - 1]) for at, result, quiz, action in rows
    ]
    return Curve(points, marks, due.due_us, quiz_type, owner.configuration.version)


def _range(query: CurveQuery, stats: Record, due_us: int | None, now_us: int) -> tuple[int, int]:
    """By default from the first event until the present interval has passed twice."""
    week_us = _DAYS_SHOWN_AHEAD * MICROSECONDS_PER_DAY
    from_us, to_us = query.start, query.to
    if from_us is None:
        from_us = int(stats["created_us"]) if stats["has_events"] else now_us
        if to_us is not None and to_us <= from_us:
            from_us = to_us - week_us
    if to_us is None:
        interval_us = due_us - int(stats["last_event_us"]) if stats["seen"] and due_us else 0
        to_us = max(from_us, now_us, due_us or now_us) + max(interval_us, week_us)
    return from_us, min(to_us, LATEST_US)
