"""A read keeps its connection and its cursors for the next, which must be none the worse."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psycopg
import pytest
from sqlalchemy import event

from app.store.engine.database import CONNECTIONS, driver
from app.store.users.accounts import create_users, read_heads


def session_of_a_read(database):
    with database.read() as connection:
        return driver(connection)


def existing(database, *names):
    with database.read() as connection:
        return {name for name, head in read_heads(connection, names).items() if head.generation}


def test_a_kept_connection_sees_later_writes_and_none_of_its_earlier_rows(service):
    database = service.database
    session = session_of_a_read(database)
    assert existing(database, "a", "b") == set()
    with database.write() as connection:
        create_users(connection, ["a", "b"])
    assert existing(database, "a", "b") == {"a", "b"}
    assert existing(database, "b") == {"b"}
    assert session_of_a_read(database) is session


def test_a_read_that_waits_gets_the_first_connection_to_be_free(service):
    database = service.database
    with ThreadPoolExecutor(1) as pool, ExitStack() as long_reads:
        for _ in range(CONNECTIONS - 1):
            long_reads.enter_context(database.read())
        with database.read():
            waiting = pool.submit(existing, database, "a")
            time.sleep(0.2)
        assert waiting.result(timeout=5) == set()


def test_a_connection_from_before_a_failover_is_not_used_again(service):
    database = service.database
    database.close()
    # As when another thread finds that the server is no longer the primary.
    event.listen(database._readers, "engine_connect", lambda _: database.close(), once=True)
    former = session_of_a_read(database)
    assert session_of_a_read(database) is not former


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_kept_connection_that_the_server_ended_is_replaced(service, database_url):
    existing(service.database, "a")
    process_id = session_of_a_read(service.database).info.backend_pid
    with psycopg.connect(database_url) as other:
        other.execute("SELECT pg_terminate_backend(%s, 5000)", [process_id])
    assert existing(service.database, "a") == set()
