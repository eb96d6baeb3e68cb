"""Bring the schema up to date."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

import app
from app.errors import RecallError
from app.store.database import Database, lock_shared_state


def migrations_folder() -> Path:
    """Inside the package in a wheel, and beside it in a checkout."""
    package = Path(app.__file__).parent
    in_wheel = package / "migrations"
    return in_wheel if in_wheel.is_dir() else package.parent / "migrations"


def configuration() -> Config:
    config = Config()
    config.set_main_option("script_location", str(migrations_folder()).replace("%", "%%"))
    return config


def is_up_to_date(database: Database) -> bool:
    scripts = ScriptDirectory.from_config(configuration())
    with database.read() as connection:
        current = MigrationContext.configure(connection).get_current_revision()
    if current and current not in {script.revision for script in scripts.walk_revisions()}:
        raise RecallError(
            f"the database has schema {current}, from a newer Recall or another program"
        )
    return current == scripts.get_current_head()


def migrate(database: Database, revision: str = "head") -> None:
    """Safe when several processes start at once: one migrates, and the rest find it done."""
    if not is_up_to_date(database):
        config = configuration()
        with database.write() as connection:
            lock_shared_state(connection)
            config.attributes["connection"] = connection
            command.upgrade(config, revision)
