"""Queries on users. A user's row is the lock for all of that user's writes."""

import random
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    FromClause,
    Select,
    delete,
    func,
    or_,
    select,
    true,
    update,
)

from app.store.engine.sql import Keyed, Matching, Upsert
from app.store.revisions import REVISIONS, Revisions
from app.store.tables import metadata, snapshots, tokens, user_aliases, users
from app.store.users.aliases import aliases_of
from app.store.users.cohorts import replace_cohorts


class User(NamedTuple):
    name: str
    generation: int
    event_count: int
    last_event_us: int | None
    policy: dict[str, Any]
    profile: dict[str, Any]
    merged_us: int | None = None  # None if they have never had an alias


class Head(NamedTuple):
    """How far a user's log and all that is shared have come, at one moment."""

    generation: int | None  # None if there is no such user
    event_count: int
    revisions: Revisions


c = users.c
USER_COLUMNS = [c[field] for field in User._fields]
_IN_ORDER = select(*USER_COLUMNS).order_by(c.name)
NO_EVENT = 2**62
COLD = 0
"""The `warmed` of a user who has changed."""


def _new_generation() -> int:
    """Not a count, which would start again if the user were erased and came back."""
    return random.getrandbits(62)


def _locking(**how: bool) -> Matching:
    return Matching(_IN_ORDER.with_for_update(of=users, **how), c.name, prepare=True)


def _with_revisions(keys: FromClause) -> Select[*tuple[Any, ...]]:
    shared = REVISIONS.subquery()
    source = keys.outerjoin(users, c.name == keys.c.name).outerjoin(shared, true())
    return select(keys.c.name, c.generation, c.event_count, shared).select_from(source)


_find = Matching(_IN_ORDER, c.name, prepare=True)
_heads = Keyed(_with_revisions, True, name=c.name)
# Oddly, `key_share` alone is the lock of an UPDATE. With `read`, it bars only a DELETE.
_lock = {wait: _locking(key_share=True, skip_locked=not wait) for wait in (False, True)}
_keep = _locking(key_share=True, read=True, skip_locked=True)
_create = Upsert([c.name, c.generation], key=["name"])
_COUNTS = ["event_count", "last_event_us", "warmed"]
_save_counts = Upsert(list(c["name", *_COUNTS]), key=["name"], update=_COUNTS)
_save_generations = Upsert(
    [c.name, c.generation, c.warmed], key=["name"], update=["generation", "warmed"]
)
_carry_snapshots = Keyed(
    lambda keys: (
        update(snapshots)
        .where(snapshots.c.user_name == keys.c.name, snapshots.c.event_count < keys.c.first)
        .where(c.name == keys.c.name, c.generation == snapshots.c.generation)
        .values(generation=keys.c.drawn)
    ),
    name=c.name,
    first=c.event_count,
    drawn=c.generation,
)
_save_warmed = Upsert([c.name, c.warmed], key=["name"], update=["warmed"])


def find_users(connection: Connection, names: Iterable[str]) -> list[User]:
    return list(map(User._make, _find(connection, names)))


def lock_users(connection: Connection, names: Iterable[str], *, wait: bool = True) -> list[User]:
    """Those that exist, and without `wait` are free. Locking in name order cannot deadlock."""
    return list(map(User._make, _lock[wait](connection, names)))


def keep_unchanged(connection: Connection, generations: Mapping[str, int]) -> set[str]:
    """Those who are still in these generations, so that what was derived for them may be stored.

    They may go on writing, but cannot be erased until this write ends.
    """
    found = map(User._make, _keep(connection, generations))
    return {user.name for user in found if user.generation == generations[user.name]}


def heads_in(rows: Iterable[Sequence[Any]]) -> dict[str, Head]:
    """From a name, a generation, a count and `REVISIONS`."""
    return {row[0]: Head(row[1], row[2] or 0, Revisions._make(row[3:])) for row in rows}


def read_heads(connection: Connection, names: Iterable[str]) -> dict[str, Head]:
    return heads_in(_heads(connection, [(name,) for name in names]))


def create_users(connection: Connection, names: Iterable[str]) -> None:
    _create(connection, [(name, _new_generation()) for name in sorted(names)])


def hold_unused_name(connection: Connection, name: str) -> bool:
    """Keep anyone from making this user until the write ends. False if they exist."""
    _create(connection, [(name, mark := _new_generation())])
    ours = delete(users).where(c.name == name, c.generation == mark)
    return connection.execute(ours).rowcount == 1


def save_counts(connection: Connection, changed: Iterable[User]) -> None:
    _save_counts(connection, [(u.name, u.event_count, u.last_event_us, COLD) for u in changed])


def note_changes(connection: Connection, first_arrivals: Mapping[str, int]) -> None:
    """After anything but added events: by user, the first event that changed, or `NO_EVENT`.

    It voids all that was derived, but for a snapshot from before that event.
    """
    keys = [(name, first, _new_generation()) for name, first in first_arrivals.items()]
    _carry_snapshots(connection, keys)
    _save_generations(connection, [(name, drawn, COLD) for name, _, drawn in keys])


def save_settings(
    connection: Connection, name: str, policy: dict[str, Any], profile: dict[str, Any]
) -> None:
    connection.execute(update(users).where(c.name == name).values(policy=policy, profile=profile))
    replace_cohorts(connection, name, profile.get("cohorts", ()))
    note_changes(connection, {name: NO_EVENT})


def all_cohorts(connection: Connection) -> dict[str, tuple[str, ...]]:
    profiles = connection.execute(select(c.name, c.profile))
    return {name: tuple(own["cohorts"]) for name, own in profiles if own.get("cohorts")}


def erase_user(connection: Connection, name: str) -> None:
    """With their aliases."""
    # First, since it waits for whoever is saving what was derived from their events.
    connection.execute(delete(users).where(c.name == name))
    for alias in aliases_of(connection, [name]):
        for table in (tokens, user_aliases):
            connection.execute(delete(table).where(table.c.user_name == alias.name))
    for table in metadata.tables.values():
        if "user_name" in table.c:
            connection.execute(delete(table).where(table.c.user_name == name))


def sizes_after(connection: Connection, name: str, limit: int) -> list[tuple[str, int]]:
    """The next users by name, with their event counts."""
    query = select(c.name, c.event_count).where(c.name > name).order_by(c.name).limit(limit)
    return [(row[0], row[1]) for row in connection.execute(query)]


def count_users(connection: Connection) -> tuple[int, int]:
    """How many users there are and how many events they have."""
    query = select(func.count(), func.coalesce(func.sum(c.event_count), 0))
    user_count, event_count = connection.execute(query).one()
    return user_count, int(event_count)


def _is_not_warmed(key: int) -> ColumnElement[bool]:
    """Two ranges can use the index, where "not equal" cannot."""
    return or_(c.warmed < key, c.warmed > key)


def count_not_warmed(connection: Connection, key: int, *, only_outdated: bool = False) -> int:
    """`only_outdated` leaves out those who have themselves changed."""
    query = select(func.count()).where(_is_not_warmed(key))
    if only_outdated:
        query = query.where(c.warmed != COLD)
    return connection.execute(query).scalar_one()


def not_warmed(
    connection: Connection, key: int, from_us: int | None, until_us: int | None, limit: int
) -> list[tuple[str, int]]:
    """Some whose last event lies between these times, with their event counts."""
    query = select(c.name, c.event_count).where(_is_not_warmed(key))
    if from_us is not None:
        query = query.where(c.last_event_us >= from_us)
    if until_us is not None:
        query = query.where(or_(func.coalesce(c.last_event_us, 0) < until_us, c.warmed != COLD))
    return [(row[0], row[1]) for row in connection.execute(query.limit(limit))]


def mark_warmed(connection: Connection, warmed: Sequence[User], key: int) -> int:
    """Those who have not changed meanwhile. Returns how many."""
    now = {user[:3] for user in lock_users(connection, (u.name for u in warmed), wait=False)}
    rows = [(user.name, key) for user in warmed if user[:3] in now]
    _save_warmed(connection, rows)
    return len(rows)
