"""Queries on users. A user's row is the lock for all of that user's writes."""

import json
import random
from collections.abc import Iterable, Mapping
from operator import attrgetter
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
    update,
)

from app.store.aliases import earlier_users
from app.store.cohorts import replace_cohorts
from app.store.sql import Keyed, Upsert
from app.store.tables import metadata, tokens, user_aliases, users

Arms = dict[str, dict[str, Any]]
"""By experiment: the user's `arm`, its `policy`, and `probes_per_day`."""


class User(NamedTuple):
    name: str
    edition: int
    event_count: int
    last_event_us: int | None
    learner: bytes | None
    state_format: int
    generation: int
    events_since_redraw: int
    redraw_period: int
    checkpoint_due: int
    quiz_tally: str
    quiz_type: str | None
    policy: dict[str, Any]
    arms: Arms | None = None

    @property
    def arm_policy(self) -> dict[str, Any]:
        """No two of a user's arms set the same thing."""
        return {k: v for arm in (self.arms or {}).values() for k, v in arm["policy"].items()}

    @classmethod
    def new(cls, name: str, edition: int) -> "User":
        return cls(name, edition, 0, None, None, 0, 0, 0, 0, 0, "", None, {})


class Current(NamedTuple):
    """What a user is on once they are up to date."""

    edition: int
    state_format: int

    def is_ahead(self) -> ColumnElement[bool]:
        """Of a user. Two ranges can use the index, where "not equal" cannot."""
        other = users.c.state_format < self.state_format, users.c.state_format > self.state_format
        return or_(users.c.edition < self.edition, *other)


USER_COLUMNS = [users.c[field] for field in User._fields]
_STATE = [field for field in User._fields if field not in ("policy", "arms")]


def new_generation() -> int:
    """Not a count, which would start again if the user were erased and came back."""
    return random.getrandbits(62)


def _named(keys: FromClause) -> Select[*tuple[Any, ...]]:
    return select(*USER_COLUMNS).join(keys, keys.c.name == users.c.name).order_by(users.c.name)


_find = Keyed(_named, name=users.c.name)
_lock = Keyed(lambda keys: _named(keys).with_for_update(of=users), name=users.c.name)
_lock_if_free = Keyed(
    lambda keys: _named(keys).with_for_update(of=users, skip_locked=True), name=users.c.name
)
_profile = Keyed(
    lambda keys: select(users.c.profile).join(keys, keys.c.name == users.c.name), name=users.c.name
)
_ARMS = ["name", "edition", "state_format", "generation", "arms"]
_create = Upsert([users.c[field] for field in _ARMS], key=["name"])
_save_arms = Upsert([users.c[field] for field in _ARMS], key=["name"], update=_ARMS[2:])
_save = Upsert([users.c[field] for field in _STATE], key=["name"], update=_STATE[1:])


def find_users(connection: Connection, names: Iterable[str]) -> list[User]:
    return list(map(User._make, _find(connection, [(name,) for name in names])))


def lock_users(connection: Connection, names: Iterable[str], *, wait: bool = True) -> list[User]:
    """Those that exist, and without `wait` are free. Locking in name order cannot deadlock."""
    lock = _lock if wait else _lock_if_free
    return list(map(User._make, lock(connection, [(name,) for name in names])))


def _as_json(arms: Arms | None) -> str | None:
    return json.dumps(arms) if arms else None


def create_users(connection: Connection, arms: Mapping[str, Arms | None], current: Current) -> None:
    rows = [(name, *current, new_generation(), _as_json(arms[name])) for name in sorted(arms)]
    _create(connection, rows)


def hold_unused_name(connection: Connection, name: str) -> bool:
    """Keep anyone from making this user until the write ends. False if they exist."""
    _create(connection, [(name, 0, 0, mark := new_generation(), None)])
    ours = delete(users).where(users.c.name == name, users.c.generation == mark)
    return connection.execute(ours).rowcount == 1


def save_arms(connection: Connection, changed: Iterable[User]) -> None:
    _save_arms(connection, [(*attrgetter(*_ARMS[:-1])(u), _as_json(u.arms)) for u in changed])


def save_states(connection: Connection, changed: Iterable[User]) -> None:
    _save(connection, list(map(attrgetter(*_STATE), changed)))


def read_profile(connection: Connection, name: str) -> dict[str, Any]:
    return dict(_profile(connection, [(name,)])[0][0])


def all_cohorts(connection: Connection) -> dict[str, tuple[str, ...]]:
    profiles = connection.execute(select(users.c.name, users.c.profile))
    return {name: tuple(own["cohorts"]) for name, own in profiles if own.get("cohorts")}


def save_settings(
    connection: Connection, name: str, policy: dict[str, Any], profile: dict[str, Any]
) -> None:
    values = {"policy": policy, "profile": profile, "generation": new_generation()}
    connection.execute(update(users).where(users.c.name == name).values(values))
    replace_cohorts(connection, name, profile.get("cohorts", ()))


def erase_user(connection: Connection, name: str) -> None:
    """With their earlier names."""
    for earlier in earlier_users(connection, name):
        for table in (tokens, user_aliases):
            connection.execute(delete(table).where(table.c.user_name == earlier))
    for table in metadata.tables.values():
        if "user_name" in table.c:
            connection.execute(delete(table).where(table.c.user_name == name))
    connection.execute(delete(users).where(users.c.name == name))


def sizes_after(
    connection: Connection,
    name: str,
    limit: int,
    behind: Current | None,
    active_since_us: int | None,
) -> list[tuple[str, int]]:
    """The next users by name with their event counts; with `behind`, those not yet there."""
    query = select(users.c.name, users.c.event_count).where(users.c.name > name)
    if behind is not None:
        query = query.where(behind.is_ahead())
    if active_since_us is not None:
        query = query.where(users.c.last_event_us >= active_since_us)
    return [(row[0], row[1]) for row in connection.execute(query.order_by("name").limit(limit))]


def count_users(connection: Connection, behind: Current | None = None) -> tuple[int, int]:
    """How many users there are and how many events they have."""
    query = select(func.count(), func.coalesce(func.sum(users.c.event_count), 0))
    if behind is not None:
        query = query.where(behind.is_ahead())
    user_count, event_count = connection.execute(query).one()
    return user_count, int(event_count)
