"""The service's policy, and each tag's policy and settings."""

from typing import Any

from fastapi import APIRouter, Request
from pydantic import Field

from app.api.access import Needs, check_access
from app.api.routing import new_router
from app.events.fields import Tag
from app.service.core import Service
from app.service.query.tags import TagBatch, TagBody, TagsChanged, change_tags
from app.service.query.warnings import Warnings, about_policy, about_tags
from app.service.schemas import PolicySettings, PolicyView
from app.service.training import versions
from app.store.catalog.tags import TagSettings


class ChangedPolicy(PolicyView):
    """Every setting, as it now applies."""

    warnings: Warnings = Field(default_factory=list)


class TagPolicy(ChangedPolicy):
    """The tag's settings over the service's."""

    tag: str
    skill: bool
    requires: list[str]
    label: str | None
    own_settings: list[str] = Field(description="The names of those that the tag sets.")


def routes(service: Service) -> APIRouter:
    router = new_router(prefix="/v1", tags=["policies"])

    @router.get("/policy")
    @Needs.APP_KEY
    def get_policy() -> PolicyView:
        """The settings that hold where no user or tag has its own."""
        return PolicyView.model_validate(service.configuration().policies.service)

    @router.put("/policy", status_code=202)
    @Needs.ADMIN_KEY
    def put_policy(body: PolicySettings) -> ChangedPolicy:
        """Change the service's policy."""
        policy = versions.change_policy(service, body.given())
        return ChangedPolicy(**vars(policy), warnings=about_policy(service, body.given()))

    @router.get("/tags/{tag:name}")
    @Needs.APP_KEY
    def get_tag(tag: Tag) -> TagPolicy:
        """A tag's settings, and the policy for its items. A user's own policy beats it."""
        policy, own_settings = versions.tag_policy(service, tag)
        settings = service.configuration().tags.get(tag, TagSettings())._asdict()
        return TagPolicy(tag=tag, own_settings=own_settings, **vars(policy), **settings)

    @router.put("/tags/{tag:name}", status_code=202)
    @Needs.APP_KEY
    def put_tag(request: Request, tag: Tag, body: TagBody) -> TagPolicy:
        """Change a tag. Its policy needs an admin key; among an item's tags the earliest wins."""
        if policy := body.given():
            check_access(request, Needs.ADMIN_KEY, None)
        change_tags(service, {tag: body.model_dump(exclude_unset=True)})
        found = about_tags(service, "tag", [tag]) + about_policy(service, policy)
        found += about_tags(service, "requires", body.requires or ())
        return get_tag(tag).model_copy(update={"warnings": found})

    @router.put("/tags")
    @Needs.APP_KEY
    def put_tags(body: TagBatch) -> TagsChanged:
        """Set `skill`, `requires` and `label` on up to 10,000 tags: all or nothing."""
        changes: dict[str, dict[str, Any]] = {}
        for entry in body.tags:
            changes.setdefault(entry.tag, {}).update(
                entry.model_dump(exclude={"tag"}, exclude_unset=True)
            )
        change_tags(service, changes)
        required = {tag for entry in body.tags for tag in entry.requires or ()}
        return TagsChanged(len(changes), about_tags(service, "requires", required - changes.keys()))

    return router
