"""Probes. They need no key and tell nothing about the data."""

from fastapi import APIRouter
from fastapi.responses import RedirectResponse
from pydantic import BaseModel

from app.api.access import Needs
from app.api.routing import direct, new_router
from app.service.core import Service


class Health(BaseModel):
    status: str = "ok"


def routes(service: Service) -> APIRouter:
    router = new_router(tags=["health"])

    @router.get("/healthz")
    @Needs.NOTHING
    @direct
    async def check_alive() -> Health:
        """The process is up."""
        return Health()

    @router.get("/readyz")
    @Needs.NOTHING
    def check_ready() -> Health:
        """The database answers and the active model is loaded."""
        with service.database.read() as connection:
            service.current_edition(connection)
        return Health()

    @router.get("/", include_in_schema=False)
    @router.get("/dashboard", include_in_schema=False)
    @Needs.NOTHING
    async def show_dashboard() -> RedirectResponse:
        return RedirectResponse("dashboard/")

    return router
