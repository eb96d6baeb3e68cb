"""Ordinary set-ups get the right behaviour, or one clear line at the start."""

import sqlite3
import time
import uuid
from contextlib import closing
from urllib.parse import quote, urljoin

import psycopg
import pytest
from sqlalchemy import make_url

from app.errors import RecallError
from app.store.engine.database import Database
from tests.conftest import open_service
from tests.support.events import review
from tests.support.postgres import free_port
from tests.support.running import Api, serving, wait_until

on_postgresql = pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)


def run(url, *statements):
    with psycopg.connect(url, autocommit=True) as admin:
        for statement in statements:
            admin.execute(statement)


def change_setting(url, setting):
    """And end the sessions that were begun without it."""
    run(
        url,
        "SET default_transaction_read_only = off",
        f"ALTER DATABASE {make_url(url).database} SET {setting}",
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE pid <> pg_backend_pid()"
        " AND datname = current_database() AND backend_type = 'client backend'",
    )


@on_postgresql
def test_a_read_only_server_is_not_ready(fresh_api, database_url, recall):
    fresh_api.record(**review())
    change_setting(database_url, "default_transaction_read_only = on")
    for response in (fresh_api.post("/v1/events", json=review("b")), fresh_api.get("/readyz")):
        assert (response.status_code, response.headers["Retry-After"]) == (503, "1")
    assert fresh_api.read("/v1/recall", user="u", item="a")["seen"]
    assert "error: the database is read-only" in recall("serve", "--port", 0, status=1)
    change_setting(database_url, "default_transaction_read_only = off")
    wait_until(fresh_api.is_ready)
    fresh_api.record(**review("b"))


@on_postgresql
def test_sessions_that_the_server_has_ended_fail_no_request(fresh_api, database_url):
    change_setting(database_url, "idle_session_timeout = 400")
    for item in "ab":
        fresh_api.record(**review(item))
        assert fresh_api.read("/v1/users/u")["events"]
        assert fresh_api.read("/v1/recall", user="u", item=item)["seen"]
        time.sleep(0.6)


@on_postgresql
def test_a_role_that_may_make_no_tables(database_url, tmp_path):
    role = f"role_{uuid.uuid4().hex}"
    run(database_url, f"CREATE ROLE {role} LOGIN PASSWORD 'a/b?c%'")
    run(database_url, "REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    url = make_url(database_url)
    with pytest.raises(RecallError, match=r"permission denied.*CREATE"):
        open_service(f"postgres://{role}:a/b?c%@{url.host}:{url.port}/{url.database}", tmp_path)
    run(database_url, f"DROP ROLE {role}")


@pytest.mark.parametrize("table", ["users", "alembic_version"])
def test_another_programs_tables_are_left_alone(database_url, tmp_path, table):
    with closing(Database(database_url)) as database:
        with database.write() as connection:
            connection.exec_driver_sql(f"CREATE TABLE {table} (version_num text)")
            connection.exec_driver_sql(f"INSERT INTO {table} VALUES ('0001')")
        with pytest.raises(RecallError, match=f"`{table}` that is not Recall's"):
            open_service(database_url, tmp_path)
        if not database.is_sqlite:  # as the message advises
            role = f"ROLE CURRENT_USER IN DATABASE {make_url(database_url).database}"
            run(database_url, "CREATE SCHEMA own", f"ALTER {role} SET search_path = own")
            with open_service(database_url, tmp_path) as service, serving(service) as api:
                api.record(**review())
        with database.read() as connection:
            assert connection.exec_driver_sql(
                f"SELECT * FROM {table if database.is_sqlite else f'public.{table}'}"
            ).all() == [("0001",)]


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_a_database_that_is_not_in_utf8(postgres_server, tmp_path, encoding):
    server, name = postgres_server.render_as_string(hide_password=False), f"d{uuid.uuid4().hex}"
    run(server, f"CREATE DATABASE {name} ENCODING {encoding} LOCALE 'C' TEMPLATE template0")
    with pytest.raises(RecallError, match=f"encoding is {encoding}"):
        open_service(f"{server}?dbname={name}", tmp_path)
    run(server, f"DROP DATABASE {name} WITH (FORCE)")


def test_addresses_that_psql_accepts(postgres_server, monkeypatch):
    monkeypatch.setenv("PGCLIENTENCODING", "LATIN1")
    at = postgres_server
    password, host = at.password or "unused", f"{at.host}:{at.port}"
    who = f"{at.username}:{quote(password, safe='')}"
    for address in (
        f"postgresql://{who}@127.0.0.1:{free_port()},{host}/{at.database}",
        f"postgres://{who}@/?host={at.host}&port={at.port}&dbname={at.database}",
        f"postgresql://{host}/?user={at.username}&password={password}&application_name=a@b",
        f"postgresql+psycopg://{who}@{host}/{at.database}?options=-c%20work_mem%3D8MB",
        f"host={at.host} port={at.port} user={at.username} password='{password}'",
    ):
        with closing(Database(address)) as database, database.read() as connection:
            assert connection.exec_driver_sql("SELECT '海'").scalar() == "海"
            assert password not in database.location


def test_a_sqlite_that_is_too_old(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 36, 0))
    with pytest.raises(RecallError, match=r"needs 3\.37 or later"):
        open_service(None, tmp_path)


def test_the_docs_page_calls_the_api_under_its_own_prefix(api):
    with Api(api.port, key=None) as stranger:
        assert "url: './docs/openapi.json'" in stranger.get("/docs").text
        [server] = stranger.read("/docs/openapi.json")["servers"]
    document = urljoin("https://example.com/recall/docs", "./docs/openapi.json")
    assert urljoin(document, server["url"]) == "https://example.com/recall/"
