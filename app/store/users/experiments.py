"""Queries on experiments and their members."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, func, insert, select, update

from app.store.engine.sql import Matching, Upsert
from app.store.tables import experiment_users, experiments, users


class Experiment(NamedTuple):
    name: str
    started_us: int
    seed: int
    cohort: str | None
    probes_per_day: int
    arms: dict[str, dict[str, Any]]  # each with a `share` and a `policy`, which is None if external


class Member(NamedTuple):
    user_name: str
    experiment: str
    arm: str
    chance: float
    joined_us: int


m = experiment_users.c
_join = Upsert(list(m), key=["user_name", "experiment"])
_memberships = Matching(select(experiment_users), m.user_name)


def all_experiments(connection: Connection) -> dict[str, Experiment]:
    """The oldest first."""
    query = select(experiments).order_by(experiments.c.started_us, experiments.c.name)
    return {row.name: Experiment._make(row) for row in connection.execute(query)}


def save_experiment(connection: Connection, experiment: Experiment) -> None:
    named, values = experiments.c.name == experiment.name, experiment._asdict()
    if not connection.execute(update(experiments).where(named).values(values)).rowcount:
        connection.execute(insert(experiments).values(values))


def remove_experiment(connection: Connection, name: str) -> None:
    connection.execute(delete(experiment_users).where(m.experiment == name))
    connection.execute(delete(experiments).where(experiments.c.name == name))


def add_members(connection: Connection, members: Sequence[Member]) -> None:
    """A user who has an arm keeps it."""
    _join(connection, sorted(members))


def remove_memberships(connection: Connection, user: str, names: Sequence[str]) -> None:
    connection.execute(delete(experiment_users).where(m.user_name == user, m.experiment.in_(names)))


def memberships(connection: Connection, names: Iterable[str]) -> list[Member]:
    return list(map(Member._make, _memberships(connection, names)))


def members_of(connection: Connection, name: str) -> list[tuple[Member, int]]:
    """By name, each with their count of events."""
    query = select(experiment_users, users.c.event_count).join(users, users.c.name == m.user_name)
    rows = connection.execute(query.where(m.experiment == name).order_by(m.user_name))
    return [(Member._make(row[:-1]), row[-1]) for row in rows]


def member_counts(connection: Connection) -> dict[tuple[str, str], int]:
    """By experiment and arm."""
    query = select(m.experiment, m.arm, func.count()).group_by(m.experiment, m.arm)
    return {(name, arm): count for name, arm, count in connection.execute(query)}
