"""Taking users a few at a time, so that memory stays bounded and no transaction is long."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

_Member = TypeVar("_Member")

_GROUP_EVENTS = 20_000
GROUP_USERS = 500


def grouped(sizes: Iterable[tuple[_Member, int]]) -> Iterator[dict[_Member, int]]:
    """In order, with their event counts. A group is small enough, unless it is one user alone."""
    group, events = dict[_Member, int](), 0
    for member, size in sizes:
        if group and (events + size > _GROUP_EVENTS or len(group) == GROUP_USERS):
            yield group
            group, events = {}, 0
        group[member] = size
        events += size
    if group:
        yield group
