"""Views of one memory, for answer buttons and charts."""

from typing import Annotated, Self

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field, model_validator

from app.api.routing import new_router
from app.api.schemas import PlanTime, Strict, TimeOut
from app.events.event import STUDY, Event
from app.events.fields import Choices, Duration, FieldError, Name, Time
from app.service.core import Service
from app.service.query import preview


class MemoryQuery(Strict):
    user: Name
    item: Name
    choices: Choices | None = None


class PreviewQuery(MemoryQuery):
    at: PlanTime | None = Field(None, description="Default: now, or the last event if later.")
    quiz_type: Name | None = Field(None, description="Default: `recall`, as for an event.")
    duration_ms: Duration | None = None

    @model_validator(mode="after")
    def _is_a_test(self) -> Self:
        if self.quiz_type == STUDY:
            raise FieldError("quiz_type", "must be a test: a study event has no answers")
        return self


class PossibleAnswer(BaseModel):
    grade: str
    result: float
    due_at: TimeOut | None
    expected_recall: float | None
    reason: str
    strength_days: float


class Preview(BaseModel):
    at: TimeOut
    answers: list[PossibleAnswer]
    model_version: int


class CurveQuery(MemoryQuery):
    start: Time | None = Field(None, alias="from", description="Default: the first event.")
    to: Time | None = Field(None, description="Default: well past the due time.")
    points: int = Field(100, ge=2, le=2000, description="Evenly spaced; each event adds two.")
    quiz_type: Name | None = Field(None, description="Default: the policy's.")

    @model_validator(mode="after")
    def _runs_forward(self) -> Self:
        if self.start is not None and self.to is not None and self.to <= self.start:
            raise FieldError("to", "must be after `from`")
        return self


class Point(BaseModel):
    at: TimeOut
    recall: float


class CurveEvent(BaseModel):
    at: TimeOut
    result: float | None
    quiz_type: str
    action: str | None


class Curve(BaseModel):
    points: list[Point]
    events: list[CurveEvent] = Field(description="Reviews, study and resets; the latest 1,000.")
    due_at: TimeOut | None
    quiz_type: str
    model_version: int


def routes(service: Service) -> APIRouter:
    router = new_router(prefix="/v1", tags=["planning"])

    @router.get("/preview")
    def get_preview(query: Annotated[PreviewQuery, Query()]) -> Preview:
        """The due time and strength that each grade would give. It stores nothing."""
        answer = Event(query.user, "", query.item, query.at, query.quiz_type)
        found = preview.preview(
            service, answer._replace(duration_ms=query.duration_ms, choices=query.choices)
        )
        return Preview(
            at=found.at_us,
            answers=[
                PossibleAnswer(
                    grade=grade,
                    result=result,
                    due_at=due.due_us,
                    expected_recall=due.expected_recall,
                    reason=due.reason,
                    strength_days=strength_days,
                )
                for grade, result, due, strength_days in found.outcomes
            ],
            model_version=found.model_version,
        )

    @router.get("/curve")
    def get_curve(query: Annotated[CurveQuery, Query()]) -> Curve:
        """Recall over time, past and future, with a point on each side of every event."""
        span = preview.Span(query.start, query.to, query.points)
        found = preview.chart(service, query.user, query.item, span, query.quiz_type, query.choices)
        return Curve(
            points=[
                Point(at=t, recall=r) for t, r in zip(found.times_us, found.recall, strict=True)
            ],
            events=[CurveEvent(**mark._asdict()) for mark in found.marks],
            due_at=found.due_us,
            quiz_type=found.quiz_type,
            model_version=found.model_version,
        )

    return router
