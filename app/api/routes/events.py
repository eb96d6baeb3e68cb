"""Recording, listing and undoing events."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from operator import attrgetter
from typing import Annotated, Any, Literal, Self

from fastapi import APIRouter, Query
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field, SkipValidation, ValidationError, model_validator

from app.api.batching import TwoLanes
from app.api.problems import Fault, RefusalError, faults_of
from app.api.routing import Json, new_router
from app.api.schemas import MAX_BATCH, Page, Strict, TimeOut
from app.errors import BusyError
from app.events import fields
from app.events.event import CONTENT, PUBLIC_NAMES, Event, as_event, kind_of, mismatch, with_ids
from app.events.fields import FieldError, Name
from app.events.times import format_time
from app.service.core import Service
from app.service.ingest.dedupe import EventConflictError, OnConflict, Status
from app.service.ingest.record import history, record, record_quick_ones, undo
from app.service.query.predict import stored_due
from app.service.query.snapshot import scheduled_strengths


class EventBody(Strict):
    user: Name
    item: Name
    id: Name | None = Field(None, description="Unique for the user. It makes a retry harmless.")
    timestamp: fields.EventTime | None = Field(None, description="Default: now.")
    quiz_type: Name | None = Field(None, description="Default: `recall`. `study` has no test.")
    result: fields.Result | None = Field(None, description="1 is right; 0.5 is partly right.")
    grade: fields.Grade | None = Field(None, description="Gives `result` if that is absent.")
    duration_ms: fields.Duration | None = Field(None, description="Time taken to answer.")
    choices: fields.Choices | None = Field(None, description="Options to guess among.")
    feedback: bool | None = Field(None, description="Was the answer shown? Default: true.")
    tags: fields.Tags | None = Field(None, description="Set on the item's first use.")
    action: fields.Action | None = Field(None, description="Instead of an answer.")
    due_at: fields.Time | None = Field(None, description="With the action `reschedule`.")

    @model_validator(mode="after")
    def _fields_agree(self) -> Self:
        if fault := mismatch(
            kind_of(self.quiz_type, self.action),
            has_result=self.result is not None,
            has_grade=self.grade is not None,
            has_due_at=self.due_at is not None,
        ):
            raise FieldError(*fault)
        return self

    def to_event(self) -> Event:
        return as_event((self.user, self.id or "", *_content_of(self), False, self.tags))


_content_of = attrgetter(*(PUBLIC_NAMES.get(field, field) for field in CONTENT))


class BatchBody(Strict):
    # Checked one by one in the handler, so that `partial` can keep the good ones.
    events: list[SkipValidation[EventBody]] = Field(max_length=MAX_BATCH)


class BatchQuery(Strict):
    partial: bool = Field(False, description="Store the good events and report the bad.")


class HistoryQuery(Page):
    item: Name | None = None


class UndoQuery(Strict):
    user: Name
    id: Name


class Recorded(BaseModel):
    id: str
    due_at: TimeOut | None
    expected_recall: float | None
    reason: str
    strength_days: float
    model_version: int
    undone: bool


class EventStatus(BaseModel):
    id: str | None
    status: Literal["created", "duplicate", "conflict", "invalid"]
    errors: list[Fault]


class TouchedMemory(BaseModel):
    user: str
    item: str
    due_at: TimeOut | None


class BatchRecorded(BaseModel):
    created: int
    duplicates: int
    rejected: int
    results: list[EventStatus] = Field(description="One for each event, in order.")
    memories: list[TouchedMemory]


class StoredEvent(BaseModel):
    """An undo that came before its event has only a user, an id and `undone`."""

    user: str
    id: str
    item: str | None
    timestamp: TimeOut | None
    quiz_type: str | None
    result: float | None
    grade: int | None
    duration_ms: int | None
    choices: int | None
    feedback: bool | None
    action: str | None
    due_at: TimeOut | None
    undone: bool
    tags: list[str]


class History(BaseModel):
    events: list[StoredEvent]
    next_cursor: str | None


class Undone(BaseModel):
    id: str
    undone: bool = True


def _record_singles(service: Service, events: Sequence[Event], quick: bool) -> list[Json | None]:
    if quick:
        try:
            taken, receipt = record_quick_ones(service, events)
        except BusyError:  # a slow transaction is making one of these users or items
            return [None] * len(events)
    else:
        taken, receipt = list(range(len(events))), record(service, events)
    stored = [events[row] for row in taken]
    owned = [(*receipt.users[e.user], receipt.subjects[e.user, e.item]) for e in stored]
    answers = {}
    for row, outcome, (edition, _, subject), strength_days in zip(
        taken, receipt.outcomes, owned, scheduled_strengths(owned), strict=True
    ):
        due = stored_due(subject)
        recorded = Recorded(
            id=events[row].id,
            due_at=due.due_us,
            expected_recall=due.expected_recall,
            reason=due.reason,
            strength_days=strength_days,
            model_version=edition.version,
            undone=outcome.undone,
        )
        answers[row] = Json(recorded, 201 if outcome.status is Status.CREATED else 200)
    return [answers.get(row) for row in range(len(events))]


def _record_batch(service: Service, bodies: Sequence[object], partial: bool) -> Json:
    """In the shape of `BatchRecorded`, which is too slow to build for each event."""
    results: list[Any] = [None] * len(bodies)
    valid: dict[int, Event] = {}
    validate = EventBody.__pydantic_validator__.validate_python
    for row, body in enumerate(bodies):
        try:
            valid[row] = validate(body, strict=True).to_event()
        except ValidationError as error:
            faults = faults_of({**e, "loc": ("events", row, *e["loc"])} for e in error.errors())
            if not partial:
                raise RefusalError(422, faults) from None
            results[row] = EventStatus(id=None, status="invalid", errors=faults)

    rows, events = list(valid), with_ids(valid.values())
    try:
        receipt = record(service, events, OnConflict.SKIP if partial else OnConflict.REFUSE_ALL)
    except EventConflictError as error:
        fault = Fault(field=f"events[{rows[error.position]}].id", cause=str(error))
        raise RefusalError(409, [fault]) from None
    for row, event, outcome in zip(rows, events, receipt.outcomes, strict=True):
        faults = (
            [Fault(field=f"events[{row}].id", cause=outcome.cause)] if outcome.differences else []
        )
        results[row] = {"id": event.id, "status": str(outcome.status), "errors": faults}

    tally = Counter(outcome.status for outcome in receipt.outcomes)
    dues = (
        (pair, subject.memory and subject.memory.due_us)
        for pair, subject in receipt.subjects.items()
    )
    return Json(
        {
            "created": tally[Status.CREATED],
            "duplicates": tally[Status.DUPLICATE],
            "rejected": len(bodies) - tally[Status.CREATED] - tally[Status.DUPLICATE],
            "results": results,
            "memories": [
                {
                    "user": user,
                    "item": item,
                    "due_at": None if due_us is None else format_time(due_us),
                }
                for (user, item), due_us in dues
            ],
        }
    )


def routes(service: Service) -> APIRouter:
    router = new_router(prefix="/v1/events", tags=["events"])
    record_with_others = TwoLanes(partial(_record_singles, service))
    repeated: Any = {200: {"model": Recorded, "description": "A repeat: nothing changed."}}

    @router.post("", status_code=201, response_model=Recorded, responses=repeated)
    async def record_event(body: EventBody) -> Json:
        """Store one event. It is on disk before the answer is sent."""
        try:
            return await record_with_others(body.user, with_ids([body.to_event()])[0])
        except EventConflictError as error:
            raise RefusalError(409, [Fault(field="id", cause=str(error))]) from None

    @router.post("/batch", response_model=BatchRecorded)
    async def record_batch(body: BatchBody, query: Annotated[BatchQuery, Query()]) -> Json:
        """Store up to 10,000 events, in any order: all or nothing, unless `partial`."""
        return await run_in_threadpool(_record_batch, service, body.events, query.partial)

    @router.get("")
    def list_events(query: Annotated[HistoryQuery, Query()]) -> History:
        """A user's events in arrival order, undone ones included."""
        page = history(service, query.user, query.item, query.cursor, query.limit)
        return History(
            events=[
                StoredEvent(**{PUBLIC_NAMES.get(k, k): v for k, v in event._asdict().items()})
                for _, event in page
            ],
            next_cursor=str(page[-1][0]) if len(page) == query.limit else None,
        )

    @router.delete("")
    def undo_event(query: Annotated[UndoQuery, Query()]) -> Undone:
        """Make an event not count, even if it has yet to arrive. A retry does not bring it back."""
        undo(service, query.user, query.id)
        return Undone(id=query.id)

    return router
