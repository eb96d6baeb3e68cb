"""Model versions and the service's policy. Changes are accepted at once and rolled out later."""

from fastapi import APIRouter
from pydantic import Field

from app.api.access import ADMIN_ONLY
from app.api.shapes import PolicySettings, Strict
from app.schedule.policy import Policy
from app.service import jobs, versions
from app.service.core import Service
from app.service.versions import FitView, Overview


class FitRequest(Strict):
    activate: bool = Field(True, description="Unless it is clearly worse, or a rollback holds.")


def routes(service: Service) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["models and policy"])

    @router.get("/models", dependencies=ADMIN_ONLY)
    def list_models() -> Overview:
        """Every version with its scores, and the latest fits. Needs an admin key."""
        return versions.overview(service)

    @router.post("/models", status_code=202, dependencies=ADMIN_ONLY)
    def start_fit(body: FitRequest | None = None) -> FitView:
        """Queue a fit for the worker. Needs an admin key."""
        return FitView.of(jobs.request_fit(service, activate=body is None or body.activate))

    @router.post("/models/{version}/activate", status_code=202, dependencies=ADMIN_ONLY)
    def activate_model(version: int) -> Overview:
        """Switch versions. An older one is a rollback, which holds. Needs an admin key."""
        versions.activate(service, version)
        return versions.overview(service)

    @router.delete("/models/hold", dependencies=ADMIN_ONLY)
    def release_rollback() -> Overview:
        """Let fits activate themselves again. Needs an admin key."""
        versions.release(service)
        return versions.overview(service)

    @router.get("/policy")
    def get_policy() -> Policy:
        """The settings of every user who has none of their own."""
        return versions.service_policy(service)

    @router.put("/policy", status_code=202, dependencies=ADMIN_ONLY)
    def put_policy(body: PolicySettings) -> Policy:
        """Change the service's policy. Needs an admin key."""
        return versions.change_policy(service, body.given())

    return router
