"""The two clients. They share every method, and differ only in how they send and wait."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Iterator
from typing import Any, Generic, Self, TypeVar

import httpx

from recall_client.attempts import async_attempt, attempt
from recall_client.calls import Call, Page
from recall_client.outbox import Flushed, Outbox, flush
from recall_client.routes import Routes
from recall_client.steps import Outcome, Request, Steps

T = TypeVar("T")
_Http = TypeVar("_Http", httpx.Client, httpx.AsyncClient)


class _Client(Routes, Generic[_Http]):
    _http_class: type[_Http]

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        retries: int = 4,
        timeout: float | None = 30.0,
        **httpx_options: Any,
    ) -> None:
        """`url` and `key`, which may be a user's token, default to RECALL_URL and RECALL_KEY."""
        url = url or os.environ.get("RECALL_URL") or "http://127.0.0.1:8000"
        if not url.lower().startswith(("http://", "https://")):
            raise ValueError("url: must start with http:// or https://")
        self.retries, self._timeout = retries, timeout
        self._http: _Http = self._http_class(base_url=url, timeout=timeout, **httpx_options)
        # An empty key is not a missing one: the environment's may be far stronger than was meant.
        self.use_key(os.environ.get("RECALL_KEY", "") if key is None else key)

    def use_key(self, key: str) -> None:
        """Change the key, as when a token has expired."""
        key = key.strip()
        if not (key.isascii() and key.isprintable()):  # httpx's own error would quote it
            raise ValueError("key: must be printable ASCII")
        self._http.headers["Authorization"] = f"Bearer {key}".strip()

    @Call
    def flush(self, outbox: Outbox, user: str | int | None = None) -> Steps[Flushed]:
        """Send an outbox's events, or one user's. If this raises, those not yet sent are kept."""
        return flush(outbox, user, self.retries)


class Recall(_Client[httpx.Client]):
    """Threads may share one."""

    _http_class = httpx.Client

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def _take(self, step: Request | float) -> Outcome:
        if isinstance(step, Request):
            return attempt(self._http, step, self._timeout)
        time.sleep(step)
        return None

    def _run(self, steps: Steps[T]) -> T:
        try:
            step = next(steps)
            while True:
                step = steps.send(self._take(step))
        except StopIteration as done:
            return done.value  # type: ignore[no-any-return]

    def _follow(self, page: Page[T]) -> Iterator[T]:
        cursor = None
        while True:
            entries, cursor = self._run(page(cursor))
            yield from entries
            if cursor is None:
                return


class AsyncRecall(_Client[httpx.AsyncClient]):
    """For asyncio."""

    _http_class = httpx.AsyncClient

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        await self._http.aclose()

    async def _take(self, step: Request | float) -> Outcome:
        if isinstance(step, Request):
            return await async_attempt(self._http, step, self._timeout)
        await asyncio.sleep(step)
        return None

    async def _run(self, steps: Steps[T]) -> T:
        try:
            step = next(steps)
            while True:
                step = steps.send(await self._take(step))
        except StopIteration as done:
            return done.value  # type: ignore[no-any-return]

    async def _follow(self, page: Page[T]) -> AsyncIterator[T]:
        cursor = None
        while True:
            entries, cursor = await self._run(page(cursor))
            for entry in entries:
                yield entry
            if cursor is None:
                return
