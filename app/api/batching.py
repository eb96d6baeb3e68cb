"""Requests that arrive together share one query or transaction, and so one flush to disk."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Generic, TypeVar

from app.api.turns import current_turn
from app.errors import BusyError, StaleStateError, UnavailableError
from app.service.core import Service
from app.service.ingest.upgrade import rebuilding_stale
from app.service.tokens import Token, tokens_in_use

Task = TypeVar("Task")
Result = TypeVar("Result")

_LARGEST_GROUP = 256
_TURNS_BETWEEN_GROUPS = 8


class Batcher(Generic[Task, Result]):
    """Runs `work` on whatever is waiting, in a thread of its own. A lone request never waits."""

    def __init__(self, work: Callable[[Sequence[Task]], Sequence[Result]]) -> None:
        self._work, self._thread = work, ThreadPoolExecutor(1)
        self._waiting: list[tuple[Task, asyncio.Future[Result]]] = []
        self._draining: asyncio.Task[None] | None = None

    async def __call__(self, task: Task) -> Result:
        future: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting.append((task, future))
        self._draining = self._draining or asyncio.create_task(self._drain())
        return await future

    async def _drain(self) -> None:
        while group := self._waiting[:_LARGEST_GROUP]:
            del self._waiting[:_LARGEST_GROUP]
            attempt = partial(self._attempt, [task for task, _ in group])
            outcomes = await asyncio.get_running_loop().run_in_executor(self._thread, attempt)
            for (_, future), outcome in zip(group, outcomes, strict=True):
                if future.cancelled():
                    continue
                if isinstance(outcome, Exception):
                    future.set_exception(outcome)
                else:
                    future.set_result(outcome)
            # Send these answers first. Their clients' next requests may then join the next group.
            for _ in range(min(len(group), _TURNS_BETWEEN_GROUPS)):
                await asyncio.sleep(0)
        self._draining = None

    def _attempt(self, tasks: Sequence[Task]) -> Sequence[Result | Exception]:
        """A group that fails is halved until the failure is alone, so that it harms no other.

        Work is thus run again, so it must do nothing that can fail once it has committed.
        """
        try:
            return self._work(tasks)
        except Exception as error:
            if len(tasks) == 1 or isinstance(error, UnavailableError):
                return [error] * len(tasks)
        half = len(tasks) // 2
        return [*self._attempt(tasks[:half]), *self._attempt(tasks[half:])]


class TwoLanes(Generic[Task, Result]):
    """All users share a quick lane. What it passes over, or a costly user sends, takes its turn.

    `work(service, tasks, quick)` gives None for each task that would hold the others up.
    """

    def __init__(
        self,
        service: Service,
        work: Callable[[Service, Sequence[Task], bool], Sequence[Result | None]],
    ) -> None:
        self._service, self._work, self._quick = service, work, Batcher(self._quickly)

    def _quickly(
        self, sent: Sequence[tuple[str, Task, Sequence[Token]]]
    ) -> Sequence[tuple[Result | None, float, int]]:
        """Each with its part of the processor time, and how many its user sent."""
        began = time.thread_time()
        tokens_in_use.set([token for _, _, tokens in sent for token in tokens])
        try:
            results = self._work(self._service, [task for _, task, _ in sent], True)
        except (BusyError, StaleStateError):
            results = [None] * len(sent)
        seconds = (time.thread_time() - began) / len(sent)
        counts = Counter(users := [user for user, _, _ in sent])
        return [(each, seconds, counts[user]) for each, user in zip(results, users, strict=True)]

    async def __call__(self, user: str, task: Task) -> Result:
        turn, result = current_turn.get(), None
        if not turn.is_long:
            result, seconds, at_once = await self._quick((user, task, tokens_in_use.get()))
            turn.note_work(seconds, at_once)
        while result is None:
            [result] = await turn.run(
                partial(rebuilding_stale(self._work), self._service, [task], False)
            )
        if isinstance(result, Exception):
            raise result
        return result
