"""The service's policy and each tag's."""

from dataclasses import asdict

from fastapi import APIRouter
from pydantic import Field

from app.api.access import Needs
from app.api.routing import new_router
from app.events.fields import Tag
from app.service.core import Service
from app.service.query.warnings import Warnings, about_policy, about_tags
from app.service.schemas import PolicySettings, PolicyView
from app.service.training import versions


class ChangedPolicy(PolicyView):
    """Every setting, as it now applies."""

    warnings: Warnings = Field(default_factory=list)


class TagPolicy(ChangedPolicy):
    """The tag's settings over the service's."""

    tag: str
    own_settings: list[str] = Field(description="The names of those that the tag sets.")


def routes(service: Service) -> APIRouter:
    router = new_router(prefix="/v1", tags=["policies"])

    @router.get("/policy")
    @Needs.APP_KEY
    def get_policy() -> PolicyView:
        """The settings that hold where no user or tag has its own."""
        return PolicyView.model_validate(versions.service_policy(service))

    @router.put("/policy", status_code=202)
    @Needs.ADMIN_KEY
    def put_policy(body: PolicySettings) -> ChangedPolicy:
        """Change the service's policy."""
        policy = versions.change_policy(service, body.given())
        return ChangedPolicy(**asdict(policy), warnings=about_policy(service, body.given()))

    @router.get("/tags/{tag:name}")
    @Needs.APP_KEY
    def get_tag(tag: Tag) -> TagPolicy:
        """The policy for items with this tag. A user's own settings beat it."""
        policy, own_settings = versions.tag_policy(service, tag)
        return TagPolicy(tag=tag, own_settings=own_settings, **asdict(policy))

    @router.put("/tags/{tag:name}", status_code=202)
    @Needs.ADMIN_KEY
    def put_tag(tag: Tag, body: PolicySettings) -> TagPolicy:
        """Change a tag's policy. Among an item's tags the earliest due time wins."""
        versions.change_tag_policy(service, tag, body.given())
        found = about_tags(service, "tag", [tag]) + about_policy(service, body.given())
        return get_tag(tag).model_copy(update={"warnings": found})

    return router
