"""Probes. They need no key and tell nothing about the data."""

import asyncio
from collections.abc import Sequence

from fastapi import APIRouter
from fastapi.responses import RedirectResponse
from pydantic import BaseModel

from app.api.access import Needs
from app.api.lanes import Batcher
from app.api.routing import direct, new_router
from app.errors import UnavailableError
from app.service.core import Service
from app.store.engine.migrate import known_schema

_ANSWER_SECONDS = 3


class Health(BaseModel):
    status: str = "ok"


def routes(service: Service) -> APIRouter:
    def look(waiting: Sequence[None]) -> list[Health]:
        service.database.check_writable()
        with service.database.read() as connection:
            known_schema(connection)
        service.configuration()
        return [Health()] * len(waiting)

    # On a thread of its own, so that a busy process is not taken for a dead one.
    router, probe = new_router(tags=["health"]), Batcher(look)

    @router.get("/healthz")
    @Needs.NOTHING
    @direct
    async def check_alive() -> Health:
        """The process is up."""
        return Health()

    @router.get("/readyz")
    @Needs.NOTHING
    @direct
    async def check_ready() -> Health:
        """The database takes writes, its schema is known, and the active model is loaded."""
        try:
            return await asyncio.wait_for(probe(None), _ANSWER_SECONDS)
        except TimeoutError:
            raise UnavailableError("the database does not answer") from None

    @router.get("/", include_in_schema=False)
    @router.get("/dashboard", include_in_schema=False)
    @Needs.NOTHING
    async def show_dashboard() -> RedirectResponse:
        return RedirectResponse("dashboard/")

    return router
