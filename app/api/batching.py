"""Requests that arrive together share one query or transaction, and so one flush to disk."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

from anyio import to_thread

from app.errors import BusyError, StaleStateError, UnavailableError
from app.service.core import Service
from app.service.ingest.upgrade import rebuilding_stale

Task = TypeVar("Task")
Result = TypeVar("Result")

_LARGEST_GROUP = 256
_TURNS_BETWEEN_GROUPS = 8


class Batcher(Generic[Task, Result]):
    """Runs `work` in a thread on whatever is waiting. A lone request waits for nobody.

    Quick work has a thread to itself; slow work waits its turn in the pool that handlers share.
    """

    def __init__(
        self, work: Callable[[Sequence[Task]], Sequence[Result]], *, slow: bool = False
    ) -> None:
        self._work = work
        self._thread = None if slow else ThreadPoolExecutor(1)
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
            if self._thread:
                outcomes = await asyncio.get_running_loop().run_in_executor(self._thread, attempt)
            else:
                outcomes = await to_thread.run_sync(attempt)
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
    """All users share a quick lane. What it passes over waits in a lane of that user's own.

    `work(service, tasks, quick)` gives None for each task that would hold the others up.
    """

    def __init__(
        self,
        service: Service,
        work: Callable[[Service, Sequence[Task], bool], Sequence[Result | None]],
    ) -> None:
        def quickly(tasks: Sequence[Task]) -> Sequence[Result | None]:
            try:
                return work(service, tasks, True)
            except (BusyError, StaleStateError):
                return [None] * len(tasks)

        self._patiently = lambda tasks: rebuilding_stale(work)(service, tasks, False)
        self._quick = Batcher[Task, Result | None](quickly)
        self._slow = WeakValueDictionary[str, Batcher[Task, Result | None]]()

    async def __call__(self, user: str, task: Task) -> Result:
        result = await self._quick(task)
        while result is None:
            lane = Batcher[Task, Result | None](self._patiently, slow=True)
            result = await self._slow.setdefault(user, lane)(task)
        return result
