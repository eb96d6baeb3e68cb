"""Running a request's work on a thread, so that one user's costly requests slow only that user."""

import asyncio
from collections import Counter
from collections.abc import Callable
from contextlib import AsyncExitStack
from contextvars import ContextVar
from typing import NamedTuple, TypeVar
from weakref import WeakValueDictionary

from anyio import CapacityLimiter, to_thread
from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

_Result = TypeVar("_Result")

# For reads and for writes. Together they leave connections for the lanes.
_THREADS = 4
MOST_WAIT_SECONDS = 15.0


def too_many_at_once() -> HTTPException:
    return HTTPException(429, "too many requests in progress for one user", {"Retry-After": "1"})


class Threads:
    """A user's requests run one at a time, reads apart from writes. Only the event loop uses it."""

    def __init__(self, longest_queue: int) -> None:
        self._limiters = {is_read: CapacityLimiter(_THREADS) for is_read in (False, True)}
        self._locks = WeakValueDictionary[tuple[str | None, bool], asyncio.Lock]()
        self._longest_queue, self._queued = longest_queue, Counter[tuple[str | None, bool]]()

    async def run(self, turn: "Turn", work: Callable[[], _Result]) -> _Result:
        key = turn.user, turn.is_read
        if turn.user is not None and self._queued[key] >= self._longest_queue:
            raise too_many_at_once()
        lock = asyncio.Lock() if turn.user is None else self._locks.setdefault(key, asyncio.Lock())
        self._queued[key] += 1
        try:
            async with AsyncExitStack() as held:
                try:
                    async with asyncio.timeout(MOST_WAIT_SECONDS):
                        await held.enter_async_context(lock)
                        await held.enter_async_context(self._limiters[turn.is_read])
                except TimeoutError:
                    raise HTTPException(
                        503, "the server is overloaded", {"Retry-After": "1"}
                    ) from None
                # A write is seen through even if its caller leaves, as a closing page does.
                if turn.is_read and await turn.request.is_disconnected():
                    raise ClientDisconnect
                return await to_thread.run_sync(work)
        finally:
            self._queued[key] -= 1
            if not self._queued[key]:
                del self._queued[key]


class Turn(NamedTuple):
    request: Request
    user: str | None  # None if it is not about just one
    is_read: bool


current_turn: ContextVar[Turn] = ContextVar("current_turn")


async def in_turn(work: Callable[[], _Result], *, is_read: bool = False) -> _Result:
    """Run it for the request that is being handled. `is_read` is for a POST that only asks."""
    turn = current_turn.get()
    threads: Threads = turn.request["threads"]
    return await threads.run(turn._replace(is_read=is_read or turn.is_read), work)
