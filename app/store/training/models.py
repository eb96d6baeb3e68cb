"""Queries on versions, configurations and the rollback hold. Writers take the shared lock."""

from collections.abc import Collection
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, func, insert, select, update

from app.model.model import FORMAT
from app.store.tables import configurations, holds, live_items, models


class Version(NamedTuple):
    version: int
    created_us: int
    event_count: int
    received_until_us: int
    scores: dict[str, Any]
    format: int = FORMAT
    erased_events: int = 0  # while it was the newest
    pruned: bool = False


class ConfigurationRow(NamedTuple):
    number: int
    model_version: int
    policy: dict[str, Any]
    tag_policies: dict[str, dict[str, Any]]


_VERSIONS = select(*(models.c[field] for field in Version._fields))
_CURRENT = select(configurations).order_by(configurations.c.number.desc()).limit(1)


def list_versions(connection: Connection) -> list[Version]:
    return list(map(Version._make, connection.execute(_VERSIONS.order_by(models.c.version))))


def read_version(connection: Connection, version: int) -> Version:
    return Version._make(connection.execute(_VERSIONS.where(models.c.version == version)).one())


def newest_version(connection: Connection) -> int:
    """0 if there is none."""
    return connection.scalar(select(func.max(models.c.version))) or 0


def add_version(connection: Connection, version: Version, parameters: bytes) -> None:
    connection.execute(insert(models).values(**version._asdict(), parameters=parameters))


def read_parameters(connection: Connection, version: int) -> bytes:
    query = select(models.c.parameters).where(models.c.version == version)
    return bytes(connection.execute(query).scalar_one())


def count_erased(connection: Connection, events: int) -> None:
    newest = update(models).where(models.c.version == newest_version(connection))
    connection.execute(newest.values(erased_events=models.c.erased_events + events))


def prune(connection: Connection, versions: Collection[int]) -> None:
    """Their rows stay, with their scores, since configurations and fits name them."""
    chosen = update(models).where(models.c.version.in_(versions))
    connection.execute(chosen.values(parameters=b"", pruned=True))
    connection.execute(delete(live_items).where(live_items.c.version.in_(versions)))


def current_configuration(connection: Connection) -> ConfigurationRow:
    return ConfigurationRow._make(connection.execute(_CURRENT).one())


def read_configuration(connection: Connection, number: int) -> ConfigurationRow:
    query = select(configurations).where(configurations.c.number == number)
    return ConfigurationRow._make(connection.execute(query).one())


def add_configuration(connection: Connection, last: ConfigurationRow, **changes: Any) -> None:
    """Every process then loads it, and with it the experiments."""
    added = last._replace(number=last.number + 1, **changes)
    connection.execute(insert(configurations).values(added._asdict()))


def rolled_back(connection: Connection) -> dict[int, bool]:
    """For each version that has been active, whether it was since left for an older one."""
    query = select(configurations.c.model_version, func.max(configurations.c.number))
    last_used = dict(connection.execute(query.group_by(configurations.c.model_version)).all())
    return {
        version: any(older < version and later > number for older, later in last_used.items())
        for version, number in last_used.items()
    }


def rollback_version(connection: Connection) -> int | None:
    """The newest before the active one that was in use, and was not itself rolled back."""
    used = sorted(version for version, was in rolled_back(connection).items() if not was)
    return max(used[:-1], default=None)


def is_held(connection: Connection) -> bool:
    return connection.execute(select(holds)).first() is not None


def set_hold(connection: Connection, since_us: int | None) -> None:
    connection.execute(delete(holds))
    if since_us is not None:
        connection.execute(insert(holds).values(since_us=since_us))
