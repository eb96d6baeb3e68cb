"""A write transaction is all or nothing, however its rows are sent."""

import sqlite3

import psycopg
import pytest
from sqlalchemy import func, select

from app.store.engine.sql import insert_rows
from app.store.tables import cohort_users


def count(connection):
    return connection.scalar(select(func.count()).select_from(cohort_users))


def write(service, *batches):
    with service.database.write() as connection:
        for cohorts in batches:
            insert_rows(connection, cohort_users, [("u", str(name)) for name in cohorts])


@pytest.mark.parametrize("last", [[0], range(100)], ids=["inserted", "copied"])
def test_a_write_that_fails_is_raised_and_takes_the_others_with_it(service, last):
    with pytest.raises((psycopg.Error, sqlite3.Error), match=r"(?i)unique constraint"):
        write(service, [0], [-1], last)
    write(service, [-2])
    with service.database.read() as connection:
        assert count(connection) == 1


def test_a_transaction_sees_its_own_writes_and_leaves_none_for_the_next(service):
    def give_up():
        with service.database.write() as connection:
            insert_rows(connection, cohort_users, [("u", "a")])
            assert count(connection) == 1
            insert_rows(connection, cohort_users, [("u", "b")])
            raise InterruptedError

    with pytest.raises(InterruptedError):
        give_up()
    with service.database.write() as connection:
        assert count(connection) == 0
