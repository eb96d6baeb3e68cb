"""Connections and transactions, on PostgreSQL and on SQLite."""

import copy
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple, Self

import psycopg
from psycopg import errors
from sqlalchemy import Connection, Engine, Pool, Table, exc, func, select

from app.errors import BusyError, ConflictError, RecallError, UnavailableError
from app.store.engine import postgresql, sqlite

CONNECTIONS = 12
"""The most in each of a process's three pools, opened as they are needed."""

_WAIT_SECONDS = 30
_POOL: dict[str, Any] = {
    "pool_size": CONNECTIONS,
    "max_overflow": 0,
    "pool_timeout": _WAIT_SECONDS,
    "hide_parameters": True,
}
_SHARED_STATE_LOCK = int.from_bytes(b"recall")
_NEW_USERS_LOCK = _SHARED_STATE_LOCK + 1
_ERASURE_LOCK = _SHARED_STATE_LOCK + 2
_READ_ONLY = "SHOW transaction_read_only"
# No timeout of PostgreSQL's covers a client that stops in the middle of a statement, as of a COPY.
# Recall's own writes are told from other programs' by the lock that they take as they begin.
_END_FROZEN_WRITES = f"""
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity JOIN pg_locks USING (pid)
    WHERE locktype = 'advisory' AND classid::bigint << 32 | objid::bigint = {_ERASURE_LOCK}
    AND datname = current_database() AND state = 'active' AND wait_event_type = 'Client'
    AND query_start < clock_timestamp() - make_interval(secs => %s)
"""
DUPLICATE_KEY = errors.UniqueViolation, sqlite3.IntegrityError


class Waits(NamedTuple):
    """In seconds. Past one, the caller gets an `UnavailableError`."""

    lock: float
    answer: float | None  # to any statement
    idle: float  # inside a write, after which the server ends it, as for a frozen process


FOR_COMMANDS, FOR_REQUESTS = Waits(60, None, 10), Waits(5, 20, 10)
FOR_WHOLE_DATABASES = Waits(3600, None, 3600)


class Database:
    """Three ways in: single reads, a consistent snapshot, and a write transaction."""

    def __init__(self, address: str, *, must_exist: bool = False) -> None:
        self.waits = FOR_COMMANDS
        self._held_open: Connection | None = None
        self.is_sqlite = not postgresql.is_address(address)
        if self.is_sqlite:
            url = sqlite.parse(address, must_exist=must_exist)
            self.location = url.set(query={}).render_as_string()
            open_sqlite = partial(sqlite.open_engine, url, **_POOL)
            self._readers = open_sqlite(busy_seconds=_WAIT_SECONDS)
            self._snapshots = open_sqlite(busy_seconds=_WAIT_SECONDS)
            self._writers = open_sqlite(busy_seconds=0, pool_size=1)
        else:
            options = postgresql.parse(address)
            self.location = postgresql.location(options)
            open_pool = partial(postgresql.open_engine, options, lambda: self.waits.answer, **_POOL)
            self._readers = open_pool(by_index=True)
            self._snapshots = open_pool(by_index=False)
            self._writers = open_pool(by_index=True)
        self._spare_reader = list[tuple[Pool, Connection]]()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Each statement sees everything committed before it."""
        if self._held_open:
            yield self._held_open
            return
        with self._connected(self._readers) as connection:
            yield connection

    @contextmanager
    def snapshot(self, *, by_index: bool = False) -> Iterator[Connection]:
        """Every statement sees the same moment. With `by_index`, none reads a whole table."""
        if self._held_open:
            yield self._held_open
            return
        begin = "BEGIN" if self.is_sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
        if by_index and not self.is_sqlite:
            begin += "; " + postgresql.BY_INDEX.replace("SET", "SET LOCAL")
        with self._connected(self._snapshots) as connection:
            if on_citus(connection):
                # Each node fixes its view when it is first asked. Shared rows are then read through
                # a connection of their own, so that they are no older than a user's rows before.
                begin += "; SET LOCAL citus.enable_local_execution = off"
            _run_all(connection, begin)
            yield connection  # closing the connection rolls back

    @contextmanager
    def at_one_moment(self) -> Iterator[Self]:
        """For a long job on one thread: a database all of whose reads are one snapshot's."""
        with self.snapshot(by_index=True) as connection:
            view = copy.copy(self)
            view._held_open = connection
            yield view

    @contextmanager
    def write(self, *, erasing: bool = False, waits: Waits | None = None) -> Iterator[Connection]:
        """A transaction that is on disk when the block ends. On SQLite, no other runs beside it.

        With `erasing` others go on, but each of them knows: see `beside_erasure`. Too long a wait
        for a lock is a `BusyError`.
        """
        with self._connected(self._writers) as connection:
            session = driver(connection)
            try:
                if self.is_sqlite:
                    sqlite.when_unlocked(session.execute, "BEGIN IMMEDIATE")
                else:
                    begun = _run_all(connection, _begin(erasing, waits or self.waits))
                    connection.info["beside_erasure"] = begun.fetchone()[0] is False
                yield connection
                session.commit()
            except BaseException as error:
                with suppress(psycopg.Error, sqlite3.Error):  # the first error is the one to tell
                    session.rollback()
                    is_held_up = isinstance(getattr(error, "orig", error), errors.LockNotAvailable)
                    if is_held_up and waits is None:
                        session.execute(_END_FROZEN_WRITES, [self.waits.idle])
                raise

    @contextmanager
    def _connected(self, engine: Engine) -> Iterator[Connection]:
        is_lost = False
        try:
            with self._reader() if engine is self._readers else engine.connect() as connection:
                session = driver(connection)
                try:
                    yield connection
                finally:
                    if is_lost := getattr(session, "broken", False):
                        connection.invalidate()
        except (exc.DBAPIError, exc.TimeoutError, psycopg.Error, sqlite3.Error) as error:
            cause = getattr(error, "orig", error)
            # After a failover, every pooled connection is dead or leads to the former primary.
            if is_lost or isinstance(cause, errors.ReadOnlySqlTransaction):
                self.close()
            if explained := _explained(cause, is_lost):
                raise explained from error
            raise

    @contextmanager
    def _reader(self) -> Iterator[Connection]:
        """One stays out of the pool between reads, since a checkout costs a third of a look-up."""
        pool, connection = self._take_reader()
        is_kept = False
        try:
            yield connection
            is_wanted = pool.checkedout() == CONNECTIONS  # another read may be waiting for it
            is_kept = not (is_wanted or self._spare_reader or connection.invalidated)
        finally:
            if is_kept:
                self._spare_reader.append((pool, connection))
            else:
                connection.close()

    def _take_reader(self) -> tuple[Any, Connection]:
        """With its pool, which `close` replaces: one from before may lead to a former primary."""
        with suppress(IndexError):
            pool, connection = self._spare_reader.pop()
            is_open = self.is_sqlite or not postgresql.is_closed(driver(connection))
            if is_open and pool is self._readers.pool:
                return pool, connection
            connection.invalidate()
        return self._readers.pool, self._readers.connect()

    def check_writable(self) -> None:
        """Raises `UnavailableError` if the database is down or takes no writes. It never waits."""
        with self.read() as connection:
            query = "SELECT 'off' FROM sqlite_master" if self.is_sqlite else _READ_ONLY
            if driver(connection).execute(query).fetchone() == ("on",):
                connection.invalidate()
                self.close()
                raise UnavailableError("the database is read-only; use the primary server")

    def give_way(self) -> None:
        """Called between a long job's transactions: SQLite keeps no queue of waiting writers."""
        if self.is_sqlite:
            time.sleep(0.005)

    def wipe_deleted(self, *, however_large: bool = False) -> None:
        """SQLite zeroes what is deleted, but not earlier copies in its file or its `-wal` file.

        Every write waits while the file is rewritten, so a large one is only marked for later.
        """
        if not self.is_sqlite:
            return
        with self._connected(self._writers) as connection:
            sqlite.rewrite(driver(connection), however_large)
        deadline = time.monotonic() + sqlite.LOCKED_FILE_SECONDS
        while True:
            with self._connected(self._writers) as connection:
                if sqlite.try_to_empty_log(driver(connection)):
                    return
            if time.monotonic() > deadline:
                raise UnavailableError("a long read keeps deleted rows in the -wal file")
            time.sleep(0.1)

    def awaits_wiping(self) -> bool:
        with self.read() as connection:
            return self.is_sqlite and sqlite.erasures_left(driver(connection)) > 0

    def close(self) -> None:
        """Close idle connections. The database can still be used afterwards."""
        with suppress(IndexError):
            while True:
                self._spare_reader.pop()[1].close()
        for engine in (self._readers, self._snapshots, self._writers):
            engine.dispose()


def _run_all(connection: Connection, script: str) -> Any:
    """In one round trip. Citus, to pass a SET on to its workers, would send them all of it."""
    for statements in script.split(";") if on_citus(connection) else [script]:
        cursor = driver(connection).execute(statements)
    return cursor if on_sqlite(connection) else cursor.set_result(-1)


def _begin(erasing: bool, waits: Waits) -> str:
    # The try fails as soon as an erasure asks for the lock, so no writer ever queues behind one.
    erasure = "pg_advisory_xact_lock" if erasing else "pg_try_advisory_xact_lock_shared"
    return (
        f"BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '{waits.lock}s';"
        f" SET LOCAL idle_in_transaction_session_timeout = '{waits.idle}s';"
        f" SELECT {erasure}({_ERASURE_LOCK})"
    )


def _explained(error: BaseException, is_lost: bool) -> RecallError | None:
    """None for a fault of Recall's own."""
    reason = str(error).partition("\n")[0]
    outages = (exc.TimeoutError, psycopg.OperationalError, sqlite3.OperationalError)
    if isinstance(error, errors.LockNotAvailable):
        return BusyError(f"the database is busy: {reason}")
    if isinstance(error, errors.ReadOnlySqlTransaction):
        return UnavailableError("the database is read-only; use the primary server")
    if isinstance(error, errors.InsufficientPrivilege | errors.InvalidSchemaName):
        advice = "its role must own Recall's tables, and have CREATE on a schema to make them"
        return UnavailableError(f"the database refused: {reason}; {advice}")
    if isinstance(error, errors.SequenceGeneratorLimitExceeded):
        return ConflictError(f"the database has no ids left: {reason}")
    # SQLite raises the base class itself for a file that is damaged or not a database.
    if is_lost or isinstance(error, outages) or type(error) is sqlite3.DatabaseError:
        return UnavailableError(f"the database is unavailable: {reason}")
    return None


def driver(connection: Connection) -> Any:
    """The psycopg or sqlite3 connection underneath."""
    return connection.connection.dbapi_connection


def on_sqlite(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite"


def on_citus(connection: Connection) -> bool:
    return bool(connection.info.get("has_citus"))


def beside_erasure(connection: Connection) -> bool:
    """Whether items could be removed while this write runs, unless it locks those that it uses."""
    return bool(connection.info.get("beside_erasure"))


def lock_shared_state(connection: Connection) -> None:
    """Until this transaction ends, keep others from changing the schema, models or fits."""
    if not on_sqlite(connection):  # there, any write transaction already excludes all others
        connection.execute(select(func.pg_advisory_xact_lock(_SHARED_STATE_LOCK)))


def lock_new_users(connection: Connection, *, alone: bool) -> None:
    """Those who put users in experiments share this, and a change to experiments holds it alone."""
    if not on_sqlite(connection):
        lock = func.pg_advisory_xact_lock if alone else func.pg_advisory_xact_lock_shared
        connection.execute(select(lock(_NEW_USERS_LOCK)))


def last_id(connection: Connection, table: Table) -> int:
    """The highest that the table has ever given out."""
    if on_sqlite(connection):
        query = f"SELECT seq FROM sqlite_sequence WHERE name = '{table.name}'"
    else:
        query = f"SELECT pg_sequence_last_value(pg_get_serial_sequence('{table.name}', 'id'))"
    return connection.exec_driver_sql(query).scalar() or 0


def next_ids(connection: Connection, table: Table, count: int) -> Sequence[int]:
    """Ascending, for rows that this write is about to add."""
    if on_sqlite(connection):
        first = last_id(connection, table) + 1
        return range(first, first + count)
    sequence = f"pg_get_serial_sequence('{table.name}', 'id')::regclass"
    query = f"SELECT nextval((SELECT {sequence})) FROM generate_series(1, {count:d})"
    return sorted(connection.exec_driver_sql(query).scalars())


def set_last_id(connection: Connection, table: Table, last: int) -> None:
    if on_sqlite(connection):
        connection.exec_driver_sql("DELETE FROM sqlite_sequence WHERE name = ?", (table.name,))
        connection.exec_driver_sql("INSERT INTO sqlite_sequence VALUES (?, ?)", (table.name, last))
    elif last:
        connection.execute(select(func.setval(func.pg_get_serial_sequence(table.name, "id"), last)))
