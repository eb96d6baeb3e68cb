"""Views across all users, which the dashboard draws."""

import datetime
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from app.api.routing import new_router
from app.api.schemas import Estimate, Strict, TimeOut
from app.evaluation.calibration import Bins
from app.events.fields import Name
from app.service.admin import monitoring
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


def _overview(found: monitoring.Activity) -> ServiceOverview:
    check, activity = found.check, {day.day: day for day in found.activity}
    promises = _comparisons(check.promises) if check else {}
    return ServiceOverview(
        users=found.users,
        items=found.items,
        events=found.events,
        model_version=found.model_version,
        days=[
            Day(
                date=datetime.date(1970, 1, 1) + datetime.timedelta(day),
                events=activity[day].events if day in activity else 0,
                learners=activity[day].learners if day in activity else 0,
                promise=promises.get(day),
            )
            for day in found.days
        ],
        calibration=check
        and Calibration(
            reviews=check.reviews,
            unseen_reviews=check.unseen_reviews,
            error=check.calibration_error,
            bins=list(_comparisons(check.calibration).values()),
        ),
    )


def routes(service: Service) -> APIRouter:
    router = new_router(prefix="/v1", tags=["dashboard"])

    @router.get("/overview")
    def get_overview(query: Annotated[OverviewQuery, Query()]) -> ServiceOverview:
        """Activity, and how well the active model fits recent reviews."""
        return _overview(monitoring.activity_overview(service, query.days))

    @router.get("/users")
    def list_users(query: Annotated[ListQuery, Query()]) -> UserList:
        """Users by name."""
        found = monitoring.list_users(service, query.search or "", query.offset, query.limit)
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
        found = monitoring.hardest_items(service, query.search or "", query.offset, query.limit)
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
