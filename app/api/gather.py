"""Requests that arrive together share one query or transaction, and so one flush to disk."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from app.errors import UnavailableError

Task = TypeVar("Task")
Result = TypeVar("Result")

_LARGEST_GROUP = 256


class Gatherer(Generic[Task, Result]):
    """Runs `work` in a thread on whatever is waiting. A lone request waits for nobody."""

    def __init__(self, work: Callable[[Sequence[Task]], Sequence[Result]], lanes: int) -> None:
        self._work, self._free_lanes = work, lanes
        self._waiting: list[tuple[Task, asyncio.Future[Result]]] = []
        self._running: set[asyncio.Task[None]] = set()  # the loop holds tasks only weakly

    async def __call__(self, task: Task) -> Result:
        future = asyncio.get_running_loop().create_future()
        self._waiting.append((task, future))
        if self._free_lanes:
            self._free_lanes -= 1
            self._running.add(lane := asyncio.create_task(self._drain()))
            lane.add_done_callback(self._running.discard)
        result: Result = await future
        return result

    async def _drain(self) -> None:
        while group := self._waiting[:_LARGEST_GROUP]:
            del self._waiting[:_LARGEST_GROUP]
            outcomes = await asyncio.to_thread(self._attempt, [task for task, _ in group])
            for (_, future), outcome in zip(group, outcomes, strict=True):
                if future.cancelled():
                    continue
                if isinstance(outcome, Exception):
                    future.set_exception(outcome)
                else:
                    future.set_result(outcome)
        self._free_lanes += 1

    def _attempt(self, tasks: Sequence[Task]) -> Sequence[Result | Exception]:
        """A group that fails is halved until the failure is alone, so that it harms no other."""
        try:
            return self._work(tasks)
        except Exception as error:
            if len(tasks) == 1 or isinstance(error, UnavailableError):
                return [error] * len(tasks)
        half = len(tasks) // 2
        return [*self._attempt(tasks[:half]), *self._attempt(tasks[half:])]
