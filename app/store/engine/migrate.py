"""Bring the schema up to date."""

from functools import cache
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, inspect

import app
from app.errors import RecallError, UnavailableError
from app.store.engine import sharding
from app.store.engine.database import FOR_WHOLE_DATABASES, Database, lock_shared_state
from app.store.tables import events, fits, metadata, models

_VERSION_TABLE = "alembic_version"


def migrations_folder() -> Path:
    """Inside the package in a wheel, and beside it in a checkout."""
    package = Path(app.__file__).parent
    in_wheel = package / "migrations"
    return in_wheel if in_wheel.is_dir() else package.parent / "migrations"


def configuration() -> Config:
    config = Config()
    config.set_main_option("script_location", str(migrations_folder()).replace("%", "%%"))
    return config


def _is_ours(connection: Connection) -> bool:
    """False if Recall's tables are yet to be made. Another program's are never touched."""
    present = set(inspect(connection).get_table_names()) & {*metadata.tables, _VERSION_TABLE}
    if present and not present >= {_VERSION_TABLE, events.name, fits.name, models.name}:
        raise RecallError(
            f"the database has a table `{min(present)}` that is not Recall's; give Recall"
            " a database of its own, or a schema: ALTER ROLE its_role SET search_path = SCHEMA"
        )
    return bool(present)


@cache
def _schemas() -> list[str]:
    """Those that this release knows, the newest first."""
    return [each.revision for each in ScriptDirectory.from_config(configuration()).walk_revisions()]


def known_schema(connection: Connection) -> str:
    schema: str = connection.exec_driver_sql(f"SELECT * FROM {_VERSION_TABLE}").scalar_one()
    if schema not in _schemas():
        raise UnavailableError(f"the database has schema {schema}, from a newer Recall")
    return schema


def is_up_to_date(database: Database) -> bool:
    with database.read() as connection:
        return _is_ours(connection) and known_schema(connection) == _schemas()[0]


def migrate(database: Database, revision: str = "head") -> None:
    """Safe when several processes start at once: one migrates, and the rest find it done."""
    if not is_up_to_date(database):
        config = configuration()
        with database.write(waits=FOR_WHOLE_DATABASES) as connection:
            lock_shared_state(connection)
            was_distributed = sharding.is_distributed(connection)
            config.attributes["connection"] = connection
            command.upgrade(config, revision)
            if was_distributed:
                sharding.distribute_tables(connection)
