"""The look-up from a cohort to its users."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Connection, delete, select

from app.store.sql import Upsert
from app.store.tables import cohort_users, users

_join = Upsert(list(cohort_users.c), key=["user_name", "cohort"])


def replace_cohorts(connection: Connection, user: str, cohorts: Collection[str]) -> None:
    connection.execute(delete(cohort_users).where(cohort_users.c.user_name == user))
    _join(connection, [(user, cohort) for cohort in set(cohorts)])


def users_of(connection: Connection, cohort: str, limit: int) -> list[str]:
    name = cohort_users.c.user_name
    query = select(name).where(cohort_users.c.cohort == cohort).order_by(name).limit(limit)
    return list(connection.scalars(query))


def profiles_in(connection: Connection, cohort: str, limit: int) -> dict[str, dict[str, Any]]:
    """Of its users, by name."""
    name = cohort_users.c.user_name
    query = select(name, users.c.profile).join(users, users.c.name == name)
    return dict(connection.execute(query.where(cohort_users.c.cohort == cohort).limit(limit)).all())
