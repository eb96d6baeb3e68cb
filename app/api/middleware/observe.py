"""An id, a log line and a measurement for every request."""

import logging
import re
import secrets
import time
from functools import cache
from itertools import count

from prometheus_client import Histogram
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.problems import XAPI_PATH, to_problem
from app.logging import request_id

_CLIENT_GONE = 499
_GIVEN_ID = re.compile(rb"[\w.-]{1,64}")
_METHODS = {"GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS"}
_SECONDS = Histogram(
    "recall_request_seconds",
    "Time to answer a request.",
    ["method", "route", "status"],
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5),
)
_histogram = cache(_SECONDS.labels)

logger = logging.getLogger("app.requests")


class Observer:
    def __init__(self, app: ASGIApp) -> None:
        self._app, self._prefix, self._numbers = app, secrets.token_hex(4), count(1)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, status = time.perf_counter(), _CLIENT_GONE
        given = next((value for name, value in scope["headers"] if name == b"x-request-id"), b"")
        is_usable = _GIVEN_ID.fullmatch(given)
        own_id = given.decode() if is_usable else f"{self._prefix}-{next(self._numbers)}"
        request_id.set(own_id)
        headers = [(b"x-request-id", own_id.encode())]
        if scope["path"].startswith(XAPI_PATH):  # xAPI wants it on every answer, refusals included
            headers.append((b"x-experience-api-version", b"1.0.3"))

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, message["headers"] = message["status"], [*message["headers"], *headers]
            await send(message)

        try:
            await self._app(scope, receive, send_marked)
        except ClientDisconnect:
            pass
        except Exception as error:
            logger.exception("The request failed")
            if status == _CLIENT_GONE:
                await to_problem(error)(scope, receive, send_marked)

        # The route's pattern, never its address, which holds users' names.
        route = getattr(scope.get("route"), "path_format", "other")
        method = scope["method"] if scope["method"] in _METHODS else "other"
        seconds = time.perf_counter() - began
        _histogram(method, route, status).observe(seconds)
        ms = round(1000 * seconds, 2)
        details = {"method": method, "route": route, "status": status, "ms": ms}
        logger.log(logging.INFO if status < 500 else logging.WARNING, "request", details)
        return None
