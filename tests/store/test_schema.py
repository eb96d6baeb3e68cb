import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from app.errors import InvalidInputError, RecallError, UnavailableError
from app.store.engine.database import Database
from app.store.tables import metadata
from tests.conftest import open_service
from tests.support.postgres import free_port


def test_migrations_make_the_declared_tables(service):
    with service.database.read() as connection:
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, metadata) == []


def test_several_commands_may_start_at_once(recall):
    with ThreadPoolExecutor(4) as pool:
        listings = list(pool.map(lambda _: recall.json("models"), range(4)))
    assert [len(listing["models"]) for listing in listings] == [1] * 4


def test_a_newer_schema_is_left_alone(service, database_url, tmp_path):
    with service.database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(RecallError, match="newer Recall"):
        open_service(database_url, tmp_path)


def test_the_default_store_is_a_private_durable_file(tmp_path):
    folder = tmp_path / "odd ?#%20 name"
    with open_service(None, folder) as service, service.database.write() as connection:
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 2  # FULL
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert stat.S_IMODE((folder / "recall.db").stat().st_mode) == 0o600


@pytest.mark.parametrize(
    "url",
    ["mysql://u:secret@localhost/d", "secret", "sqlite://", "postgres://u:a@secret@localhost/d"],
)
def test_a_bad_address_is_refused_without_being_shown(url):
    with pytest.raises(InvalidInputError, match="DATABASE_URL") as refusal:
        Database(url)
    assert "secret" not in str(refusal.value)


def test_an_absent_server_is_reported_without_the_password(tmp_path):
    with pytest.raises(UnavailableError, match="refused") as refusal:
        open_service(f"postgres://u:secret@127.0.0.1:{free_port()}/d", tmp_path)
    assert "secret" not in str(refusal.value)


def test_a_file_that_is_no_database_is_reported_and_kept(tmp_path):
    (tmp_path / "recall.db").write_text("notes " * 100)
    with pytest.raises(UnavailableError, match="not a database"):
        open_service(None, tmp_path)
    assert (tmp_path / "recall.db").read_text() == "notes " * 100
