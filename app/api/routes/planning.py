"""Questions about all of a user's memories: what to study, what is coming, and how ready."""

from typing import Annotated

from fastapi import APIRouter, Query

from app.api.access import Needs
from app.api.lanes import Questions
from app.api.routing import Json, direct, new_router
from app.api.threads import in_turn
from app.service.core import Service
from app.service.experiments.probes import Probe, ProbeQuery, next_probe
from app.service.planning.activity import Activity, ActivityQuery, activity
from app.service.planning.exam import ReadinessQuery
from app.service.planning.forecast import Forecast, ForecastQuery, forecast
from app.service.planning.memories import Memories, MemoriesQuery, list_memories
from app.service.planning.placement import Placement, PlacementQuery, placement
from app.service.planning.queue import Queue, QueueQuery, queue
from app.service.planning.readiness import Readiness, cohort_readiness, readiness
from app.service.planning.reminders import DueQuery, DueUsers, users_with_due
from app.service.planning.skills import Skills, list_skills
from app.service.schemas import PlanningQuery
from app.service.state.requests import one_by_one

_TOO_LONG = {"description": "The address is over 64 KiB.", "content": {"text/plain": {}}}


def routes(service: Service, ask: Questions) -> APIRouter:
    router = new_router(prefix="/v1", tags=["planning"])

    @router.get("/queue", response_model=Queue)
    @Needs.TOKEN
    @direct
    async def get_queue(query: Annotated[QueueQuery, Query()]) -> Json:
        """What to study now, best first."""
        return await ask(one_by_one(queue), query.user, query)

    @router.get("/placement", response_model=Placement, responses={400: _TOO_LONG})
    @Needs.TOKEN
    @direct
    async def get_placement(query: Annotated[PlacementQuery, Query()]) -> Json:
        """The next question of a placement test. Post its answer with `placement: true`."""
        return await ask(one_by_one(placement), query.user, query)

    @router.get("/probe", response_model=Probe)
    @Needs.TOKEN
    @direct
    async def get_probe(query: Annotated[ProbeQuery, Query()]) -> Json:
        """For a user in an experiment, a seen item drawn at random. Ask it before any other."""
        return await ask(one_by_one(next_probe), query.user, query)

    @router.get("/forecast", response_model=Forecast)
    @Needs.TOKEN
    @direct
    async def get_forecast(query: Annotated[ForecastQuery, Query()]) -> Json:
        """Reviews and minutes for each coming day, in the user's time zone."""
        return await ask(one_by_one(forecast), query.user, query)

    @router.get("/memories", response_model=Memories)
    @Needs.TOKEN
    @direct
    async def list_user_memories(query: Annotated[MemoriesQuery, Query()]) -> Json:
        """Every memory of a user, with its recall and due time."""
        return await ask(one_by_one(list_memories), query.user, query)

    @router.get("/skills", response_model=Skills)
    @Needs.TOKEN
    @direct
    async def list_user_skills(query: Annotated[PlanningQuery, Query()]) -> Json:
        """The skills of a user's courses, with their mastery, and what is still locked."""
        return await ask(one_by_one(list_skills), query.user, query, quick=False)

    @router.get("/activity", response_model=Activity)
    @Needs.TOKEN
    @direct
    async def get_activity(query: Annotated[ActivityQuery, Query()]) -> Json:
        """Reviews, minutes and pass rate for each of a user's days, and their streak."""
        return await ask(one_by_one(activity, at_time=False), query.user, query)

    @router.get("/readiness", response_model=Readiness, responses={400: _TOO_LONG})
    @Needs.TOKEN
    @direct
    async def get_readiness(query: Annotated[ReadinessQuery, Query()]) -> Json:
        """The expected score at a date, on tags, items or all of a user's. Unseen ones count."""
        if query.user is None:
            return await in_turn(lambda: Json(cohort_readiness(service, query)))
        return await ask(one_by_one(readiness, at_time=False), query.user, query)

    @router.get("/due")
    @Needs.APP_KEY
    def list_users_with_due(query: Annotated[DueQuery, Query()]) -> DueUsers:
        """Users with work waiting, for reminders."""
        return users_with_due(service, query)

    return router
