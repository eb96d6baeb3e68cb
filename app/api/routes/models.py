"""Model versions."""

from fastapi import APIRouter
from pydantic import Field

from app.api.access import Needs
from app.api.routing import new_router
from app.service.core import Service
from app.service.schemas import Strict
from app.service.training import jobs, versions
from app.service.training.versions import FitView, Overview


class FitRequest(Strict):
    activate: bool = Field(True, description="If it passes the checks, and no rollback holds.")


def routes(service: Service) -> APIRouter:
    router = new_router(prefix="/v1", tags=["models"])

    @router.get("/models")
    @Needs.ADMIN_KEY
    def list_models() -> Overview:
        """Every version with its scores, and the latest fits."""
        return versions.overview(service)

    @router.post("/models", status_code=202)
    @Needs.ADMIN_KEY
    def start_fit(body: FitRequest | None = None) -> FitView:
        """Queue a fit for the worker."""
        return FitView.of(jobs.request_fit(service, activate=body is None or body.activate))

    @router.post("/models/{version}/activate", status_code=202)
    @Needs.ADMIN_KEY
    def activate_model(version: int) -> Overview:
        """Switch versions. An older one is a rollback, which holds."""
        versions.activate(service, version)
        return versions.overview(service)

    @router.delete("/models/hold")
    @Needs.ADMIN_KEY
    def release_rollback() -> Overview:
        """Let fits activate themselves again."""
        versions.release(service)
        return versions.overview(service)

    return router
