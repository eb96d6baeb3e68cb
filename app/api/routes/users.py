"""Users and items."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Query, Request

from app.api.access import Needs
from app.api.routing import new_router
from app.events.fields import Name
from app.service.admin import erasing
from app.service.core import Service
from app.service.merges.request import EarlierName, MergeBody, Merged, free_name, merge
from app.service.query import items, users, warnings
from app.service.query.items import Item, ItemBatch, ItemChanges, ItemsChanged
from app.service.query.users import User, UserChanges


def routes(service: Service) -> APIRouter:
    router = new_router(prefix="/v1", tags=["users and items"])

    @router.get("/users/{user:name}")
    @Needs.TOKEN
    def get_user(user: Name, request: Request) -> User:
        """A learner's ability, tag mastery and settings."""
        found, teacher = users.describe_user(service, user), request.auth.teacher
        if teacher:
            found.cohorts = [cohort for cohort in found.cohorts if cohort in teacher.cohorts]
            found.experiments = {}
        return found

    @router.put("/users/{user:name}")
    @Needs.TOKEN
    def put_user(user: Name, body: UserChanges) -> User:
        """Make or change a user."""
        changes = body.model_dump(exclude_unset=True)
        changed = users.change_user(service, user, changes)
        return replace(changed, warnings=warnings.about_user(service, changed.user, changes))

    @router.delete("/users/{user:name}", status_code=204)
    @Needs.ADMIN_KEY
    def erase_user(user: Name) -> None:
        """Remove a user, their tokens, and items that only they had."""
        erasing.erase_user(service, user)

    @router.get("/items/{item:name}")
    @Needs.APP_KEY
    def get_item(item: Name) -> Item:
        """An item's difficulty, tags and group."""
        return items.describe_item(service, item)

    @router.put("/items/{item:name}")
    @Needs.APP_KEY
    def put_item(item: Name, body: ItemChanges) -> Item:
        """Make or change an item."""
        items.change_items(service, {item: body.model_dump(exclude_unset=True)})
        return get_item(item)

    @router.put("/items")
    @Needs.APP_KEY
    def put_items(body: ItemBatch) -> ItemsChanged:
        """Make or change up to 10,000 items: all or nothing."""
        changes: dict[str, dict[str, object]] = {}
        for entry in body.items:
            changes.setdefault(entry.item, {}).update(entry.model_dump(exclude_unset=True))
        items.change_items(service, changes)
        return ItemsChanged(items=len(changes))

    @router.post("/merges")
    @Needs.APP_KEY
    def post_merge(body: MergeBody) -> Merged:
        """Merge or rename a user or an item. The old name then stands for the new one."""
        return merge(service, body)

    @router.delete("/merges", status_code=204)
    @Needs.APP_KEY
    def free_earlier_name(query: Annotated[EarlierName, Query()]) -> None:
        """Let an earlier name start afresh. What was merged stays merged."""
        free_name(service, query)

    return router
