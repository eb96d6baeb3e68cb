"""The counters by which a process knows whether what it has cached is still good."""

from typing import NamedTuple

from sqlalchemy import Connection, func, literal_column, select, update

from app.store.tables import configurations, revisions


class Revisions(NamedTuple):
    configuration: int
    catalog: int
    removal: int
    live: int


_ONLY_ROW = revisions.c.id == literal_column("1")
REVISIONS = select(
    select(func.max(configurations.c.number)).scalar_subquery().label("configuration"),
    *revisions.c["catalog", "removal", "live"],
).where(_ONLY_ROW)


def read_revisions(connection: Connection) -> Revisions:
    return Revisions._make(connection.execute(REVISIONS).one())


def _raised(connection: Connection, *names: str) -> int:
    """The row stays locked, so that revisions commit in order."""
    first = revisions.c[names[0]]
    raising = update(revisions).where(_ONLY_ROW).values(dict.fromkeys(names, first + 1))
    return int(connection.execute(raising.returning(first)).scalar_one())


def next_catalog_revision(connection: Connection, *, removal: bool = False) -> int:
    return _raised(connection, "catalog", "removal") if removal else _raised(connection, "catalog")


def next_live_revision(connection: Connection) -> int:
    return _raised(connection, "live")
