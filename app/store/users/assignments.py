"""Queries on cohorts' assignments, and on when members completed them."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select

from app.store.engine.sql import Upsert
from app.store.tables import assignments, completions


class Assignment(NamedTuple):
    cohort: str
    name: str
    tags: list[str]
    due_us: int
    goal: float
    set_us: int
    id: int  # drawn afresh, with `set_us`, when the tags or the goal change


class Completion(NamedTuple):
    """How things stood at the last sitting that was judged."""

    is_done: bool
    time_us: int
    answers: int  # on the assignment, up to then


c, done = assignments.c, completions.c
save_completions = Upsert(list(done), key=["user_name", "assignment_id"], update=Completion._fields)


def assignments_of(connection: Connection, cohorts: Collection[str]) -> list[Assignment]:
    """The earliest due first."""
    if not cohorts:
        return []
    query = select(assignments).where(c.cohort.in_(cohorts)).order_by(c.due_us, c.cohort, c.name)
    return list(map(Assignment._make, connection.execute(query)))


def replace(connection: Connection, old: Assignment | None, new: Assignment | None) -> None:
    if old:
        connection.execute(delete(assignments).where(c.cohort == old.cohort, c.name == old.name))
        if not new or new.id != old.id:
            connection.execute(delete(completions).where(done.assignment_id == old.id))
    if new:
        connection.execute(insert(assignments).values(new._asdict()))


def completions_of(
    connection: Connection, users: Iterable[str]
) -> dict[tuple[str, int], Completion]:
    rows = connection.execute(select(completions).where(done.user_name.in_(users)))
    return {(user, assignment_id): Completion._make(rest) for user, assignment_id, *rest in rows}
