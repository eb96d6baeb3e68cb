"""Errors as RFC 9457 problems that name the field and the cause."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from app.errors import (
    ConflictError,
    FieldRefusedError,
    InvalidInputError,
    NotFoundError,
    RecallError,
    UnavailableError,
    UnknownCallerError,
)
from app.events.fields import FieldError, cause_of

MEDIA_TYPE = "application/problem+json"
XAPI_PATH = "/v1/xapi"
MAX_BODY_BYTES = 8 * 1024 * 1024

_MOST_FAULTS = 20
_LONGEST_FIELD = 100
logger = logging.getLogger(__name__)


class Fault(BaseModel):
    field: str = Field(examples=["events[3].result"])
    cause: str = Field(examples=["must be less than or equal to 1"])


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: list[Fault] = []


class RefusalError(Exception):
    def __init__(self, status: int, faults: Sequence[Fault]) -> None:
        self.status, self.faults = status, faults


EXPECTED_ERRORS = (RequestValidationError, RefusalError, HTTPException, RecallError)


def problem(
    status: int,
    detail: str,
    errors: Sequence[Fault] = (),
    headers: Mapping[str, str] | None = None,
) -> Response:
    title = HTTPStatus(status).phrase
    body = Problem(title=title, status=status, detail=detail, errors=list(errors))
    return Response(body.model_dump_json(), status, headers, MEDIA_TYPE)


def faults_of(errors: Iterable[Any], skip: int = 0) -> list[Fault]:
    """Validation errors as faults, leaving out the first `skip` parts of each location."""
    faults = []
    for error in errors:
        path, raised = list(error["loc"][skip:]), error.get("ctx", {}).get("error")
        if path[:1] == ["items"] and path[2:3] in (["name"], ["object"]):
            del path[2]  # which side of the union it was
        if isinstance(raised, FieldError):
            path.append(raised.field)
        field = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
        field = field.removeprefix(".")[:_LONGEST_FIELD].encode(errors="replace").decode()
        faults.append(Fault(field=field or "body", cause=cause_of(error)))
        if len(faults) == _MOST_FAULTS:
            break
    return faults


def _refusal(status: int, faults: Sequence[Fault]) -> Response:
    return problem(status, "; ".join(f"{fault.field}: {fault.cause}" for fault in faults), faults)


def to_problem(error: Exception, invalid: int = 422) -> Response:
    match error:
        case RequestValidationError():
            return _refusal(invalid, faults_of(error.errors(), skip=1))
        case FieldRefusedError():
            return _refusal(invalid, [Fault(field=error.field, cause=error.cause)])
        case InvalidInputError():
            return problem(invalid, str(error))
        case RefusalError():
            return _refusal(error.status, error.faults)
        case HTTPException(status_code=413):
            return problem(413, f"body: must be at most {MAX_BODY_BYTES:,} bytes")
        case HTTPException():
            return problem(error.status_code, error.detail, headers=error.headers)
        case UnknownCallerError():
            return problem(401, str(error), headers={"WWW-Authenticate": "Bearer"})
        case UnavailableError():
            logger.warning("%s", error)  # the cause names hosts and files, so it stays here
            return problem(503, "the database is unavailable", headers={"Retry-After": "1"})
        case NotFoundError():
            return problem(404, str(error))
        case ConflictError():
            return problem(409, str(error))
    return problem(500, "the server failed; its log has the cause")


def _methods_of(app: FastAPI, request: Request) -> str:
    """Starlette would name only those of the first route on this path."""
    path = getattr(request.scope.get("route"), "path_format", None)
    return ", ".join(map(str.upper, app.openapi()["paths"].get(path, ["get"])))


def answer_errors_with_problems(app: FastAPI) -> None:
    async def handle(request: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException) and error.status_code == 405:
            error.headers = {"Allow": _methods_of(app, request)}
        # xAPI prescribes 400 for a statement that is not valid.
        return to_problem(error, 400 if request.scope["path"].startswith(XAPI_PATH) else 422)

    for kind in EXPECTED_ERRORS:
        app.add_exception_handler(kind, handle)
