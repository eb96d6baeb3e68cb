"""Checks each request's key and size, and the server's load, before its body is read."""

import asyncio
from base64 import b64decode

from fastapi import HTTPException, Response
from starlette.types import ASGIApp, Message, Receive, Send
from starlette.types import Scope as Connection

from app.api.batching import Batcher
from app.api.middleware.limits import Load, RateLimit
from app.api.problems import MAX_BODY_BYTES, XAPI_PATH, problem, to_problem
from app.errors import UnavailableError
from app.service.admin.auth import Caller, KeyChecker
from app.service.core import Service

STATIC_PATH = "/docs/static"
DASHBOARD_PATH = "/dashboard"

_BODY_SECONDS = 60
# The dashboard's files hold no data: it asks the API for that, with a key.
_PUBLIC_FOLDERS = (f"{STATIC_PATH}/", f"{DASHBOARD_PATH}/")
_PUBLIC_PATHS = {
    "/",
    "/healthz",
    "/readyz",
    "/docs",
    "/openapi.json",
    DASHBOARD_PATH,
    f"{XAPI_PATH}/about",
}


def is_public(path: str) -> bool:
    return path in _PUBLIC_PATHS or path.startswith(_PUBLIC_FOLDERS)


class Auth:
    """Closed by default: a route needs a key unless its path is listed as public."""

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._keys = app, KeyChecker(service)
        self._rate, self._load = RateLimit(service.settings), Load(service.settings)
        self._look_up = Batcher[str, Caller | None](self._keys.looked_up)

    async def __call__(self, connection: Connection, receive: Receive, send: Send) -> None:
        if connection["type"] != "http" or is_public(connection["path"]):
            connection["auth"] = None
            return await self._app(connection, receive, send)
        headers = dict(connection["headers"])
        unsized = MAX_BODY_BYTES if b"transfer-encoding" in headers else 0
        size = int(headers.get(b"content-length", unsized))
        if size > MAX_BODY_BYTES:
            return await to_problem(HTTPException(413))(connection, receive, send)
        if not self._load.take(size):
            busy = problem(503, "the server is overloaded", headers={"Retry-After": "1"})
            return await busy(connection, receive, send)
        try:
            refusal = await self._refusal(connection, headers.get(b"authorization", b""))
            await (refusal or self._app)(connection, _bounded(receive) if size else receive, send)
        finally:
            self._load.release(size)
        return None

    async def _refusal(self, connection: Connection, authorization: bytes) -> Response | None:
        secret = _secret(authorization.decode("latin-1"), connection["path"])
        if not secret:
            return _unauthorized("send a key, as Authorization: Bearer KEY")
        try:
            caller = self._keys.remembered(secret) or await self._look_up(secret)
        except UnavailableError as error:
            return to_problem(error)
        if caller is None:
            return _unauthorized("the key or token is unknown, revoked or expired")
        if not self._rate.allows(caller):
            limit = f"over {self._rate.per_second(caller):,} requests a second"
            return problem(429, limit, headers={"Retry-After": "1"})
        connection["auth"] = caller
        return None


def _bounded(receive: Receive) -> Receive:
    """Refuse a body that outgrows the limit as it comes, or that holds its place by trickling."""
    deadline, received = asyncio.get_running_loop().time() + _BODY_SECONDS, 0

    async def receive_bounded() -> Message:
        nonlocal received
        try:
            async with asyncio.timeout_at(deadline):
                message = await receive()
        except TimeoutError:
            raise HTTPException(408, f"body: must arrive within {_BODY_SECONDS} seconds") from None
        received += len(message.get("body", b""))
        if received > MAX_BODY_BYTES:
            raise HTTPException(413)
        return message

    return receive_bounded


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
