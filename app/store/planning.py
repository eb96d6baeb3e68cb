"""Queries for planning: all of a user's memories, what has changed since, and who has some due."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, FromClause, Select, and_, func, null, select

from app.store.items import CATALOG_REVISION, ITEM_COLUMNS, item_of
from app.store.memories import MEMORY_COLUMNS, ItemMemory, Memory, memory_of
from app.store.models import CURRENT_EDITION
from app.store.sql import Keyed, slices
from app.store.tables import COUNTED_US, events, items, memories, tag_items, users
from app.store.users import USER_COLUMNS, User

e = events.c
_ANSWER = [e.arrival, e.item_id, COUNTED_US, e.result, e.duration_ms, e.quiz_type, e.probe]
_IS_ANSWER = and_(~e.undone, e.action.is_(None))
_AFTER = {"user": e.user_name, "arrival": e.arrival}

Answer = tuple[Any, ...]
"""A review or study: its arrival, item id, time, result, duration, quiz type and probe mark."""


class Revision(NamedTuple):
    """All that tells whether a copy in memory is still good. The last two are null if new."""

    edition: int
    catalog: int
    newest_tagged_item: int | None
    generation: int | None
    event_count: int | None


class Update(NamedTuple):
    user: User
    memories: dict[int, ItemMemory]  # by item id
    answers: list[Answer]


def _revisions_of(keys: FromClause) -> Select[*tuple[Any, ...]]:
    newest = select(func.max(tag_items.c.item_id)).scalar_subquery()
    own = users.c.generation, users.c.event_count
    query = select(keys.c.name, CURRENT_EDITION, CATALOG_REVISION, newest, *own)
    return query.outerjoin_from(keys, users, users.c.name == keys.c.name)


def _later(keys: FromClause) -> Any:
    return and_(e.user_name == keys.c.user, e.arrival > keys.c.arrival)


def _updates_after(keys: FromClause) -> Select[*tuple[Any, ...]]:
    remembered = and_(memories.c.user_name == e.user_name, memories.c.item_id == e.item_id)
    return (
        select(*USER_COLUMNS, *ITEM_COLUMNS, *MEMORY_COLUMNS, *_ANSWER, _IS_ANSWER)
        .join_from(keys, events, _later(keys))
        .join(users, users.c.name == e.user_name)
        .outerjoin(items, items.c.id == e.item_id)
        .outerjoin(memories, remembered)
    )


_revisions = Keyed(_revisions_of, name=users.c.name)
_updates = Keyed(_updates_after, **_AFTER)
_answers = Keyed(lambda keys: select(*_ANSWER).join(keys, _later(keys)).where(_IS_ANSWER), **_AFTER)
_ITEM_MEMORIES = (
    select(*ITEM_COLUMNS, *MEMORY_COLUMNS)
    .join_from(memories, items, items.c.id == memories.c.item_id)
    .order_by(memories.c.item_id)
)
_all_of = Keyed(
    lambda keys: _ITEM_MEMORIES.join(keys, keys.c.user == memories.c.user_name), user=e.user_name
)
_some_of = Keyed(
    lambda keys: _ITEM_MEMORIES.join(
        keys, and_(keys.c.user == memories.c.user_name, keys.c.item_id == memories.c.item_id)
    ),
    user=e.user_name,
    item_id=e.item_id,
)


def revisions(connection: Connection, names: Iterable[str]) -> dict[str, Revision]:
    rows = _revisions(connection, [(name,) for name in names])
    return {name: Revision._make(rest) for name, *rest in rows}


def updates(connection: Connection, after: Sequence[tuple[str, int]]) -> dict[str, Update]:
    """For users and arrival numbers, what later events have brought, all at one moment."""
    found: dict[str, Update] = {}
    user, item, memory, answer, is_answer = slices(
        USER_COLUMNS, ITEM_COLUMNS, MEMORY_COLUMNS, _ANSWER
    )
    for row in _updates(connection, after) if after else ():
        update = found.setdefault(row[user.start], Update(User._make(row[user]), {}, []))
        if stored := memory_of(row[memory]):
            update.memories[row[item.start]] = item_of(row[item]), stored
        if row[is_answer.start]:
            update.answers.append(row[answer])
    return found


def answers_after(connection: Connection, user: str, arrival: int) -> list[Answer]:
    return _answers(connection, [(user, arrival)])


def answers_until(connection: Connection, user: str, time_us: int, limit: int) -> list[Answer]:
    """The last of those at or before a time."""
    query = select(*_ANSWER).where(e.user_name == user, time_us >= COUNTED_US, _IS_ANSWER)
    return list(map(tuple, connection.execute(query.order_by(e.arrival.desc()).limit(limit))))


def memories_with_items(
    connection: Connection, user: str, only: Iterable[int] | None
) -> list[ItemMemory]:
    """By item id."""
    item, memory = slices(ITEM_COLUMNS)
    if only is None:
        rows = _all_of(connection, [(user,)])
    else:
        rows = _some_of(connection, [(user, item_id) for item_id in only])
    return [(item_of(row[item]), Memory._make(row[memory])) for row in rows]


class DueCount(NamedTuple):
    user: User  # without the model's state
    due: int
    with_siblings: int  # how many of those are in a group
    profile: dict[str, Any]


def due_counts(
    connection: Connection, at_us: int, active_since_us: int | None, after: str, limit: int
) -> list[DueCount]:
    """The next active users by name, whether or not they have anything due."""
    last_us = users.c.last_event_us
    active = last_us.is_not(None) if active_since_us is None else last_us >= active_since_us
    own = [null() if column is users.c.learner else column for column in USER_COLUMNS]
    query = select(users.c.profile, *own).where(users.c.name > after, active)
    rows = connection.execute(query.order_by(users.c.name).limit(limit))
    page = [(User._make(user), profile) for profile, *user in rows]
    counts = _due(connection, [(user.name, at_us) for user, _ in page])
    by_user = {name: (due, grouped) for name, due, grouped in counts}
    return [DueCount(user, *by_user.get(user.name, (0, 0)), profile) for user, profile in page]


_due = Keyed(
    lambda keys: (
        select(memories.c.user_name, func.count(), func.count(items.c.group_name))
        .join_from(keys, memories, memories.c.user_name == keys.c.user)
        .join(items, items.c.id == memories.c.item_id)
        .where(memories.c.due_us <= keys.c.at_us, ~items.c.retired)
        .group_by(memories.c.user_name)
    ),
    user=memories.c.user_name,
    at_us=memories.c.due_us,
)
