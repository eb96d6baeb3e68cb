"""Taking users a few at a time, so that memory stays bounded and no transaction is long."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

_Member = TypeVar("_Member")

_GROUP_EVENTS = 20_000
GROUP_USERS = 500


def grouped(
    members: Iterable[_Member], events_of: Callable[[_Member], int]
) -> Iterator[list[_Member]]:
    """In order. A group has few enough users and events, unless it is one user alone."""
    group, events = list[_Member](), 0
    for member in members:
        size = events_of(member)
        if group and (events + size > _GROUP_EVENTS or len(group) == GROUP_USERS):
            yield group
            group, events = [], 0
        group.append(member)
        events += size
    if group:
        yield group
