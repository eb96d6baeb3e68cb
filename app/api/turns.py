"""Running a request's work on a thread, within its user's share.

Python runs one thread at a time, so a long computation slows every request beside it. Work that
needs a thread therefore runs one piece at a time for each user. Once it has run long, or its user
has been costly of late, it rests whenever quick requests are about.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import Self, TypeVar

from anyio import WouldBlock, from_thread, to_thread
from starlette.requests import ClientDisconnect
from starlette.types import Receive

from app.api.shares import LONG_SECONDS, Shares
from app.errors import InvalidInputError
from app.pacing import on_pause

_Result = TypeVar("_Result")

MOST_READ_SECONDS = 20.0
"""Of processor time, for one read. Routes refuse sooner where they can tell."""

_SLICE_SECONDS = 0.0005


class _NoRoomError(Exception):
    """A read has turned out long, and must start again when a thread for long work is free."""


class Turn:
    """One request, while its handler runs. `user` is None if it is not about just one."""

    def __init__(
        self, shares: Shares, user: str | None, receive: Receive, reads_only: bool
    ) -> None:
        self.shares, self.user, self.reads_only, self._receive = shares, user, reads_only, receive
        self.is_long = shares.is_costly(user)
        self._is_counted = self._is_gone = False
        self._began_cpu = self._resumed = self._spent = self._unrested = 0.0
        self._answering_since: float | None = None
        self._at_once = 1

    def __enter__(self) -> Self:
        self._reset = current_turn.set(self)
        self._count_as_quick(not self.is_long)
        return self

    def __exit__(self, *_: object) -> None:
        if self._answering_since is not None:  # a long answer costs as much to write out
            writing = time.thread_time() - self._answering_since
            spent, unrested = self._spent + writing, self._unrested + writing
            self.shares.charge(self.user, spent, unrested, self._at_once)
        if self._is_counted:
            self.shares.last_quick = time.monotonic()
        self._count_as_quick(False)
        current_turn.reset(self._reset)

    def _count_as_quick(self, is_quick: bool) -> None:
        self.shares.quick_requests += is_quick - self._is_counted
        self._is_counted = is_quick

    def note_work(self, seconds: float, at_once: int = 1) -> None:
        """On the event loop, once it is over. It served `at_once` of this user's requests."""
        self._spent, self._at_once = self._spent + seconds, at_once
        self._answering_since = time.thread_time()

    async def run(self, work: Callable[[], _Result]) -> _Result:
        # A write is seen through even if its caller leaves, as a closing page's last answer does.
        self._answering_since = None
        watcher = asyncio.create_task(self._watch_caller()) if self.reads_only else None
        try:
            self._count_as_quick(False)
            async with self.shares.alone(self.user, self.reads_only):
                try:
                    return await self._on_a_thread(work)
                finally:
                    # A write cannot pause with its locks held, so its user's next piece waits.
                    self._unrested = min(time.monotonic() - self._resumed, self._spent)
                    self.note_work(0)
        finally:
            if watcher:
                watcher.cancel()

    async def _watch_caller(self) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass
        self._is_gone = True

    async def _on_a_thread(self, work: Callable[[], _Result]) -> _Result:
        shares = self.shares
        self.is_long = shares.is_costly(self.user)
        self._count_as_quick(not self.is_long)
        try:
            if not self.is_long:
                with suppress(_NoRoomError):
                    return await to_thread.run_sync(self._paced, work, limiter=shares.threads)
                self._count_as_quick(False)
                self.is_long = True
            await shares.long_threads.acquire_on_behalf_of(self)
            return await to_thread.run_sync(self._paced, work, limiter=shares.threads)
        finally:
            if self in shares.long_threads.statistics().borrowers:
                shares.long_threads.release_on_behalf_of(self)

    def _paced(self, work: Callable[[], _Result]) -> _Result:
        self._began_cpu, self._resumed = time.thread_time(), time.monotonic()
        on_pause.set(self._pause if self.reads_only else None)
        try:
            return work()
        finally:
            self._spent += time.thread_time() - self._began_cpu

    def _pause(self) -> None:
        if self._is_gone:
            raise ClientDisconnect
        if (worked := time.monotonic() - self._resumed) < _SLICE_SECONDS:
            return
        spent = time.thread_time() - self._began_cpu
        if spent > MOST_READ_SECONDS:
            raise InvalidInputError("this takes too long to work out; ask for less at a time")
        if not self.is_long and spent > LONG_SECONDS:
            from_thread.run_sync(self._become_long)
        if self.is_long and (rest := self.shares.rest_after(worked)):
            time.sleep(rest)
        self._resumed = time.monotonic()

    def _become_long(self) -> None:
        try:
            self.shares.long_threads.acquire_on_behalf_of_nowait(self)
        except WouldBlock:
            raise _NoRoomError from None
        self.is_long = True
        self._count_as_quick(False)


current_turn: ContextVar[Turn] = ContextVar("current_turn")


async def in_turn(work: Callable[[], _Result]) -> _Result:
    """Run it on a thread, in the share of the request that is being handled."""
    return await current_turn.get().run(work)
