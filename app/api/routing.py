"""How requests reach handlers. Every route is made with `new_router`."""

import inspect
import json
from collections.abc import Callable, Coroutine
from typing import Any, get_type_hints

import numpy as np
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json

from app.api.access import confine_token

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
    def get_route_handler(self) -> Handler:
        handle = self._direct_handler() or super().get_route_handler()

        async def checked(request: Request) -> Response:
            body = await _json_body(request) if self.body_field else None
            request.scope["parsed_body"] = body
            confine_token(request, self.name, body)
            return await handle(request)

        return checked

    def _direct_handler(self) -> Handler | None:
        """For an async handler that takes only a `query` model and a `body` model.

        FastAPI's general machinery would take longer than answering such a request does.
        """
        models: dict[str, type[BaseModel]] = get_type_hints(self.endpoint)
        models.pop("return", None)
        is_plain = models and models.keys() <= {"query", "body"} and not self.dependencies
        if not (is_plain and inspect.iscoroutinefunction(self.endpoint)):
            return None

        async def handle(request: Request) -> Response:
            arguments = {}
            for part, model in models.items():
                sent = (
                    dict(request.query_params) if part == "query" else request.scope["parsed_body"]
                )
                try:
                    arguments[part] = model.model_validate(sent)
                except ValidationError as error:
                    faults = [{**fault, "loc": (part, *fault["loc"])} for fault in error.errors()]
                    raise RequestValidationError(faults) from None
            answer = await self.endpoint(**arguments)
            return answer if isinstance(answer, Response) else Json(answer)

        return handle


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
