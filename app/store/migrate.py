"""Bring the schema up to date."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, inspect

import app
from app.errors import RecallError
from app.store import sharding
from app.store.database import Database, lock_shared_state
from app.store.tables import editions, memories, metadata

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
    if present and not present >= {_VERSION_TABLE, editions.name, memories.name}:
        raise RecallError(
            f"the database has a table `{min(present)}` that is not Recall's; give Recall"
            " a database of its own, or a schema with ?options=-csearch_path%3DSCHEMA"
        )
    return bool(present)


def is_up_to_date(database: Database) -> bool:
    scripts = ScriptDirectory.from_config(configuration())
    with database.read() as connection:
        if not _is_ours(connection):
            return False
        current = MigrationContext.configure(connection).get_current_revision()
    if current not in {script.revision for script in scripts.walk_revisions()}:
        raise RecallError(f"the database has schema {current}, from a newer Recall")
    return current == scripts.get_current_head()


def migrate(database: Database, revision: str = "head") -> None:
    """Safe when several processes start at once: one migrates, and the rest find it done."""
    if not is_up_to_date(database):
        config = configuration()
        with database.write() as connection:
            lock_shared_state(connection)
            was_distributed = sharding.is_distributed(connection)
            config.attributes["connection"] = connection
            command.upgrade(config, revision)
            if was_distributed:
                sharding.distribute_tables(connection)
