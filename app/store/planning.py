"""Queries for planning. They read whole columns, since one user may have very many memories."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Column, ColumnElement, Connection, Select, exists, func, select

from app.store.sql import Rows, read_columns
from app.store.tables import events, items, memories, tag_items, users


class Soon(NamedTuple):
    """Which memories can bear on the coming days: all but those due later and not just studied."""

    due_by_us: int
    studied_since_us: int
    after_arrival: int  # only events after this one are looked at

    def of(self, user: str) -> ColumnElement[bool]:
        studied = select(events.c.item_id).where(
            events.c.user_name == user,
            events.c.arrival > self.after_arrival,
            events.c.time_us >= self.studied_since_us,
        )
        due = func.coalesce(memories.c.due_us, self.due_by_us) <= self.due_by_us
        return due | memories.c.item_id.in_(studied)


class Selection(NamedTuple):
    """The items that meet each condition given."""

    user: str | None = None  # has a memory of it
    soon: Soon | None = None  # of that memory
    tags: Sequence[str] = ()  # all of them
    without_tags: Sequence[str] = ()
    ids: Sequence[int] | None = None
    between: tuple[int, int] | None = None

    def of(self, item_id: Column[int]) -> list[ColumnElement[bool]]:
        conditions: list[ColumnElement[bool]] = []
        if self.user is not None:
            held = [memories.c.user_name == self.user]
            held += [self.soon.of(self.user)] if self.soon else []
            direct = item_id.table is memories
            conditions += held if direct else [item_id.in_(select(memories.c.item_id).where(*held))]
        conditions += [item_id.in_(_with_any([tag])) for tag in self.tags]
        if self.without_tags:
            conditions.append(item_id.not_in(_with_any(self.without_tags)))
        if self.ids is not None:
            conditions.append(item_id.in_(self.ids))
        if self.between is not None:
            conditions.append(item_id.between(*self.between))
        return conditions


def _with_any(tags: Sequence[str]) -> Select[int]:
    tagged = tag_items.alias()
    return select(tagged.c.item_id).where(tagged.c.tag.in_(tags))


def memory_columns(connection: Connection, selection: Selection) -> list[Any]:
    """Item ids, states, standings and due times, of the selection's user."""
    c = memories.c
    query = select(c.item_id, c.state, c.standing, c.due_us)
    return read_columns(connection, query.where(*selection.of(c.item_id)))


def item_columns(connection: Connection, selection: Selection) -> list[Any]:
    """Ids, names and first tags."""
    query = select(items.c.id, items.c.name, items.c.first_tags)
    return read_columns(connection, query.where(*selection.of(items.c.id)))


def tagged_ids(connection: Connection, tag: str, limit: int) -> list[int]:
    query = select(tag_items.c.item_id).where(tag_items.c.tag == tag).limit(limit)
    return list(read_columns(connection, query)[0])


def group_columns(connection: Connection, selection: Selection) -> list[Any]:
    """Ids and groups, of the items that have one."""
    query = select(items.c.id, items.c.group_name).where(items.c.group_name.is_not(None))
    return read_columns(connection, query.where(*selection.of(items.c.id)))


def tag_columns(connection: Connection, selection: Selection, tags: Collection[str]) -> list[Any]:
    """Ids and tags, with a row for each of these tags that an item has."""
    query = select(tag_items.c.item_id, tag_items.c.tag).where(tag_items.c.tag.in_(tags))
    return read_columns(connection, query.where(*selection.of(tag_items.c.item_id)))


def untouched_items(
    connection: Connection, user: str, tags: Collection[str], selection: Selection, limit: int
) -> list[int]:
    """The oldest items with one of these tags on which the user has no event."""
    item_id = tag_items.c.item_id
    touched = exists().where(memories.c.user_name == user, memories.c.item_id == item_id)
    query = select(item_id).distinct().where(tag_items.c.tag.in_(tags), ~touched)
    return list(
        connection.scalars(query.where(*selection.of(item_id)).order_by(item_id).limit(limit))
    )


def answer_columns(connection: Connection, user: str, after_arrival: int) -> list[Any]:
    """Item ids, times, results (null for study), durations and quiz types."""
    c = events.c
    query = select(c.item_id, c.time_us, c.result, c.duration_ms, c.quiz_type).where(
        c.user_name == user, c.arrival > after_arrival, ~c.undone, c.action.is_(None)
    )
    return read_columns(connection, query)


def events_on(connection: Connection, user: str, item_id: int) -> Rows:
    """Those that move one memory's recall, in order: time, result, quiz type and action."""
    c = events.c
    query = select(c.time_us, c.result, c.quiz_type, c.action).where(
        c.user_name == user,
        c.item_id == item_id,
        ~c.undone,
        c.action.is_(None) | (c.action == "reset"),
    )
    return connection.execute(query.order_by(c.time_us, c.arrival)).all()


def profile_of(connection: Connection, user: str) -> dict[str, Any]:
    return connection.scalar(select(users.c.profile).where(users.c.name == user)) or {}


class DueCount(NamedTuple):
    user: str
    count_due: int
    last_event_us: int
    profile: dict[str, Any]


def due_counts(
    connection: Connection, at_us: int, active_since_us: int | None, after: str, limit: int
) -> list[DueCount]:
    """The next active users by name, whether or not they have anything due."""
    due = select(func.count()).where(
        memories.c.user_name == users.c.name, memories.c.due_us <= at_us
    )
    last_us = users.c.last_event_us
    query = select(users.c.name, due.scalar_subquery(), last_us, users.c.profile).where(
        users.c.name > after,
        last_us.is_not(None) if active_since_us is None else last_us >= active_since_us,
    )
    return list(map(DueCount._make, connection.execute(query.order_by(users.c.name).limit(limit))))
