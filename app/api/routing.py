"""How requests reach handlers. Every route is made with `new_router`."""

import json
from collections.abc import Awaitable, Callable, Coroutine
from functools import cache, partial, wraps
from inspect import iscoroutinefunction
from typing import Any, TypeVar, get_origin, get_type_hints

import numpy as np
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import TypeAdapter, ValidationError
from starlette.convertors import PathConvertor, register_url_convertor

from app.api.access import Needs, check_access, check_reach, only_user
from app.api.threads import Turn, current_turn, in_turn
from app.errors import FieldRefusedError

Handler = Callable[[Request], Coroutine[Any, Any, Response]]
_Handler = TypeVar("_Handler", bound=Callable[..., Awaitable[Any]])

MAX_NESTING = 32
_DIRECT_ARGUMENTS = {"query", "body", "request"}
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))


class _AnyText(PathConvertor):
    regex = r"[\s\S]*"  # a name may hold slashes and line breaks


register_url_convertor("name", _AnyText())


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


class Json(Response):
    """An answer that is already in its documented shape, so FastAPI need not check it."""

    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return _adapter(type(content)).dump_json(content)


def new_router(**options: Any) -> APIRouter:
    return APIRouter(route_class=Route, **options)


def direct(handler: _Handler) -> _Handler:
    """Skip FastAPI's general machinery, which takes longer than answering a simple request does.

    The handler is async, has no dependencies, and takes only `query`, `body` and `request`.
    """
    handler.__dict__["is_direct"] = True
    return handler


class Route(APIRoute):
    """Handlers name their pydantic models `query` and `body`. Plain ones run `in_turn`."""

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        handler = endpoint if iscoroutinefunction(endpoint) else _taking_turns(endpoint)
        super().__init__(path, handler, **options)

    def get_route_handler(self) -> Handler:
        needs = getattr(self.endpoint, "needs", None)
        is_direct = hasattr(self.endpoint, "is_direct")
        hints = get_type_hints(self.endpoint)
        hints.pop("return", None)
        if needs is None:
            raise TypeError(f"{self.name} must say who may call it, with `Needs`")
        if is_direct and (self.dependant.dependencies or hints.keys() - _DIRECT_ARGUMENTS):
            raise TypeError(f"{self.name} is direct, so it would skip its dependencies")
        validators = {
            part: TypeAdapter[Any](hints[part]) for part in hints.keys() & {"query", "body"}
        }
        fields = hints["query"].model_fields if "query" in hints else {}
        lists = {name for name, field in fields.items() if get_origin(field.annotation) is list}
        general = super().get_route_handler()

        def validated(part: str, sent: Any) -> Any:
            if part not in validators:
                return sent
            try:  # in JSON, "1" and true are not numbers
                return validators[part].validate_python(sent, strict=part == "body")
            except ValidationError as error:
                faults = [{**fault, "loc": (part, *fault["loc"])} for fault in error.errors()]
                raise RequestValidationError(faults) from None

        async def handle(request: Request) -> Response:
            body = await _json_body(request) if self.body_field else None
            check_access(request, needs, body)
            # An erasure must not wait behind its user's own requests.
            user = None if needs is Needs.ADMIN_KEY else only_user(request, body)
            reset = current_turn.set(Turn(request, user, request.method == "GET"))
            request["threads"].requests += 1
            try:
                await check_reach(request, body)
                sent = {"query": _query(request, lists), "body": body, "request": request}
                if not is_direct:
                    validated("body", body)
                    return await general(request)
                answer = await self.endpoint(**{n: validated(n, sent[n]) for n in hints})
            finally:
                request["threads"].requests -= 1
                current_turn.reset(reset)
            return answer if isinstance(answer, Response) else Json(answer)

        self.needs = needs
        return handle


def _taking_turns(handler: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(handler)
    async def on_a_thread(**arguments: Any) -> Any:
        return await in_turn(partial(handler, **arguments))

    return on_a_thread


def _query(request: Request, lists: set[str]) -> dict[str, Any]:
    """A parameter that is repeated means all its values, or is refused."""
    query: dict[str, Any] = {}
    for name, value in request.query_params.multi_items() if request["query_string"] else ():
        if name in lists:
            query.setdefault(name, []).append(value)
        elif name in query:
            raise FieldRefusedError(name[:100], "must be given only once")
        else:
            query[name] = value
    return query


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
