"""How ready a user or a cohort is for a test."""

from typing import Annotated, Self

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field, model_validator

from app.api.routing import new_router
from app.api.schemas import Estimate, PlanTime, Strict, TimeOut
from app.events.fields import Choices, FieldError, Name, Tag
from app.service.core import Service
from app.service.planning.readiness import Exam, readiness

_TOO_LONG = {"description": "The address is over 64 KiB.", "content": {"text/plain": {}}}


class ReadinessQuery(Strict):
    """Give `user` or `cohort`, and `tag` or `item`."""

    user: Name | None = None
    cohort: Name | None = None
    tag: Tag | None = None
    item: list[Name] = Field([], max_length=1000, description="Repeat it for each item.")
    at: PlanTime | None = Field(None, description="Default: the policy's deadline, or now.")
    quiz_type: Name | None = Field(None, description="Default: the policy's.")
    choices: Choices | None = None
    weakest: int = Field(10, ge=0, le=1000, description="How many items to list.")
    plan: bool | None = Field(None, description="Play it out. Default: if it is short enough.")

    @model_validator(mode="after")
    def _names_who_and_what(self) -> Self:
        for field, other in (("user", "cohort"), ("tag", "item")):
            if bool(getattr(self, field)) == bool(getattr(self, other)):
                raise FieldError(field, f"give either this or `{other}`")
        return self


class WeakItem(BaseModel):
    item: str
    recall: float
    seen: bool = Field(description="In a cohort, by anyone.")


class UserScore(BaseModel):
    user: str
    without_study: Estimate
    with_plan: Estimate | None


class Readiness(BaseModel):
    """A score is the share of right answers. A cohort's figures are means over its users."""

    at: TimeOut
    item_count: int
    unseen_count: float
    without_study: Estimate
    with_plan: Estimate | None = Field(description="If the queue is cleared once a day until then.")
    plan_minutes: float | None
    weakest: list[WeakItem] = Field(description="With no more study.")
    users: list[UserScore]


def routes(service: Service) -> APIRouter:
    router = new_router(prefix="/v1", tags=["planning"])

    @router.get("/readiness", responses={400: _TOO_LONG})
    def get_readiness(query: Annotated[ReadinessQuery, Query()], request: Request) -> Readiness:
        """The expected score on a tag or on listed items at a date. Unseen items count."""
        exam = Exam(query.tag, query.item, query.at, query.quiz_type, query.choices, query.plan)
        found = readiness(service, query.user, query.cohort, exam, query.weakest)
        # A tag may be on other users' private items, whose names a token must not learn.
        names_unseen = not (request.auth.user and query.tag)
        return Readiness(
            at=found.at_us,
            item_count=found.item_count,
            unseen_count=found.unseen_count,
            without_study=Estimate.of(found.without_study),
            with_plan=Estimate.of(found.with_plan) if found.with_plan else None,
            plan_minutes=found.plan_minutes,
            weakest=[
                WeakItem(**weak._asdict()) for weak in found.weakest if weak.seen or names_unseen
            ],
            users=[
                UserScore(
                    user=each.user,
                    without_study=Estimate.of(each.without_study.estimate()),
                    with_plan=Estimate.of(each.with_plan.estimate()) if each.with_plan else None,
                )
                for each in found.users
            ],
        )

    return router
