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
from app.schedule.intervals.due import due_columns
from app.service.query.history import readings_as_of
from app.service.query.tag_recall import Drawn, recall_over_time, tag_memories
from app.service.schemas import ItemOrTag, TimeOut, about
from app.service.state.context import Context
from app.service.state.requests import memories_named
from app.store.catalog.aliases import with_earlier_ids
from app.store.log.events import events_on

MOST_CHARTED_EVENTS = 1000
_MOST_ON_A_TAG = 300
_DAYS_SHOWN_AHEAD = 7


class CurveQuery(ItemOrTag):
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
    events: Annotated[
        list[CurveEvent], about("Reviews, study and resets; the latest 1,000, or 300 on a tag.")
    ]
    due_at: TimeOut | None
    quiz_type: str
    model_version: int


def chart(context: Context, query: CurveQuery) -> Curve:
    """Each point is what `predict` gives for that time."""
    owner, tag = context.learner, query.tag
    if tag:
        table = owner.table.take(np.flatnonzero(owner.table.items.having([tag])))
        scheduled = tag_memories(context, tag).stats
    else:
        table = memories_named([(context, [query.item or ""])])
        scheduled = table.stats
    due_us = min(filter(None, due_columns(scheduled)[0]), default=None)
    from_us, to_us = _range(query, table.stats, due_us, context.at_us)
    with context.service.database.read() as connection:
        ids = with_earlier_ids(connection, table.items.id.tolist())
        rows = events_on(connection, owner.user.name, ids)
    most = _MOST_ON_A_TAG if tag else MOST_CHARTED_EVENTS
    rows = [row for row in rows if from_us <= row[0] <= to_us][-most:]
    steps = range(query.points)
    even = {from_us + (to_us - from_us) * step // (query.points - 1) for step in steps}
    jumps = {row[0] - before for row in rows for before in (0, 1)}
    times_us = np.array(sorted(even | jumps), np.int64)

    if tag:
        drawn = Drawn.of(context, tag, query.quiz_type)
        quiz_type = drawn.quiz_type
        recall = list(recall_over_time(context, drawn, times_us, query.choices))
    else:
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
    return Curve(points, marks, due_us, quiz_type, owner.configuration.version)


def _range(query: CurveQuery, stats: Record, due_us: int | None, now_us: int) -> tuple[int, int]:
    """By default from the first event until the present interval has passed twice."""
    week_us = _DAYS_SHOWN_AHEAD * MICROSECONDS_PER_DAY
    from_us, to_us = query.start, query.to
    if from_us is None:
        from_us = int(min(stats["created_us"][stats["has_events"]], default=now_us))
        if to_us is not None and to_us <= from_us:
            from_us = to_us - week_us
    if to_us is None:
        last_us = int(max(stats["last_event_us"][stats["seen"]], default=due_us or 0))
        interval_us = due_us - last_us if due_us else 0
        to_us = max(from_us, now_us, due_us or now_us) + max(interval_us, week_us)
    return from_us, min(to_us, LATEST_US)
