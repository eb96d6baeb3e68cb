"""The service's policy and each tag's. Changes are accepted at once and rolled out later."""

from dataclasses import asdict

from fastapi import APIRouter
from pydantic import Field

from app.api.access import Needs
from app.api.routing import new_router
from app.events.fields import Tag
from app.service.core import Service
from app.service.schemas import PolicySettings, PolicyView
from app.service.training import versions


class TagPolicy(PolicyView):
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
    def put_policy(body: PolicySettings) -> PolicyView:
        """Change the service's policy."""
        return PolicyView.model_validate(versions.change_policy(service, body.given()))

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
        return get_tag(tag)

    return router
