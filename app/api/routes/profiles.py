"""Users and items."""

from functools import cache
from typing import Annotated
from zoneinfo import available_timezones

from fastapi import APIRouter
from pydantic import AfterValidator, BaseModel, Field
from starlette.convertors import PathConvertor, register_url_convertor

from app.api.routing import new_router
from app.api.schemas import MAX_BATCH, Estimate, PolicySettings, PolicyView, Strict, TimeOut
from app.events.fields import Name, Tag, Tags
from app.service.core import Service
from app.service.planning.days import Clock
from app.service.query import profiles
from app.service.query.profiles import ItemSummary, UserSummary


class _AnyText(PathConvertor):
    regex = r"[\s\S]*"  # a name may hold slashes and line breaks


register_url_convertor("name", _AnyText())
_zones = cache(available_timezones)


def _time_zone(name: str) -> str:
    if name not in _zones():
        raise ValueError("must be an IANA time zone, such as Europe/Paris")
    return name


class UserChanges(Strict):
    """Fields that are left out stay as they are; null goes back to the default."""

    policy: PolicySettings | None = None
    timezone: Annotated[str, AfterValidator(_time_zone)] | None = None
    rollover_hour: int | None = Field(None, ge=0, le=23, description="When the user's day starts.")
    cohorts: list[Name] | None = Field(None, max_length=100)
    enrolled_tags: list[Tag] | None = Field(None, max_length=1000)


class ItemChanges(Strict):
    """Fields that are left out stay as they are; null clears one."""

    tags: Tags | None = Field(None, description="Predictions follow with the next fit.")
    group: Name | None = None
    label: Name | None = Field(None, description="For people to read.")
    retired: bool | None = Field(None, description="Leaves every queue; its history stays.")


class NamedItemChanges(ItemChanges):
    item: Name


class ItemBatch(Strict):
    items: list[NamedItemChanges] = Field(max_length=MAX_BATCH)


class ItemsChanged(BaseModel):
    items: int


class User(BaseModel):
    user: str
    ability: Estimate
    mastery: dict[str, Estimate] = Field(description="For each tag that the user has met.")
    events: int = Field(description="All that are stored, undone ones included.")
    last_event_at: TimeOut | None
    policy: PolicyView = Field(description="As it applies: the user's settings over the service's.")
    timezone: str = Clock().timezone
    rollover_hour: int = Clock().rollover_hour
    cohorts: list[str] = []
    enrolled_tags: list[str] = []
    model_version: int


class Item(BaseModel):
    item: str
    difficulty: Estimate
    tags: list[str]
    group: str | None
    label: str | None
    retired: bool
    model_version: int


def _user(summary: UserSummary) -> User:
    return User(
        user=summary.user.name,
        ability=Estimate.of(summary.ability),
        mastery={tag: Estimate.of(value) for tag, value in summary.mastery.items()},
        events=summary.user.event_count,
        last_event_at=summary.user.last_event_us,
        policy=PolicyView.model_validate(summary.policy),
        model_version=summary.model_version,
        **summary.profile,
    )


def _item(summary: ItemSummary) -> Item:
    return Item(
        item=summary.item.name,
        difficulty=Estimate.of(summary.difficulty),
        tags=list(summary.item.tags),
        group=summary.item.group,
        label=summary.item.label,
        retired=summary.item.retired,
        model_version=summary.model_version,
    )


def routes(service: Service) -> APIRouter:
    router = new_router(prefix="/v1", tags=["users and items"])

    @router.get("/users/{user:name}")
    def get_user(user: Name) -> User:
        """A learner's ability, tag mastery and settings."""
        return _user(profiles.describe_user(service, user))

    @router.put("/users/{user:name}")
    def put_user(user: Name, body: UserChanges) -> User:
        """Make or change a user. A new policy moves their due times before this answers."""
        return _user(profiles.change_user(service, user, body.model_dump(exclude_unset=True)))

    @router.delete("/users/{user:name}", status_code=204)
    def erase_user(user: Name) -> None:
        """Remove a user, their tokens, and items that only they had."""
        profiles.erase_user(service, user)

    @router.get("/items/{item:name}")
    def get_item(item: Name) -> Item:
        """An item's difficulty, tags and group."""
        return _item(profiles.describe_item(service, item))

    @router.put("/items/{item:name}")
    def put_item(item: Name, body: ItemChanges) -> Item:
        """Make or change an item."""
        profiles.change_items(service, {item: body.model_dump(exclude_unset=True)})
        return get_item(item)

    @router.put("/items")
    def put_items(body: ItemBatch) -> ItemsChanged:
        """Make or change up to 10,000 items: all or nothing."""
        changes: dict[str, dict[str, object]] = {}
        for entry in body.items:
            changes.setdefault(entry.item, {}).update(entry.model_dump(exclude_unset=True))
        profiles.change_items(service, changes)
        return ItemsChanged(items=len(changes))

    return router
