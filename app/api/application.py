"""The ASGI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from app.api.gate import PUBLIC_PATHS, STATIC_PATH, Gate
from app.api.problems import MEDIA_TYPE, Problem, answer_errors_with_problems
from app.api.routes import events, health, models, profiles, recall
from app.service.core import Service
from app.service.keys import KeyChecker
from app.service.warm_up import warm_up
from app.settings import load_settings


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
        redoc_url=None,
        static_url=STATIC_PATH,
        swagger_ui_parameters={"validatorUrl": None},  # or the page would call an outside host
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        responses={"default": {"model": Problem, "description": "A problem (RFC 9457)."}},
    )
    for group in (recall, events, profiles, models, health):
        app.include_router(group.routes(service))
    app.add_middleware(Gate, keys=KeyChecker(service))
    answer_errors_with_problems(app)
    _describe_gate(app)
    return app


def _describe_gate(app: FastAPI) -> None:
    """Add what FastAPI cannot see to the OpenAPI document: the key, and the errors' media type."""
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        document = generate()
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        for path, operations in document["paths"].items():
            for operation in operations.values():
                operation["security"] = [] if path in PUBLIC_PATHS else [{"key": []}]
                schema = {"$ref": "#/components/schemas/Problem"}
                operation["responses"]["default"]["content"] = {MEDIA_TYPE: {"schema": schema}}
        return document

    app.openapi = openapi  # type: ignore[method-assign]
