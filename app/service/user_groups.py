"""Going through all users a few at a time, so that no transaction is long."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import TypeVar

from app.progress import Progress
from app.service.core import Service
from app.service.state.groups import GROUP_USERS, grouped
from app.service.state.learner import LoadedLearner
from app.store.users import accounts

_Result = TypeVar("_Result")


def user_sizes(service: Service) -> Iterator[tuple[str, int]]:
    """Names in order, with event counts."""
    last = ""
    while True:
        with service.database.read() as connection:
            page = accounts.sizes_after(connection, last, GROUP_USERS)
        if not page:
            return
        yield from page
        last = page[-1][0]


def groups_with_progress(
    sizes: Iterable[tuple[str, int]], total: int, stage: str, progress: Progress
) -> Iterator[list[str]]:
    """`total` is the sum of their events and of one for each user."""
    done = 0
    for group in grouped(sizes):
        done += len(group) + sum(group.values())
        progress(stage, min(done / max(total, 1), 1))
        yield list(group)
    if done:
        progress(stage, 1)


def user_groups(service: Service, stage: str, progress: Progress) -> Iterator[list[str]]:
    with service.database.read() as connection:
        total = sum(accounts.count_users(connection))
    return groups_with_progress(user_sizes(service), total, stage, progress)


def learner_groups(
    service: Service, sizes: Iterable[tuple[str, int]]
) -> Iterator[list[LoadedLearner]]:
    """These users in order, of whom only a few are in memory at once."""
    for group in grouped(sizes):
        found = service.learners.load(group, keep=False)
        yield [found[name] for name in group]


def each_learner(service: Service, sizes: Iterable[tuple[str, int]]) -> Iterator[LoadedLearner]:
    return chain.from_iterable(learner_groups(service, sizes))


def around_failures(
    service: Service,
    work: Callable[[list[str]], _Result],
    names: list[str],
    on_failure: Callable[[str, Exception], None],
) -> Iterator[_Result]:
    """A group that fails is halved until the user at fault is alone. An outage is raised."""
    try:
        result = work(names)
    except Exception as error:
        service.database.check_writable()
        if len(names) == 1:
            on_failure(names[0], error)
            return
    else:
        yield result
        return
    for half in (names[: len(names) // 2], names[len(names) // 2 :]):
        yield from around_failures(service, work, half, on_failure)
