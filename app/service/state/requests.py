"""Answering questions about several learners at once, who are then loaded together."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeVar

from app.errors import RecallError
from app.schedule.memories.memory_table import MemoryTable
from app.service.core import Service
from app.service.state.context import Context
from app.service.state.learner import table_of
from app.service.state.loader import QUICK_SIZE
from app.service.state.syllabuses import NotQuickError

_Query = TypeVar("_Query")

Asked = Sequence[tuple[Context, _Query]]
Handler = Callable[[Asked[Any]], Sequence[Any]]
"""It gives each query its answer or its refusal, or None if that is not quick."""


class Request(NamedTuple):
    handler: Handler
    user: str
    query: Any
    by_token: bool


def answer_requests(service: Service, requests: Sequence[Request], quick: bool) -> list[Any]:
    learners = service.learners.load({request.user for request in requests}, quick=quick)
    by_handler = defaultdict[Handler, dict[int, tuple[Context, Any]]](dict)
    answers = [None] * len(requests)
    for n, (handler, user, query, by_token) in enumerate(requests):
        if learner := learners.get(user):
            context = Context(service, learner, learner.present_us(), quick, by_token)
            by_handler[handler][n] = context, query
    for handler, asked in by_handler.items():
        for n, answer in zip(asked, handler([*asked.values()]), strict=True):
            answers[n] = answer
    return answers


@cache
def one_by_one(answer: Callable[[Context, Any], Any], *, at_time: bool = True) -> Handler:
    """For questions about all of a learner's memories: with `at_time`, as they were at `at`."""

    def answered(context: Context, query: Any) -> Any:
        try:
            context.require_time(len(context.learner.table) > QUICK_SIZE)
            is_timed = at_time and query.at is not None
            return answer(context.at(query.at) if is_timed else context, query)
        except NotQuickError:
            return None
        except RecallError as refusal:
            return refusal

    return lambda asked: [answered(*each) for each in asked]


def memories_named(asked: Asked[Sequence[str]]) -> MemoryTable:
    """Each entry is a learner of the table, with a row for each of its items' names in turn."""
    items = asked[0][0].service.shared.catalog.named(name for _, own in asked for name in own)
    return table_of([(context.learner, [items[name] for name in own]) for context, own in asked])
