"""What each caller may do, once the gate has let them in."""

from collections.abc import Iterator, Mapping
from typing import Any

from fastapi import HTTPException, Request

from app.scopes import Scope

ADMIN_OPERATIONS = {
    "activate_model",
    "erase_user",
    "get_overview",
    "list_items",
    "list_models",
    "list_users",
    "put_policy",
    "put_tag",
    "release_rollback",
    "start_fit",
}
# A token is refused everywhere else, so a new route is closed to it until it is listed here.
_TOKEN_OPERATIONS = {
    "record_event",
    "record_batch",
    "list_events",
    "undo_event",
    "get_recall",
    "get_recall_batch",
    "get_next_review",
    "list_user_memories",
    "get_queue",
    "get_forecast",
    "get_preview",
    "get_curve",
    "get_readiness",
    "get_user",
    "put_user",
}
# These change or reveal what other users share.
_SHARED_FIELDS = ("tags", "cohort", "cohorts", "enrolled_tags")


def check_access(request: Request, operation: str, body: Any) -> None:
    """Runs before every handler, so that none has to remember to."""
    if operation in ADMIN_OPERATIONS and request.auth.scope is not Scope.ADMIN:
        raise HTTPException(403, "this needs a key with the admin scope")
    owner = request.auth and request.auth.user
    if not owner:
        return
    if operation not in _TOKEN_OPERATIONS:
        raise HTTPException(403, "this needs a key, not a user's token")
    for fields in _everything_sent(request, body):
        if fields.get("user") is not None and str(fields["user"]) != owner:
            raise HTTPException(403, "user: this token is for another user")
        for name in _SHARED_FIELDS:
            if name in fields:
                raise HTTPException(403, f"{name}: needs a key, not a user's token")


def _everything_sent(request: Request, body: Any) -> Iterator[Mapping[str, Any]]:
    yield request.path_params
    yield from ({name: value} for name, value in request.query_params.multi_items())
    if isinstance(body, dict):
        yield body
        if isinstance(events := body.get("events"), list):
            yield from (event for event in events if isinstance(event, dict))
