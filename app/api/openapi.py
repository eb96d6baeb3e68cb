"""The page at /docs, and what FastAPI leaves out of its document: the key, problems, examples."""

from collections.abc import Sequence
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import JSONResponse

from app.api.access import Needs
from app.api.middleware.auth import STATIC_PATH
from app.api.problems import MEDIA_TYPE
from app.api.routing import Route

_USER, _ITEM = "learner-1", "la-mer"
_STATEMENT = {
    "actor": {"mbox": "mailto:learner-1@example.com"},
    "verb": {"id": "http://adlnet.gov/expapi/verbs/answered"},
    "object": {"id": "https://example.com/questions/la-mer"},
    "result": {"score": {"scaled": 1}, "duration": "PT4.5S"},
}
_PARAMETERS = {
    "user": _USER,
    "item": _ITEM,
    "tag": "french",
    "cohort": "7b",
    "id": "answer-1",
    "name": "new-scheduler",
    "version": 1,
}
# These need one parameter or another, so none is marked as required.
_USUAL: dict[str, dict[str, Any]] = {
    "get_placement": {"tag": ["french"]},
    "free_earlier_name": {"user": "guest-1"},
}
_BODIES: dict[str, Any] = {
    "record_event": {"user": _USER, "item": _ITEM, "result": 1},
    "record_batch": {
        "events": [
            {
                "user": _USER,
                "item": _ITEM,
                "timestamp": "2026-03-01T09:30:00Z",
                "quiz_type": "study",
            },
            {"user": _USER, "item": _ITEM, "timestamp": "2026-03-02T09:30:00Z", "grade": "good"},
        ]
    },
    "get_recall_batch": {"user": _USER, "items": [_ITEM, {"item": _ITEM, "choices": 4}]},
    "put_user": {"timezone": "Europe/Paris", "policy": {"target_recall": 0.85}},
    "put_item": {"tags": ["french", "nouns"], "group": "sea"},
    "put_items": {"items": [{"item": _ITEM, "tags": ["french", "nouns"], "group": "sea"}]},
    "post_merge": {"user": "guest-1", "into": _USER},
    "issue_token": {"user": _USER, "expires_in": 3600},
    "put_assignment": {"tags": ["french"], "due_at": "2030-03-01T09:00:00Z", "goal": 0.8},
    "post_statements": [_STATEMENT],
    "put_statement": {"id": "3f2b8c1e-7a54-4d09-9b1e-5c6d2e8f0a47", **_STATEMENT},
    "start_fit": {"activate": True},
    "put_experiment": {
        "arms": {"present": {"external": True}, "ours": {"policy": {}}},
        "cohort": "pilot",
    },
    "put_tags": {"tags": [{"tag": "ratios", "skill": True, "requires": ["fractions"]}]},
    "put_tag": {"target_recall": 0.95},
    "put_policy": {"target_recall": 0.9},
}


def complete_document(app: FastAPI, routers: Sequence[APIRouter]) -> None:
    routes = (route for router in routers for route in router.routes if isinstance(route, Route))
    needs = {route.name: route.needs for route in routes}
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        if app.openapi_schema:
            return app.openapi_schema
        document = generate()
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        for operations in document["paths"].values():
            for operation in operations.values():
                _complete(operation, needs[operation["operationId"]])
        return document

    app.openapi = openapi  # type: ignore[method-assign]


def _complete(operation: dict[str, Any], needs: Needs) -> None:
    operation["security"] = [] if needs is Needs.NOTHING else [{"key": []}]
    if needs is Needs.ADMIN_KEY:
        operation["description"] = operation["description"] + " Needs an admin key."
    schema = {"$ref": "#/components/schemas/Problem"}
    operation["responses"]["default"]["content"] = {MEDIA_TYPE: {"schema": schema}}
    names = [parameter["name"] for parameter in operation.get("parameters", ())]
    for parameter in operation.get("parameters", ()):
        is_usual = parameter["name"] == "item" and names[:3] == ["user", "item", "tag"]
        if (parameter["required"] or is_usual) and parameter["name"] in _PARAMETERS:
            parameter["example"] = _PARAMETERS[parameter["name"]]
        if usual := _USUAL.get(operation["operationId"], {}).get(parameter["name"]):
            parameter["example"] = usual
    if example := _BODIES.get(operation["operationId"]):
        operation["requestBody"]["content"]["application/json"]["example"] = example


def add_docs_page(app: FastAPI) -> None:
    """Its addresses are relative, so that it works behind any path prefix."""

    async def page(_: Request) -> Response:
        return get_swagger_ui_html(
            openapi_url="./docs/openapi.json",
            title=f"{app.title} API",
            swagger_js_url=f".{STATIC_PATH}/swagger-ui-bundle.js",
            swagger_css_url=f".{STATIC_PATH}/swagger-ui.css",
            swagger_favicon_url=f".{STATIC_PATH}/favicon.png",
            swagger_ui_parameters={"validatorUrl": None},  # or the page would call an outside host
        )

    async def document(_: Request) -> Response:
        """Apart from /openapi.json, since client generators cannot use a relative server."""
        return JSONResponse(app.openapi() | {"servers": [{"url": ".."}]})

    app.add_route("/docs", page, include_in_schema=False)
    app.add_route("/docs/openapi.json", document, include_in_schema=False)
