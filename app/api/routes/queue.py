"""What to study now, how much is coming, and who needs a reminder."""

from datetime import date
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import AfterValidator, BaseModel, Field

from app.api.routing import new_router
from app.api.schemas import Minutes, PlanTime, Strict, TimeOut
from app.events.fields import MAX_NAME_LENGTH, Name, Tag, Time
from app.events.times import now_us
from app.service.core import Service
from app.service.planning import queue
from app.service.planning.days import Clock


class AgendaQuery(Strict):
    user: Name
    at: PlanTime | None = Field(None, description="Default: now, or the last event if later.")
    tag: Tag | None = Field(None, description="Only items that have it.")


class QueueQuery(AgendaQuery):
    limit: int = Field(20, ge=1, le=10_000)
    minutes: Minutes | None = Field(None, description="Only as many as should fit in this time.")
    ahead: bool = Field(False, description="When nothing is due, offer the most useful items.")
    quiz_type: list[Name] = Field([], max_length=20, description="The types to suggest among.")


class QueuedItem(BaseModel):
    item: str
    recall: float
    due_at: TimeOut | None
    kind: Literal["retry", "review", "new", "ahead"]
    quiz_type: str = Field(description="The hardest that is likely to be passed; `study` if new.")
    seconds: float = Field(description="Expected, a retry included.")


class Queue(BaseModel):
    at: TimeOut
    items: list[QueuedItem] = Field(description="Best first.")
    due_count: int = Field(description="All that are due, listed or not.")
    minutes_left_today: float | None = Field(description="Of the policy's `daily_minutes`.")
    model_version: int


class ForecastQuery(AgendaQuery):
    days: int = Field(30, ge=1, le=366)
    plan: bool = Field(False, description="Play the days out, with repeats and new items.")


class Day(BaseModel):
    date: date
    starts_at: TimeOut
    reviews: int
    new_items: int
    minutes: float


class Forecast(BaseModel):
    days: list[Day] = Field(description="From today, which takes in what is overdue.")
    overdue: int
    timezone: str
    rollover_hour: int
    model_version: int


def _name_in(cursor: str) -> str:
    try:
        if "\0" not in (name := bytes.fromhex(cursor).decode()):
            return name
    except ValueError:
        pass
    raise ValueError("must be a `next_cursor` from this route")


class DueQuery(Strict):
    at: Time | None = Field(None, description="Count what is due by then. Default: now.")
    min_count: int = Field(1, ge=1, le=1_000_000)
    active_since: Time | None = Field(None, description="Only users with an event since then.")
    cursor: Annotated[str, Field(max_length=8 * MAX_NAME_LENGTH), AfterValidator(_name_in)] = ""
    limit: int = Field(1000, ge=1, le=queue.MOST_USERS_CHECKED)


class DueUser(BaseModel):
    user: str
    count: int
    timezone: str
    rollover_hour: int
    last_event_at: TimeOut


class DueUsers(BaseModel):
    users: list[DueUser]
    next_cursor: str | None = Field(description="Go on until it is null: a page may be short.")


def routes(service: Service) -> APIRouter:
    router = new_router(prefix="/v1", tags=["planning"])

    @router.get("/queue")
    def get_queue(query: Annotated[QueueQuery, Query()]) -> Queue:
        """What to study now, best first."""
        request = queue.QueueRequest(
            query.user,
            query.at,
            query.tag,
            query.limit,
            query.minutes,
            query.ahead,
            query.quiz_type,
        )
        found = queue.queue(service, request)
        return Queue(
            at=found.at_us,
            items=[QueuedItem(**entry._asdict()) for entry in found.entries],
            due_count=found.due_count,
            minutes_left_today=found.minutes_left_today,
            model_version=found.model_version,
        )

    @router.get("/forecast")
    def get_forecast(query: Annotated[ForecastQuery, Query()]) -> Forecast:
        """Reviews and minutes for each coming day, in the user's time zone."""
        found = queue.forecast(service, query.user, query.at, query.tag, query.days, query.plan)
        columns = found.dates, found.starts_us, *(column.tolist() for column in found.load)
        return Forecast(
            days=[
                Day(date=day, starts_at=start, reviews=reviews, new_items=new, minutes=seconds / 60)
                for day, start, reviews, new, seconds in zip(*columns, strict=True)
            ],
            overdue=found.overdue,
            model_version=found.model_version,
            **found.clock._asdict(),
        )

    @router.get("/due")
    def list_users_with_due(query: Annotated[DueQuery, Query()]) -> DueUsers:
        """Users with reviews waiting, for reminders."""
        at_us = now_us() if query.at is None else query.at
        found, last = queue.users_with_due(
            service, at_us, query.min_count, query.active_since, query.cursor, query.limit
        )
        return DueUsers(
            users=[
                DueUser(
                    user=user, count=count, last_event_at=last_us, **Clock.of(profile)._asdict()
                )
                for user, count, last_us, profile in found
            ],
            next_cursor=last and last.encode().hex(),
        )

    return router
