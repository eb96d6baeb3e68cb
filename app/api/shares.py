"""What each user has of one process: who is waiting, and who has been costly of late."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from anyio import CapacityLimiter
from cachetools import LRUCache
from fastapi import HTTPException

from app.store.database import CONNECTIONS

LONG_SECONDS = 0.03
"""Of processor time: for one piece of work, or for a user's burst."""

_THREADS = CONNECTIONS - 4  # which leaves connections for the quick lanes
_FREE_SECONDS = 0.003  # cheaper work is charged to nobody
_MOST_COUNTED_AT_ONCE = 3  # so that a request of under a millisecond is always free
_FAIR_SHARE = 0.1  # of one core, past which a user is costly
_PACED_SHARE = 0.2  # what all long work together gets while quick requests are about
_LONGEST_DEBT_SECONDS = 2.0
_LINGER_SECONDS = 0.02  # a client's next request often follows its last
_USERS_REMEMBERED = 10_000


def too_many_at_once() -> HTTPException:
    return HTTPException(429, "too many requests in progress for one user", {"Retry-After": "1"})


class _Debt(NamedTuple):
    paid_at: float = 0.0
    rested_at: float = 0.0


@dataclass
class _Queue:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    length: int = 0


class Shares:
    """Only the event loop changes it."""

    def __init__(self, longest_queue: int) -> None:
        self.threads, self.long_threads = CapacityLimiter(_THREADS), CapacityLimiter(_THREADS // 2)
        self.quick_requests, self.last_quick = 0, 0.0
        self._longest_queue, self._queues = longest_queue, dict[tuple[str, bool], _Queue]()
        self._debts = LRUCache[str, _Debt](_USERS_REMEMBERED)

    @asynccontextmanager
    async def alone(self, user: str | None, reads_only: bool) -> AsyncIterator[None]:
        """After the user's earlier work and any rest that it owes. No read waits for a write."""
        if user is None:
            yield
            return
        queue = self._queues.setdefault((user, reads_only), _Queue())
        if queue.length >= self._longest_queue:
            raise too_many_at_once()
        queue.length += 1
        try:
            async with queue.lock:
                if self.is_costly(user):
                    await asyncio.sleep(self._debts[user].rested_at - time.monotonic())
                yield
        finally:
            queue.length -= 1
            if not queue.length:
                del self._queues[user, reads_only]

    def charge(
        self, user: str | None, seconds: float, unrested_seconds: float, at_once: int
    ) -> None:
        """For one request, of `at_once` that the user had served together."""
        if user is not None and seconds * min(at_once, _MOST_COUNTED_AT_ONCE) > _FREE_SECONDS:
            now = time.monotonic()
            paid_at = max(self._debts.get(user, _Debt()).paid_at, now) + seconds / _FAIR_SHARE
            rested_at = now + self.rest_after(unrested_seconds)
            self._debts[user] = _Debt(min(paid_at, now + _LONGEST_DEBT_SECONDS), rested_at)

    def is_costly(self, user: str | None) -> bool:
        if user is None or user not in self._debts:
            return False
        return self._debts[user].paid_at > time.monotonic() + LONG_SECONDS / _FAIR_SHARE

    def rest_after(self, seconds: float) -> float:
        """How long to wait after so much long work: not at all, if nobody would gain."""
        quiet_seconds = max(seconds, _LINGER_SECONDS)
        if not self.quick_requests and time.monotonic() - self.last_quick > quiet_seconds:
            return 0
        sharing = max(self.long_threads.borrowed_tokens, 1)
        return min(seconds * (sharing / _PACED_SHARE - 1), _LONGEST_DEBT_SECONDS)
