"""Queries behind the lists of users, items, tags and cohorts."""

from collections.abc import Collection
from functools import partial
from typing import Any, NamedTuple

from sqlalchemy import Column, Connection, Select, bindparam, func, select

from app.events.fields import split_tags
from app.model.log import Catalog
from app.store.catalog.items import tagged_ids
from app.store.engine.search import contains
from app.store.engine.sql import Keyed, Packed, unpacked
from app.store.tables import cohort_users, events, items, suspect_items, tag_items, users
from app.store.users.accounts import USER_COLUMNS, User
from app.store.users.assignments import assignments_of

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
    query = select(*USER_COLUMNS).where(contains(window.search, users.c.name))
    if cohort is not None:
        query = query.join(cohort_users, cohort_users.c.user_name == users.c.name)
        query = query.where(cohort_users.c.cohort == cohort)
    rows, total = _page(connection, query, users.c.name, window)
    return list(map(User._make, rows)), total


def _counts_page(
    name: Column[str], connection: Connection, window: Window, among: Collection[str] | None
) -> tuple[list[tuple[str, int]], int]:
    query = select(name, func.count()).where(contains(window.search, name))
    query = query if among is None else query.where(name.in_(among))
    return _page(connection, query.group_by(name), name, window)


tags_page = partial(_counts_page, tag_items.c.tag)
cohorts_page = partial(_counts_page, cohort_users.c.cohort)


def tags_of(connection: Connection, cohorts: Collection[str]) -> set[str]:
    """Of all items that their members have met, are enrolled in or are assigned."""
    is_theirs, tagged = cohort_users.c.cohort.in_(cohorts), tag_items.c
    members = cohort_users.join(users, users.c.name == cohort_users.c.user_name)
    profiles = connection.scalars(select(users.c.profile).select_from(members).where(is_theirs))
    courses = {tag for profile in profiles for tag in profile.get("enrolled_tags", ())}
    courses.update(*(work.tags for work in assignments_of(connection, cohorts)))
    is_member = cohort_users.c.user_name == events.c.user_name
    met = select(events.c.item_id).join(cohort_users, is_member)
    for ids in (tagged_ids([*courses]), met.where(is_theirs)):
        query = select(tagged.tag).where(tagged.item_id.in_(ids)).distinct()
        courses.update(connection.scalars(query))
    return courses


class ItemFilter(NamedTuple):
    search: str | None
    tags: Collection[str]
    retired: bool | None
    suspect: bool | None


def matching_items(connection: Connection, wanted: ItemFilter) -> Catalog:
    """With their tags, in no order."""
    c = items.c
    query = select(c.tags, func.count(), Packed(c.id)).where(
        contains(wanted.search, c.name, c.tags, c.label)
    )
    if wanted.tags:
        query = query.where(c.id.in_(tagged_ids(wanted.tags)))
    if wanted.retired is not None:
        query = query.where(c.retired == wanted.retired)
    if wanted.suspect is not None:
        is_suspect = c.id.in_(select(suspect_items.c.item_id))
        query = query.where(is_suspect if wanted.suspect else ~is_suspect)
    groups, tags = connection.execute(query.group_by(c.tags)).all(), []
    for own, count, _ in groups:
        tags += [split_tags(own)] * count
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
