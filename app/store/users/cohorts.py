"""The look-up from a cohort to its users."""

from collections.abc import Collection

from sqlalchemy import Connection, delete, select

from app.store.engine.sql import Upsert
from app.store.tables import cohort_users, users

_join = Upsert(list(cohort_users.c), key=["user_name", "cohort"])


def replace_cohorts(connection: Connection, user: str, cohorts: Collection[str]) -> None:
    connection.execute(delete(cohort_users).where(cohort_users.c.user_name == user))
    _join(connection, [(user, cohort) for cohort in set(cohorts)])


def members_of(connection: Connection, cohort: str, limit: int | None) -> list[tuple[str, int]]:
    """By name, with their event counts."""
    name = cohort_users.c.user_name
    query = select(name, users.c.event_count).join(users, users.c.name == name)
    query = query.where(cohort_users.c.cohort == cohort).order_by(name).limit(limit)
    return [(row[0], row[1]) for row in connection.execute(query)]
