"""Views across all users, which the dashboard draws."""

import datetime
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from app.api.routing import new_router
from app.api.shapes import Estimate, Strict, TimeOut
from app.evaluation.calibration import Bins
from app.events.fields import Name
from app.service import monitor
from app.service.core import Service


class OverviewQuery(Strict):
    days: int = Field(60, ge=1, le=366, description="UTC days, up to the latest event.")


class ListQuery(Strict):
    search: Name | None = Field(None, description="Part of a name, or of an item's tag.")
    offset: int = Field(0, ge=0, lt=2**31)
    limit: int = Field(50, ge=1, le=1000)


class Comparison(BaseModel):
    reviews: int
    predicted: float
    observed: Estimate = Field(description="With a 95% interval.")


class Day(BaseModel):
    date: datetime.date
    events: int
    learners: int
    promise: Comparison | None = Field(
        description="Recall as the active model predicts it at scheduling time, and as observed."
    )


class Calibration(BaseModel):
    """On the most recently active learners, up to about 200,000 events."""

    reviews: int
    unseen_reviews: int = Field(description="How many came after the model was fitted.")
    error: float
    bins: list[Comparison]


class ServiceOverview(BaseModel):
    users: int
    items: int
    events: int
    model_version: int
    days: list[Day]
    calibration: Calibration | None


class ListedUser(BaseModel):
    user: str
    ability: Estimate
    events: int
    last_event_at: TimeOut | None


class UserList(BaseModel):
    users: list[ListedUser]


class ListedItem(BaseModel):
    item: str
    difficulty: Estimate
    tags: list[str]
    learners: int


class ItemList(BaseModel):
    items: list[ListedItem]


def _comparisons(bins: Bins) -> dict[int, Comparison]:
    return {
        key: Comparison(
            reviews=reviews, predicted=predicted, observed=Estimate(value=seen, low=low, high=high)
        )
        for key, reviews, predicted, seen, low, high in zip(*bins, strict=True)
    }


def _overview(pulse: monitor.Pulse) -> ServiceOverview:
    checkup, activity = pulse.checkup, {day.day: day for day in pulse.activity}
    promises = _comparisons(checkup.promises) if checkup else {}
    return ServiceOverview(
        users=pulse.users,
        items=pulse.items,
        events=pulse.events,
        model_version=pulse.model_version,
        days=[
            Day(
                date=datetime.date(1970, 1, 1) + datetime.timedelta(day),
                events=activity[day].events if day in activity else 0,
                learners=activity[day].learners if day in activity else 0,
                promise=promises.get(day),
            )
            for day in pulse.days
        ],
        calibration=checkup
        and Calibration(
            reviews=checkup.reviews,
            unseen_reviews=checkup.unseen_reviews,
            error=checkup.calibration_error,
            bins=list(_comparisons(checkup.calibration).values()),
        ),
    )


def routes(service: Service) -> APIRouter:
    router = new_router(prefix="/v1", tags=["dashboard"])

    @router.get("/overview")
    def get_overview(query: Annotated[OverviewQuery, Query()]) -> ServiceOverview:
        """Activity, and how well the active model fits recent reviews."""
        return _overview(monitor.pulse(service, query.days))

    @router.get("/users")
    def list_users(query: Annotated[ListQuery, Query()]) -> UserList:
        """Users by name."""
        found = monitor.list_users(service, query.search or "", query.offset, query.limit)
        return UserList(
            users=[
                ListedUser(
                    user=user.name,
                    ability=Estimate.of(ability),
                    events=user.event_count,
                    last_event_at=user.last_event_us,
                )
                for user, ability in found
            ]
        )

    @router.get("/items")
    def list_items(query: Annotated[ListQuery, Query()]) -> ItemList:
        """Items, hardest first."""
        found = monitor.hardest_items(service, query.search or "", query.offset, query.limit)
        return ItemList(
            items=[
                ListedItem(
                    item=item.name,
                    difficulty=Estimate.of(difficulty),
                    tags=list(item.tags),
                    learners=learners,
                )
                for item, difficulty, learners in found
            ]
        )

    return router
