"""How requests reach handlers. Every route is made with `new_router`."""

import inspect
import json
from collections.abc import Callable, Coroutine, Sequence
from typing import Any, get_type_hints

import numpy as np
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json
from starlette.types import ASGIApp, Receive, Scope, Send

from app.api.access import check_access
from app.api.problems import EXPECTED_ERRORS, to_problem

Handler = Callable[[Request], Coroutine[Any, Any, Response]]

MAX_NESTING = 32
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))


class Json(Response):
    """An answer that is already in its documented shape, so FastAPI need not check it."""

    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return to_json(content)


def new_router(**options: Any) -> APIRouter:
    return APIRouter(route_class=Route, **options)


class Route(APIRoute):
    """Handlers name their pydantic models `query` and `body`."""

    def get_route_handler(self) -> Handler:
        hints = get_type_hints(self.endpoint)
        hints.pop("return", None)
        validators: dict[str, TypeAdapter[Any]] = {
            part: TypeAdapter(hints[part]) for part in ("query", "body") if part in hints
        }
        # FastAPI's general machinery takes longer than answering a simple request does.
        is_direct = inspect.iscoroutinefunction(self.endpoint) and hints.keys() == validators.keys()
        general = super().get_route_handler()

        def validated(part: str, sent: Any) -> Any:
            try:  # in JSON, "1" and true are not numbers
                return validators[part].validate_python(sent, strict=part == "body")
            except ValidationError as error:
                faults = [{**fault, "loc": (part, *fault["loc"])} for fault in error.errors()]
                raise RequestValidationError(faults) from None

        async def handle(request: Request) -> Response:
            body = await _json_body(request) if self.body_field else None
            check_access(request, self.name, body)
            if not is_direct:
                if "body" in validators:
                    validated("body", body)
                return await general(request)
            sent = {"query": dict(request.query_params) if "query" in hints else None, "body": body}
            answer = await self.endpoint(**{part: validated(part, sent[part]) for part in hints})
            return answer if isinstance(answer, Response) else Json(answer)

        self.direct_handler = handle if is_direct else None
        return handle


class Shortcut:
    """Takes a request for a direct route straight to its handler, past the general router."""

    def __init__(self, app: ASGIApp, routers: Sequence[APIRouter]) -> None:
        self._app = app
        self._routes = {
            (method, route.path): (route, route.direct_handler)
            for router in routers
            for route in router.routes
            if isinstance(route, Route) and route.direct_handler
            for method in route.methods or ()
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        found = self._routes.get((scope.get("method", ""), scope.get("path", "")))
        if found is None:
            return await self._app(scope, receive, send)
        scope["route"], handle = found
        try:
            response = await handle(Request(scope, receive))
        except EXPECTED_ERRORS as error:
            response = to_problem(error)
        return await response(scope, receive, send)


async def _json_body(request: Request) -> Any:
    content = await request.body()
    if not content:
        return None
    if "json" not in request.headers.get("content-type", "").partition(";")[0].lower():
        raise HTTPException(415, "body: must be JSON, sent with Content-Type: application/json")
    if _nests_too_deeply(content):
        raise HTTPException(400, f"body: must nest at most {MAX_NESTING} levels deep")
    try:
        return json.loads(content.decode("utf-8-sig"))
    except ValueError as error:
        raise HTTPException(400, f"body: is not valid JSON in UTF-8 ({error})") from None


def _nests_too_deeply(content: bytes) -> bool:
    if content.count(b"[") + content.count(b"{") <= MAX_NESTING:
        return False
    unescaped = content.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(unescaped.translate(None, _NOT_STRUCTURE), np.uint8)
    is_quote = marks == ord('"')
    brackets = marks[~is_quote & ~np.logical_xor.accumulate(is_quote)]
    opens = (brackets == ord("[")) | (brackets == ord("{"))
    depths = np.cumsum(2 * opens.astype(np.int8) - 1, dtype=np.int32)
    return bool(depths.max(initial=0) > MAX_NESTING)
