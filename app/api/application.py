"""The ASGI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi_offline import FastAPIOffline

from app.api.access import confine_tokens
from app.api.document import complete_document
from app.api.gate import DASHBOARD_PATH, STATIC_PATH, Gate
from app.api.problems import Problem, answer_errors_with_problems
from app.api.routes import (
    agenda,
    dashboard,
    events,
    health,
    models,
    one_memory,
    policies,
    profiles,
    readiness,
    recall,
    tokens,
    xapi,
)
from app.service.core import Service
from app.service.keys import KeyChecker
from app.service.warm_up import warm_up
from app.settings import load_settings
from app.web.files import DashboardFiles


def create_app(service: Service | None = None) -> FastAPI:
    """Serve `service`, or the one that the environment names. It is closed on shutdown."""
    service = service or Service(load_settings())

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        warm_up(service)
        yield
        service.close()

    app = FastAPIOffline(
        title="Recall",
        summary="What will this learner remember, and when should they review it?",
        version=version("recall"),
        lifespan=lifespan,
        dependencies=[Depends(confine_tokens)],
        redoc_url=None,
        static_url=STATIC_PATH,
        swagger_ui_parameters={"validatorUrl": None},  # or the page would call an outside host
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        responses={"default": {"model": Problem, "description": "A problem (RFC 9457)."}},
    )
    planning = agenda, one_memory, readiness, policies
    for group in (recall, events, *planning, profiles, tokens, xapi, dashboard, models, health):
        app.include_router(group.routes(service))
    app.add_middleware(Gate, keys=KeyChecker(service))
    if origins := service.settings.allowed_origins:  # outside the gate: a preflight has no key
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["GET", "POST", "PUT", "DELETE"],
            allow_headers=["Authorization"],
            expose_headers=["Retry-After"],
        )
    app.mount(DASHBOARD_PATH, DashboardFiles())
    answer_errors_with_problems(app)
    complete_document(app)
    return app
