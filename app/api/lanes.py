"""Requests that arrive together share one query or transaction, and so one flush to disk."""

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Generic, TypeVar, cast

from app.api.routing import Json
from app.api.threads import in_turn
from app.errors import UnavailableError
from app.service.core import Service
from app.service.state.requests import Handler, Request, answer_requests
from app.service.tokens import Token, tokens_in_use

Task = TypeVar("Task")
Result = TypeVar("Result")

_LARGEST_GROUP = 256
_TURNS_BETWEEN_GROUPS = 8
_MOST_FROM_ONE_USER = 4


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
            tasks, loop = [task for task, _ in group], asyncio.get_running_loop()
            outcomes: Sequence[Any]
            try:
                outcomes = await loop.run_in_executor(self._thread, self._work, tasks)
            except Exception as error:
                outcomes = [error] * len(group)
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


class Lane(Generic[Task, Result]):
    """All users' quick requests, in groups. What it passes over takes its user's turn instead.

    `work(service, tasks, quick)` gives None for each task that would hold the others up.
    """

    def __init__(
        self,
        service: Service,
        work: Callable[[Service, Sequence[Task], bool], Sequence[Result | None]],
    ) -> None:
        self._service, self._work, self._together = service, work, Batcher(self._quickly)
        self._waiting = Counter[str]()

    def _quickly(self, sent: Sequence[tuple[Task, Sequence[Token]]]) -> Sequence[Result | None]:
        tokens_in_use.set([token for _, tokens in sent for token in tokens])
        try:
            return self._work(self._service, [task for task, _ in sent], True)
        except UnavailableError:
            raise
        except Exception:  # each is tried alone, so that only the one at fault fails
            return [None] * len(sent)

    async def quickly(self, user: str, task: Task) -> Result | None:
        if self._waiting[user] >= _MOST_FROM_ONE_USER:
            return None
        self._waiting[user] += 1
        try:
            return await self._together((task, tokens_in_use.get()))
        finally:
            self._waiting[user] -= 1
            if not self._waiting[user]:
                del self._waiting[user]

    def alone(self, task: Task) -> Result:
        return cast(Result, self._work(self._service, [task], False)[0])


class Questions:
    """The lane for all that is asked about one learner."""

    def __init__(self, service: Service) -> None:
        self._lane = Lane[Request, Any](service, answer_requests)

    async def __call__(
        self,
        handler: Handler,
        user: str,
        query: Any,
        shape: Callable[[Any], Json] = Json,
        quick: bool = True,
    ) -> Json:
        """A slow answer is also written out on its own thread."""

        def finished(answer: Any) -> Json:
            if isinstance(answer, Exception):
                raise answer
            return shape(answer)

        request = Request(handler, user, query, bool(tokens_in_use.get()))
        if quick and (answer := await self._lane.quickly(user, request)) is not None:
            return finished(answer)
        return await in_turn(lambda: finished(self._lane.alone(request)), is_read=True)
