"""The ASGI application."""

import gc
import logging
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi_offline import FastAPIOffline

from app.api.lanes import Questions
from app.api.middleware.auth import DASHBOARD_PATH, STATIC_PATH, Auth
from app.api.middleware.multipart import FirstPart
from app.api.middleware.observe import Observer
from app.api.openapi import add_docs_page, complete_document
from app.api.problems import Problem, answer_errors_with_problems
from app.api.routes import (
    assignments,
    dashboard,
    events,
    experiments,
    health,
    metrics,
    models,
    planning,
    policies,
    progress,
    recall,
    tokens,
    users,
    xapi,
)
from app.service.admin.auth import KeyChecker
from app.service.background import in_background
from app.service.core import Service
from app.service.warm_up import warm_up
from app.settings import load_settings
from app.store.engine.database import FOR_REQUESTS
from app.web.files import DashboardFiles


def server_process() -> FastAPI:
    """The application that the environment names, in a process that does nothing else."""
    gc.set_threshold(200_000)  # batches make many short-lived objects, and few cycles
    sys.setswitchinterval(0.0005)  # so that a long replay yields to other requests often
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False
    logging._srcfile = None  # as its manual advises, so that no line looks up its caller
    return create_app(Service(load_settings()))


def create_app(service: Service) -> FastAPI:
    """The service is closed on shutdown."""
    keys = KeyChecker(service)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        service.database.waits = FOR_REQUESTS
        warm_up(service)
        with in_background(service, keys):
            yield
        service.close()

    app = FastAPIOffline(
        title="Recall",
        summary="What will this learner remember, and when should they review it?",
        version=version("recall"),
        lifespan=lifespan,
        telemetry={"tracing": False, "metrics": False, "logs": False},
        docs_url=None,
        redoc_url=None,
        static_url=STATIC_PATH,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        responses={"default": {"model": Problem, "description": "A problem (RFC 9457)."}},
    )
    ask = Questions(service)
    routers = [group.routes(service, ask) for group in (events, recall, planning)]
    others = (
        policies,
        users,
        assignments,  # before a cohort's own route, since its name may hold slashes
        progress,
        tokens,
        xapi,
        dashboard,
        experiments,
        models,
        health,
        metrics,
    )
    routers += [group.routes(service) for group in others]
    for router in routers:
        app.include_router(router)
    app.add_middleware(FirstPart)
    app.add_middleware(Auth, service=service, keys=keys)
    if origins := service.settings.allowed_origins:  # outside `Auth`: a preflight has no key
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["GET", "POST", "PUT", "DELETE"],
            allow_headers=["Authorization", "X-Experience-API-Version"],
            expose_headers=["Retry-After", "X-Request-ID", "X-Experience-API-Version"],
        )
    app.add_middleware(Observer)
    app.mount(DASHBOARD_PATH, DashboardFiles())
    add_docs_page(app)
    answer_errors_with_problems(app)
    complete_document(app, routers)
    return app
