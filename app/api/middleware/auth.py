"""Checks each request's key and size, and the server's load, before its body is read."""

import asyncio
from base64 import b64decode
from weakref import WeakValueDictionary

from fastapi import HTTPException, Response
from starlette.types import ASGIApp, Message, Receive, Send
from starlette.types import Scope as Connection

from app.api.lanes import Batcher
from app.api.middleware.limits import Load, RateLimit
from app.api.problems import MAX_BODY_BYTES, XAPI_PATH, problem, to_problem
from app.api.threads import Threads, too_many_at_once
from app.errors import UnavailableError, UnknownCallerError
from app.service.admin.auth import Caller, KeyChecker
from app.service.core import Service
from app.service.tokens import Token, tokens_in_use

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
    "/docs/openapi.json",
    "/openapi.json",
    DASHBOARD_PATH,
    f"{XAPI_PATH}/about",
}


def is_public(path: str) -> bool:
    return path in _PUBLIC_PATHS or path.startswith(_PUBLIC_FOLDERS)


class Auth:
    """Closed by default: a route needs a key unless its path is listed as public."""

    def __init__(self, app: ASGIApp, service: Service, keys: KeyChecker) -> None:
        self._app, self._service, self._keys = app, service, keys
        self._rate, self._load = RateLimit(service.settings), Load(service.settings.max_requests)
        self._user_loads = WeakValueDictionary[str, Load]()
        self._threads = Threads(self._load.one_users_part().most_requests)
        self._look_up = Batcher[str, Caller | None](self._keys.looked_up)

    async def __call__(self, connection: Connection, receive: Receive, send: Send) -> None:
        connection["threads"], connection["service"] = self._threads, self._service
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
            receive = _bounded(receive) if size else receive
            if refusal or not connection["auth"].user:
                return await (refusal or self._app)(connection, receive, send)
            return await self._serve_token(connection, receive, send, size)
        finally:
            self._load.release(size)

    async def _serve_token(
        self, connection: Connection, receive: Receive, send: Send, size: int
    ) -> None:
        user, digest = connection["auth"].user, connection["auth"].token_digest
        load = self._user_loads.setdefault(user, self._load.one_users_part())
        if not load.take(size):
            return await to_problem(too_many_at_once())(connection, receive, send)
        reset = tokens_in_use.set([Token(user, digest)])
        try:
            return await self._app(connection, receive, send)
        finally:
            tokens_in_use.reset(reset)
            load.release(size)

    async def _refusal(self, connection: Connection, authorization: bytes) -> Response | None:
        secret = _secret(authorization.decode("latin-1"), connection["path"])
        if not secret:
            return to_problem(UnknownCallerError("send a key, as Authorization: Bearer KEY"))
        try:
            caller = self._keys.remembered(secret) or await self._look_up(secret)
        except UnavailableError as error:
            return to_problem(error)
        if caller is None:
            return to_problem(UnknownCallerError())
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
