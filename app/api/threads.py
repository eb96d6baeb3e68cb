"""Running a request's work on a thread, so that one user's costly requests slow only that user."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar
from weakref import WeakValueDictionary

from anyio import from_thread, to_thread
from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

from app.errors import InvalidInputError
from app.pacing import on_pause

_Result = TypeVar("_Result")

# For reads and for writes. Together they leave connections for the lanes.
_THREADS = 4
_LONG_READS = 2  # besides those
MOST_WAIT_SECONDS = 15.0
LONG_SECONDS, MOST_READ_SECONDS = 0.1, 20.0  # of processor time
_REST_FOR_WORK, _NAP_SECONDS = 5, 0.0005


def too_many_at_once() -> HTTPException:
    return HTTPException(429, "too many requests in progress for one user", {"Retry-After": "1"})


@dataclass(eq=False)
class _Queue:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    length: int = 0


class Threads:
    """A user's requests run one at a time, reads apart from writes."""

    def __init__(self, longest_queue: int) -> None:
        self._places = {is_read: asyncio.Semaphore(_THREADS) for is_read in (False, True)}
        self._long_places = asyncio.Semaphore(_LONG_READS)
        self._queues = WeakValueDictionary[tuple[str, bool], _Queue]()
        self._longest_queue, self._long_queues = longest_queue, set[_Queue]()
        self.requests = 0  # in progress, on a thread or not

    async def run(self, turn: "Turn", work: Callable[[], _Result]) -> _Result:
        queue = _Queue()
        if turn.user is not None:
            queue = self._queues.setdefault((turn.user, turn.is_read), queue)
        if turn.may_refuse and queue.length >= self._longest_queue:
            raise too_many_at_once()
        queue.length += 1
        try:
            async with AsyncExitStack() as held, AsyncExitStack() as place:
                async with _waiting(turn):
                    await held.enter_async_context(queue.lock)
                    await place.enter_async_context(self._places[turn.is_read])
                # A write is seen through even if its caller leaves, as a closing page does.
                if not turn.is_read:
                    return await to_thread.run_sync(work)
                if await turn.request.is_disconnected():
                    raise ClientDisconnect

                async def make_room() -> None:
                    await place.aclose()
                    self._long_queues.add(queue)
                    held.callback(self._long_queues.remove, queue)
                    async with _waiting(turn):
                        await place.enter_async_context(self._long_places)

                return await to_thread.run_sync(_bounded, work, make_room, self._others_wait)
        finally:
            queue.length -= 1

    def _others_wait(self) -> bool:
        return self.requests > sum(queue.length for queue in self._long_queues.copy())


@asynccontextmanager
async def _waiting(turn: "Turn") -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(MOST_WAIT_SECONDS if turn.may_refuse else None):
            yield
    except TimeoutError:
        raise HTTPException(503, "the server is overloaded", {"Retry-After": "1"}) from None


def _bounded(
    work: Callable[[], _Result],
    make_room: Callable[[], Coroutine[Any, Any, None]],
    others_wait: Callable[[], bool],
) -> _Result:
    """A read that proves long leaves its place to short ones, and is stopped in the end.

    It also rests while they run, since Python runs one thread at a time.
    """
    began, spent = time.thread_time(), 0.0

    def pause() -> None:
        nonlocal spent
        before, spent = spent, time.thread_time() - began
        if spent > MOST_READ_SECONDS:
            raise InvalidInputError("this takes too long to work out; ask for less at a time")
        if before <= LONG_SECONDS < spent:
            from_thread.run(make_room)
        until = time.monotonic() + _REST_FOR_WORK * (spent - before)
        while spent > LONG_SECONDS and others_wait() and time.monotonic() < until:
            time.sleep(_NAP_SECONDS)

    on_pause.set(pause)
    return work()


class Turn(NamedTuple):
    request: Request
    user: str | None  # None if it is not about just one
    is_read: bool
    may_refuse: bool = True


current_turn: ContextVar[Turn] = ContextVar("current_turn")


async def in_turn(work: Callable[[], _Result], *, is_read: bool = False) -> _Result:
    """Run it for the request that is being handled. `is_read` is for a POST that only asks."""
    turn = current_turn.get()
    threads: Threads = turn.request["threads"]
    return await threads.run(turn._replace(is_read=is_read or turn.is_read), work)


def note_stored() -> None:
    """The rest of this request waits its turn: a refusal would say that nothing was stored."""
    current_turn.set(current_turn.get()._replace(may_refuse=False))
