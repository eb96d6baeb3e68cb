"""Queries on the queue of fits."""

from enum import StrEnum
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, insert, select, update

from app.store.tables import fits


class FitState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


class Fit(NamedTuple):
    id: int
    state: str
    activate: bool
    attempts: int
    lease_until_us: int
    requested_us: int
    finished_us: int | None
    version: int | None
    message: str | None
    stage: str | None
    share: float | None


def _fits(connection: Connection, query: Select[*tuple[Any, ...]]) -> list[Fit]:
    return list(map(Fit._make, connection.execute(query)))


def add_fit(connection: Connection, activate: bool, now_us: int) -> Fit:
    statement = insert(fits).values(
        state=FitState.QUEUED, activate=activate, attempts=0, lease_until_us=0, requested_us=now_us
    )
    return Fit._make(connection.execute(statement.returning(fits)).one())


def read_fit(connection: Connection, fit_id: int) -> Fit:
    return _fits(connection, select(fits).where(fits.c.id == fit_id))[0]


def latest_fits(connection: Connection, limit: int) -> list[Fit]:
    return _fits(connection, select(fits).order_by(fits.c.id.desc()).limit(limit))


def unfinished_fits(connection: Connection) -> list[Fit]:
    return _fits(connection, select(fits).where(fits.c.finished_us.is_(None)).order_by(fits.c.id))


def change_fit(connection: Connection, fit: Fit, **values: Any) -> bool:
    """False, with nothing changed, if the fit has ended or been claimed again since it was read."""
    same_claim = (fits.c.id == fit.id, fits.c.attempts == fit.attempts)
    statement = update(fits).where(*same_claim, fits.c.finished_us.is_(None)).values(values)
    return connection.execute(statement).rowcount == 1
