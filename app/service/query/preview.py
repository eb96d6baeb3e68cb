"""Views of one memory: what each answer would bring, and its recall over time."""

from typing import NamedTuple

import numpy as np

from app.errors import FieldRefusedError
from app.events.event import Event
from app.events.fields import GRADES
from app.events.times import LATEST_US
from app.model.log import MICROSECONDS_PER_DAY
from app.model.predict import recall_at
from app.schedule.due import Due
from app.service.core import Service
from app.service.ingest.state import DerivedState, advance
from app.service.query.history import curves_as_of
from app.service.query.predict import snapshots, stored_due
from app.service.query.snapshot import STRENGTH_RECALL, Snapshot, present_us
from app.store.event_columns import EventColumns
from app.store.events import stored_row
from app.store.items import Item
from app.store.planning import events_on

MOST_CHARTED_EVENTS = 1000
_DAYS_SHOWN_AHEAD = 7


class GradePreview(NamedTuple):
    grade: str
    result: float
    due: Due
    strength_days: float


class Preview(NamedTuple):
    at_us: int
    outcomes: list[GradePreview]
    model_version: int


def preview(service: Service, answer: Event) -> Preview:
    """Take the write path's step for each grade of `answer`, and store nothing."""
    with service.database.snapshot() as connection:
        [present] = snapshots(service, connection, [(answer.user, [answer.item or ""])])
        user, [subject] = present.user, present.subjects
        at_us = present_us(user) if answer.time_us is None else answer.time_us
        if user.last_event_us is not None and at_us < user.last_event_us:
            raise FieldRefusedError("at", "must not be before the user's last event")
        key = user.name, subject.item_id
        start = DerivedState([user], {key: subject.memory} if subject.memory else {})
        item = {
            subject.item_id: Item(
                subject.item_id, subject.item, subject.tags, subject.first_tags, None
            )
        }
        outcomes = []
        for grade, name in enumerate(GRADES, start=1):
            event = answer._replace(grade=grade).completed(at_us)
            row = stored_row(event, user.event_count + 1, at_us, subject.item_id)
            [changed], memories = advance(
                service, connection, start, EventColumns.of_rows([row]), item
            )
            after = subject._replace(memory=memories[key])
            [days] = Snapshot.stored(present.edition, changed, [after]).days_until(STRENGTH_RECALL)
            outcomes.append(GradePreview(name, event.result or 0.0, stored_due(after), days))
    return Preview(at_us, outcomes, present.edition.version)


class Span(NamedTuple):
    from_us: int | None
    to_us: int | None
    points: int


class Mark(NamedTuple):
    at: int
    result: float | None
    quiz_type: str
    action: str | None


class Chart(NamedTuple):
    times_us: list[int]
    recall: list[float]
    marks: list[Mark]
    due_us: int | None
    quiz_type: str
    model_version: int


def chart(
    service: Service, user: str, item: str, span: Span, quiz_type: str | None, choices: int | None
) -> Chart:
    """Each point is what `answer` gives for that time."""
    with service.database.snapshot() as connection:
        [present] = snapshots(service, connection, [(user, [item])])
        [subject], due_us = present.subjects, stored_due(present.subjects[0]).due_us
        marks = list(map(Mark._make, events_on(connection, user, subject.item_id)))
        from_us, to_us = _range(span, marks, due_us, present_us(present.user))
        marks = [mark for mark in marks if from_us <= mark.at <= to_us][-MOST_CHARTED_EVENTS:]
        steps = range(span.points)
        even = {from_us + (to_us - from_us) * step // (span.points - 1) for step in steps}
        jumps = {max(mark.at - before, from_us) for mark in marks for before in (0, 1)}
        times_us = np.array(sorted(even | jumps), np.int64)

        curves = np.repeat(present.curves, len(times_us), axis=0)
        last_us = present.user.last_event_us
        if past := 0 if last_us is None else int(np.searchsorted(times_us, last_us)):
            subjects = [subject] * past
            curves[:past] = curves_as_of(
                connection, present.model, user, subjects, times_us[:past]
            )[0]
    quiz_type = quiz_type or present.quiz_types[0]
    recall = recall_at(present.model, curves, times_us, quiz_type, choices or 0).tolist()
    return Chart(times_us.tolist(), recall, marks, due_us, quiz_type, present.edition.version)


def _range(span: Span, marks: list[Mark], due_us: int | None, now_us: int) -> tuple[int, int]:
    """By default from the first event until the present interval has passed twice."""
    week_us = _DAYS_SHOWN_AHEAD * MICROSECONDS_PER_DAY
    from_us, to_us = span.from_us, span.to_us
    if from_us is None:
        from_us = marks[0].at if marks else now_us
        if to_us is not None and to_us <= from_us:
            from_us = to_us - week_us
    if to_us is None:
        interval_us = due_us - marks[-1].at if marks and due_us is not None else 0
        to_us = max(from_us, now_us, due_us or now_us) + max(interval_us, week_us)
    return from_us, min(to_us, LATEST_US)
