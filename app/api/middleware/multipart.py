"""xAPI statements sent as `multipart/mixed`. The first part holds them, and the rest are files."""

import re
from email.message import Message as Headers

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.problems import XAPI_PATH, to_problem


class FirstPart:
    """Hands the routes the first part as if it were the whole body."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("path") != f"{XAPI_PATH}/statements":
            return await self._app(scope, receive, send)
        request, headers = Request(scope, receive), Headers()
        headers["content-type"] = request.headers.get("content-type", "")
        if headers.get_content_type() != "multipart/mixed":
            return await self._app(scope, receive, send)
        try:
            part = _first_part(await request.body(), headers.get_boundary())
        except HTTPException as error:
            return await to_problem(error)(scope, receive, send)
        except ClientDisconnect:
            return None
        waiting: list[Message] = [{"type": "http.request", "body": part}]

        async def receive_part() -> Message:
            return waiting.pop() if waiting else await receive()

        others = [(name, value) for name, value in scope["headers"] if name != b"content-type"]
        scope["headers"] = [*others, (b"content-type", b"application/json")]
        return await self._app(scope, receive_part, send)


def _first_part(body: bytes, boundary: str | None) -> bytes:
    """Only this much is parsed, so that many attachments cost no time."""
    if boundary and boundary.isascii():
        parts = (b"\n" + body).split(b"\n--" + boundary.encode(), 2)
        if len(parts) == 3 and (blank_line := re.search(rb"\n\r?\n", parts[1])):
            return parts[1][blank_line.end() :]
    raise HTTPException(400, "body: must have a first part between two of its boundaries")
