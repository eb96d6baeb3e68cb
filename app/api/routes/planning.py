"""Questions about all of a user's memories: what to study, what is coming, and how ready."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar, cast

from fastapi import APIRouter, Query

from app.api.access import Needs
from app.api.batching import TwoLanes
from app.api.routing import direct, new_router
from app.api.turns import in_turn
from app.service.core import Service
from app.service.experiments.probes import Probe, ProbeQuery, next_probe
from app.service.planning.activity import Activity, ActivityQuery, activity
from app.service.planning.context import Context, PlanningRequest, answer_requests
from app.service.planning.exam import ReadinessQuery
from app.service.planning.forecast import Forecast, ForecastQuery, forecast
from app.service.planning.load import Loader
from app.service.planning.memories import Memories, MemoriesQuery, list_memories
from app.service.planning.queue import Queue, QueueQuery, queue
from app.service.planning.readiness import Readiness, cohort_readiness, readiness
from app.service.planning.reminders import DueQuery, DueUsers, users_with_due
from app.service.tokens import tokens_in_use

_Answer = TypeVar("_Answer")
_TOO_LONG = {"description": "The address is over 64 KiB.", "content": {"text/plain": {}}}


def routes(service: Service) -> APIRouter:
    router, loader = new_router(prefix="/v1", tags=["planning"]), Loader(service)
    lanes = TwoLanes[PlanningRequest, Any](
        service, lambda _, requests, quick: answer_requests(loader, requests, quick)
    )

    async def ask(
        answer: Callable[[Context, Any], _Answer], query: Any, at_us: int | None = None
    ) -> _Answer:
        request = PlanningRequest(answer, query, at_us, bool(tokens_in_use.get()))
        return cast(_Answer, await lanes(query.user, request))

    @router.get("/queue")
    @Needs.TOKEN
    @direct
    async def get_queue(query: Annotated[QueueQuery, Query()]) -> Queue:
        """What to study now, best first."""
        return await ask(queue, query, query.at)

    @router.get("/probe")
    @Needs.TOKEN
    @direct
    async def get_probe(query: Annotated[ProbeQuery, Query()]) -> Probe:
        """For a user in an experiment, a seen item drawn at random. Ask it before any other."""
        return await ask(next_probe, query, query.at)

    @router.get("/forecast")
    @Needs.TOKEN
    @direct
    async def get_forecast(query: Annotated[ForecastQuery, Query()]) -> Forecast:
        """Reviews and minutes for each coming day, in the user's time zone."""
        return await ask(forecast, query, query.at)

    @router.get("/memories")
    @Needs.TOKEN
    @direct
    async def list_user_memories(query: Annotated[MemoriesQuery, Query()]) -> Memories:
        """Every memory of a user, with its recall and due time."""
        return await ask(list_memories, query, query.at)

    @router.get("/activity")
    @Needs.TOKEN
    @direct
    async def get_activity(query: Annotated[ActivityQuery, Query()]) -> Activity:
        """Reviews, minutes and pass rate for each of a user's days, and their streak."""
        return await ask(activity, query)

    @router.get("/readiness", responses={400: _TOO_LONG})
    @Needs.TOKEN
    @direct
    async def get_readiness(query: Annotated[ReadinessQuery, Query()]) -> Readiness:
        """The expected score at a date, on tags, items or all of a user's. Unseen ones count."""
        if query.user is None:
            return await in_turn(lambda: cohort_readiness(service, loader, query))
        return await ask(readiness, query)

    @router.get("/due")
    @Needs.APP_KEY
    def list_users_with_due(query: Annotated[DueQuery, Query()]) -> DueUsers:
        """Users with reviews waiting, for reminders."""
        return users_with_due(service, loader, query)

    return router
