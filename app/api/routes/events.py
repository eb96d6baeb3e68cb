"""Recording, listing and undoing events."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from operator import attrgetter, not_
from typing import Annotated, Any, Self

from fastapi import APIRouter, Query
from pydantic import Field, SkipValidation, ValidationError, model_validator

from app.api.access import Needs
from app.api.lanes import Lane, Questions
from app.api.problems import Fault, RefusalError, faults_of
from app.api.routing import Json, direct, new_router
from app.api.threads import in_turn, note_stored
from app.events import fields
from app.events.event import CONTENT, PUBLIC_NAMES, Event, kind_of, mismatch, with_ids
from app.events.fields import FieldError, Name
from app.service.admin import reach
from app.service.core import Service
from app.service.ingest.dedupe import EventConflictError, OnConflict, Outcome, Status
from app.service.ingest.receipts import Receipt, due_times, receipts, record_each
from app.service.ingest.record import record, undo
from app.service.planning.queue import Queue, QueueQuery, queue
from app.service.query.events import history
from app.service.schemas import MAX_BATCH, Page, Strict, TimeOut, about
from app.service.state.requests import one_by_one

_TOO_OLD = f"on an assigned item, one over {reach.OFFLINE_DAYS} days old needs a key, not a token"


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
    probe: bool | None = Field(None, description="Was it asked as an experiment's probe?")
    placement: bool | None = Field(
        None, description="It only shows what the user knows, and starts no retries or reviews."
    )

    @model_validator(mode="after")
    def _fields_agree(self) -> Self:
        if fault := mismatch(
            kind_of(self.quiz_type, self.action),
            has_result=self.result is not None,
            has_grade=self.grade is not None,
            has_due_at=self.due_at is not None,
            is_probe=bool(self.probe),
            is_placement=bool(self.placement),
        ):
            raise FieldError(*fault)
        return self

    def to_event(self) -> Event:
        return Event._make((self.user, self.id or "", *_content_of(self), False, self.tags))


_content_of = attrgetter(*(PUBLIC_NAMES.get(field, field) for field in CONTENT))


class BatchBody(Strict):
    # Checked one by one in the handler, so that `partial` can keep the good ones.
    events: list[SkipValidation[EventBody]] = Field(max_length=MAX_BATCH)


class BatchQuery(Strict):
    partial: bool = Field(False, description="Store the good events and report the bad.")


class EventQuery(Strict):
    next: int | None = Field(
        None, ge=1, le=MAX_BATCH, description="Also give the user's queue, with this `limit`."
    )


class HistoryQuery(Page):
    item: Name | None = None


class UndoQuery(Strict):
    user: Name
    id: Name


@dataclass
class Recorded:
    id: str
    due_at: TimeOut | None
    expected_recall: float | None
    reason: str
    strength_days: float
    model_version: int
    undone: bool
    skill: Annotated[str | None, about("If the item is a question on one, the rest tell of it.")]
    queue: Annotated[Queue | None, Field(description="Only with `next`.", exclude_if=not_)] = None


@dataclass
class EventStatus:
    id: str | None
    status: Annotated[str, Field(json_schema_extra={"enum": [*Status, "invalid"]})]
    errors: list[Fault]


@dataclass
class TouchedMemory:
    user: str
    item: str
    due_at: TimeOut | None


@dataclass
class BatchRecorded:
    created: int
    duplicates: int
    rejected: int
    results: Annotated[list[EventStatus], about("One for each event, in order.")]
    memories: list[TouchedMemory]


@dataclass
class StoredEvent:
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
    probe: bool | None
    placement: bool | None
    undone: bool
    tags: tuple[str, ...]


@dataclass
class History:
    events: list[StoredEvent]
    next_cursor: str | None


@dataclass
class Undone:
    id: str
    undone: bool = True


def _record_batch(service: Service, bodies: Sequence[object], partial: bool) -> Json:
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

    for row in list(compress(valid, reach.back_dated(service, [*valid.values()]))):
        faults = [Fault(field=f"events[{row}].timestamp", cause=_TOO_OLD)]
        if not partial:
            raise RefusalError(422, faults)
        results[row] = EventStatus(valid.pop(row).id or None, "invalid", faults)

    rows, events = list(valid), with_ids(valid.values())
    on_conflict = OnConflict.SKIP if partial else OnConflict.REFUSE_ALL
    try:
        outcomes, appended = record(service, events, on_conflict)
    except EventConflictError as error:
        fault = Fault(field=f"events[{rows[error.position]}].id", cause=str(error))
        raise RefusalError(409, [fault]) from None
    for row, event, outcome in zip(rows, events, outcomes, strict=True):
        faults = []
        if outcome.differences:
            faults = [Fault(field=f"events[{row}].id", cause=outcome.cause)]
        results[row] = EventStatus(event.id, outcome.status.value, faults)

    tally = Counter(outcome.status for outcome in outcomes)
    created, duplicates = tally[Status.CREATED], tally[Status.DUPLICATE]
    rejected = len(bodies) - created - duplicates
    kept = (e for e, outcome in zip(events, outcomes, strict=True) if not outcome.differences)
    memories = [TouchedMemory(*each) for each in due_times(service, kept, appended)]
    return Json(BatchRecorded(created, duplicates, rejected, results, memories))


def routes(service: Service, ask: Questions) -> APIRouter:
    router = new_router(prefix="/v1/events", tags=["events"])
    lane = Lane[Event, Receipt | Outcome](service, record_each)
    repeated: Any = {200: {"model": Recorded, "description": "A repeat: nothing changed."}}

    @router.post("", status_code=201, response_model=Recorded, responses=repeated)
    @Needs.TOKEN
    @direct
    async def record_event(body: EventBody, query: Annotated[EventQuery, Query()]) -> Json:
        """Store one event. It is on disk before the answer is sent."""
        [event] = with_ids([body.to_event()])
        if reach.is_doubted(event) and any(
            await in_turn(lambda: reach.back_dated(service, [event]))
        ):
            raise RefusalError(422, [Fault(field="timestamp", cause=_TOO_OLD)])
        told: Any = await lane.quickly(body.user, event) or await in_turn(lambda: lane.alone(event))
        outcome = told.outcome if isinstance(told, Receipt) else told
        if outcome.differences:
            raise RefusalError(409, [Fault(field="id", cause=outcome.cause)])
        note_stored()
        if not isinstance(told, Receipt):
            [told] = await in_turn(lambda: receipts(service, [(event, outcome)]))
        receipt: Receipt = told
        _, due, strength_days, version, skill = receipt

        def answer(upcoming: Queue | None) -> Json:
            recorded = Recorded(
                event.id, *due, strength_days, version, outcome.undone, skill, upcoming
            )
            return Json(recorded, 201 if outcome.status is Status.CREATED else 200)

        if query.next is None:
            return answer(None)
        asked = QueueQuery(user=body.user, limit=query.next)
        return await ask(one_by_one(queue), body.user, asked, answer)

    @router.post("/batch", response_model=BatchRecorded)
    @Needs.TOKEN
    @direct
    async def record_batch(body: BatchBody, query: Annotated[BatchQuery, Query()]) -> Json:
        """Store up to 10,000 events, in any order: all or nothing, unless `partial`."""
        return await in_turn(lambda: _record_batch(service, body.events, query.partial))

    @router.get("")
    @Needs.TOKEN
    def list_events(query: Annotated[HistoryQuery, Query()]) -> History:
        """A user's events in arrival order, undone ones included."""
        page = history(service, query.user, query.item, query.cursor, query.limit)
        return History(
            events=[
                StoredEvent(**{PUBLIC_NAMES.get(k, k): v for k, v in event._asdict().items()})
                for event, *_ in page
            ],
            next_cursor=str(page[-1].arrival) if len(page) == query.limit else None,
        )

    @router.delete("")
    @Needs.TOKEN
    def undo_event(query: Annotated[UndoQuery, Query()]) -> Undone:
        """Make an event not count, even if it has yet to arrive. A retry does not bring it back."""
        undo(service, query.user, query.id)
        return Undone(id=query.id)

    return router
