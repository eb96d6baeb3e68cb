"""Checks the key and the size of each request before its body is read."""

from anyio.to_thread import run_sync
from fastapi import Depends, HTTPException, Request, Response
from starlette.datastructures import Headers
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Receive, Send
from starlette.types import Scope as Connection

from app.api.problems import MAX_BODY_BYTES, problem, to_problem
from app.errors import UnavailableError
from app.scopes import Scope
from app.service.keys import KeyChecker

STATIC_PATH = "/docs/static"
PUBLIC_PATHS = frozenset({"/", "/healthz", "/readyz", "/docs", "/openapi.json"})


class Gate:
    """Closed by default: a route needs a key unless its path is listed as public."""

    def __init__(self, app: ASGIApp, keys: KeyChecker) -> None:
        # The limiter catches bodies that do not declare their length.
        self._app = RequestBodyLimitMiddleware(app, MAX_BODY_BYTES)
        self._keys = keys

    async def __call__(self, connection: Connection, receive: Receive, send: Send) -> None:
        refusal = await self._refusal(connection) if connection["type"] == "http" else None
        await (refusal or self._app)(connection, receive, send)

    async def _refusal(self, connection: Connection) -> Response | None:
        path, headers = connection["path"], Headers(scope=connection)
        if path not in PUBLIC_PATHS and not path.startswith(f"{STATIC_PATH}/"):
            scheme, _, secret = headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer":
                return _unauthorized("send a key, as Authorization: Bearer KEY")
            secret = secret.strip()
            try:
                scope = self._keys.remembered(secret) or await run_sync(
                    self._keys.looked_up, secret
                )
            except UnavailableError as error:
                return to_problem(error)
            if scope is None:
                return _unauthorized("the key is unknown or revoked")
            connection["auth"] = scope
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return to_problem(HTTPException(413))
        return None


def _unauthorized(detail: str) -> Response:
    return problem(401, detail, headers={"WWW-Authenticate": "Bearer"})


async def _require_admin(request: Request) -> None:
    if request.auth is not Scope.ADMIN:
        raise HTTPException(403, "this needs a key with the admin scope")


ADMIN_ONLY = [Depends(_require_admin)]
