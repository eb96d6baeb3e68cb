"""What each caller may do, once their key or token is known."""

from collections.abc import Callable, Iterator, Mapping
from enum import Enum, auto
from functools import partial
from typing import Any, TypeVar

from fastapi import HTTPException, Request

from app.api.threads import in_turn
from app.scopes import Scope
from app.service.admin.reach import out_of_reach

_Handler = TypeVar("_Handler", bound=Callable[..., Any])

_LONGEST_NAME = 255
# These change or reveal what other users share.
_SHARED_FIELDS = ("tags", "cohort", "cohorts", "enrolled_tags", "left_tags")


class Needs(Enum):
    """The least that a caller must hold. Every handler is decorated with one."""

    NOTHING = auto()  # its path must also be public in `middleware/auth.py`
    TOKEN = auto()  # a user's; to read, a teacher's too
    TEACHER = auto()
    APP_KEY = auto()
    ADMIN_KEY = auto()

    def __call__(self, handler: _Handler) -> _Handler:
        handler.__dict__["needs"] = self
        return handler


def check_access(request: Request, needs: Needs, body: Any) -> None:
    """Runs before every handler, so that none has to remember to."""
    if needs is Needs.NOTHING:
        return
    if needs is Needs.ADMIN_KEY and request.auth.scope is not Scope.ADMIN:
        raise HTTPException(403, "this needs a key with the admin scope")
    if teacher := request.auth.teacher:
        if needs is not Needs.TEACHER and (needs, request.method) != (Needs.TOKEN, "GET"):
            raise HTTPException(403, "this needs a key, not a teacher's token")
        if _named(request, "cohort").difference(teacher.cohorts):
            raise HTTPException(403, "cohort: this token is not for it")
        tags = body.get("tags") if isinstance(body, dict) else None
        if teacher.tags and isinstance(tags, list) and any(t not in teacher.tags for t in tags):
            raise HTTPException(403, "tags: this token may set only those that GET /v1/tags lists")
    if not request.auth.user:
        return
    if needs is not Needs.TOKEN:
        raise HTTPException(403, "this needs a key, not a user's token")
    for fields in _everything_sent(request, body):
        for name in _SHARED_FIELDS:
            if name in fields:
                raise HTTPException(403, f"{name}: needs a key, not a user's token")


async def check_reach(request: Request, body: Any) -> None:
    """The part of `check_access` that has to ask the database."""
    if not ((caller := request.auth) and (caller.teacher or caller.user)):
        return
    users, tags, items = (_named(request, field) for field in ("user", "tag", "item"))
    if caller.user:
        sent = (fields.get("user") for fields in _everything_sent(request, body))
        users = {str(name) for name in sent if name is not None} - {caller.user}
    if tags or users or (caller.teacher and items):
        asking = partial(out_of_reach, request["service"], caller, users, tags, items)
        if refusal := await in_turn(asking, is_read=True):
            raise HTTPException(403, refusal)


def _named(request: Request, field: str) -> set[str]:
    return {*request.query_params.getlist(field), *filter(None, [request.path_params.get(field)])}


def _everything_sent(request: Request, body: Any) -> Iterator[Mapping[str, Any]]:
    yield request.path_params
    yield from ({name: value} for name, value in request.query_params.multi_items())
    if isinstance(body, dict):
        yield body
        if isinstance(events := body.get("events"), list):
            yield from (event for event in events if isinstance(event, dict))


def only_user(request: Request, body: Any) -> str | None:
    """The one user that a request is about, if there is one. It has not been validated yet."""
    if request.auth and request.auth.teacher:  # who takes turns too, since a class is slow to read
        return str(request.auth.token_digest.hex())
    fields, owner = body if isinstance(body, dict) else {}, request.auth and request.auth.user
    query: Mapping[str, str] = request.query_params if request["query_string"] else {}
    named = owner or request.path_params.get("user") or query.get("user") or fields.get("user")
    if named is None and isinstance(events := fields.get("events"), list) and events:
        first = events[0].get("user") if isinstance(events[0], dict) else None
        if all(isinstance(event, dict) and event.get("user") == first for event in events):
            named = first
    return None if named is None else str(named)[:_LONGEST_NAME]
