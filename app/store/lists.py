"""Queries behind the lists of users, items, tags and cohorts."""

from collections.abc import Collection
from typing import Any, NamedTuple

from sqlalchemy import Column, Connection, Select, bindparam, func, select

from app.events.fields import split_tags
from app.model.log import Catalog
from app.store.engine.search import contains
from app.store.engine.sql import Keyed, Packed, unpacked
from app.store.tables import (
    cohort_users,
    events,
    items,
    suspect_items,
    tag_items,
    users,
)
from app.store.users.accounts import USER_COLUMNS, User

_USERS_SAMPLED, _EVENTS_SAMPLED = 200, 200


class Window(NamedTuple):
    search: str | None
    offset: int
    limit: int


def _page(
    connection: Connection, query: Select[*tuple[Any, ...]], order: Column[Any], window: Window
) -> tuple[list[Any], int]:
    """The rows, and how many there are on all pages."""
    total = connection.execute(select(func.count()).select_from(query.subquery())).scalar_one()
    rows = connection.execute(query.order_by(order).offset(window.offset).limit(window.limit))
    return list(rows), total


def users_page(
    connection: Connection, window: Window, cohort: str | None
) -> tuple[list[User], int]:
    query = select(*USER_COLUMNS).where(contains(connection, window.search, users.c.name))
    if cohort is not None:
        query = query.join(cohort_users, cohort_users.c.user_name == users.c.name)
        query = query.where(cohort_users.c.cohort == cohort)
    rows, total = _page(connection, query, users.c.name, window)
    return list(map(User._make, rows)), total


def _counts_page(
    connection: Connection, name: Column[str], window: Window
) -> tuple[list[tuple[str, int]], int]:
    query = select(name, func.count()).where(contains(connection, window.search, name))
    return _page(connection, query.group_by(name), name, window)


def tags_page(connection: Connection, window: Window) -> tuple[list[tuple[str, int]], int]:
    return _counts_page(connection, tag_items.c.tag, window)


def cohorts_page(connection: Connection, window: Window) -> tuple[list[tuple[str, int]], int]:
    return _counts_page(connection, cohort_users.c.cohort, window)


class ItemFilter(NamedTuple):
    search: str | None
    tags: Collection[str]
    retired: bool | None
    suspect: bool | None


def matching_items(connection: Connection, wanted: ItemFilter) -> Catalog:
    """With their first tags, in no order."""
    c = items.c
    query = select(c.first_tags, func.count(), Packed(c.id)).where(
        contains(connection, wanted.search, c.name, c.tags, c.label)
    )
    if wanted.tags:
        tagged = select(tag_items.c.item_id).where(tag_items.c.tag.in_(wanted.tags))
        query = query.where(c.id.in_(tagged))
    if wanted.retired is not None:
        query = query.where(c.retired == wanted.retired)
    if wanted.suspect is not None:
        is_suspect = c.id.in_(select(suspect_items.c.item_id))
        query = query.where(is_suspect if wanted.suspect else ~is_suspect)
    groups, tags = connection.execute(query.group_by(c.first_tags)).all(), []
    for first_tags, count, _ in groups:
        tags += [split_tags(first_tags)] * count
    return Catalog(unpacked([ids for _, _, ids in groups]), tags)


_tested = Keyed(
    lambda keys: (
        select(events.c.user_name)
        .join(keys, (keys.c.user == events.c.user_name) & (events.c.arrival > keys.c.arrival))
        .where(events.c.quiz_type == bindparam("quiz_type", ""), events.c.result.is_not(None))
        .distinct()
    ),
    user=events.c.user_name,
    arrival=events.c.arrival,
)


def was_lately_tested(connection: Connection, quiz_type: str, user: str | None) -> bool:
    """By the latest events of this user and of a sample of others."""
    sizes = select(users.c.name, users.c.event_count).where(users.c.event_count > 0)
    sample = [
        *connection.execute(sizes.where(users.c.name == (user or ""))),
        *connection.execute(sizes.order_by(users.c.name).limit(_USERS_SAMPLED)),
    ]
    keys = [(name, count - _EVENTS_SAMPLED) for name, count in sample]
    return bool(_tested(connection, keys, quiz_type=quiz_type))
