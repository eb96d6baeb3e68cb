"""Checks the key and the size of each request before its body is read."""

from base64 import b64decode

from anyio.to_thread import run_sync
from fastapi import HTTPException, Response
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Message, Receive, Send
from starlette.types import Scope as Connection

from app.api.problems import MAX_BODY_BYTES, XAPI_PATH, problem, to_problem
from app.errors import UnavailableError
from app.service.keys import KeyChecker

STATIC_PATH = "/docs/static"
DASHBOARD_PATH = "/dashboard"

# The dashboard's files hold no data: it asks the API for that, with a key.
_PUBLIC_FOLDERS = (f"{STATIC_PATH}/", f"{DASHBOARD_PATH}/")
_PUBLIC_PATHS = {"/", "/healthz", "/readyz", "/docs", "/openapi.json", DASHBOARD_PATH}


def is_public(path: str) -> bool:
    return path in _PUBLIC_PATHS or path.startswith(_PUBLIC_FOLDERS)


class Gate:
    """Closed by default: a route needs a key unless its path is listed as public."""

    def __init__(self, app: ASGIApp, keys: KeyChecker) -> None:
        # The limiter catches bodies that do not declare their length.
        self._app = RequestBodyLimitMiddleware(app, MAX_BODY_BYTES)
        self._keys = keys

    async def __call__(self, connection: Connection, receive: Receive, send: Send) -> None:
        if connection.get("path", "").startswith(XAPI_PATH):
            send = _speaking_xapi(send)
        refusal = await self._refusal(connection) if connection["type"] == "http" else None
        await (refusal or self._app)(connection, receive, send)

    async def _refusal(self, connection: Connection) -> Response | None:
        path, headers, caller = connection["path"], Headers(scope=connection), None
        if not is_public(path):
            secret = _secret(headers.get("authorization", ""), path)
            if not secret:
                return _unauthorized("send a key, as Authorization: Bearer KEY")
            try:
                caller = self._keys.remembered(secret) or await run_sync(
                    self._keys.looked_up, secret
                )
            except UnavailableError as error:
                return to_problem(error)
            if caller is None:
                return _unauthorized("the key or token is unknown, revoked or expired")
        connection["auth"] = caller
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return to_problem(HTTPException(413))
        return None


def _secret(authorization: str, path: str) -> str | None:
    scheme, _, credentials = authorization.partition(" ")
    if scheme.lower() == "bearer":
        return credentials.strip()
    # Record stores forward with a name and a password, so there the password is the key.
    if scheme.lower() == "basic" and path.startswith(XAPI_PATH):
        try:
            return b64decode(credentials).decode().partition(":")[2]
        except ValueError:
            return None
    return None


def _unauthorized(detail: str) -> Response:
    return problem(401, detail, headers={"WWW-Authenticate": "Bearer"})


def _speaking_xapi(send: Send) -> Send:
    """xAPI wants its version on every answer, refusals included."""

    async def send_with_version(message: Message) -> None:
        if message["type"] == "http.response.start":
            MutableHeaders(scope=message)["X-Experience-API-Version"] = "1.0.3"
        await send(message)

    return send_with_version
