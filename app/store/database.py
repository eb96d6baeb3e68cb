"""Connections and transactions, on PostgreSQL and on SQLite."""

import sqlite3
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psycopg
from pydantic_core import from_json
from sqlalchemy import (
    URL,
    Connection,
    Engine,
    Table,
    create_engine,
    event,
    exc,
    func,
    make_url,
    select,
)

from app.errors import BusyError, InvalidInputError, UnavailableError

CONNECTIONS = 12
"""The most in each of a process's three pools, opened as they are needed."""

_WAIT_SECONDS = 30
_LOCKED_FILE_SECONDS = 10
_SHARED_STATE_LOCK = int.from_bytes(b"recall")
_WRITERS_LOCK = _SHARED_STATE_LOCK + 1
# So that a server that has vanished from the network is noticed in seconds, not hours.
_TIMEOUTS = {"connect_timeout": 3, "tcp_user_timeout": 10_000, "keepalives_idle": 5}
# Planning costs more than running a look-up by keys, so one plan serves for any keys. PostgreSQL
# cannot see how few they are, and would rather read a small table whole.
_BY_INDEX = (
    "SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET enable_hashjoin = off;"
    " SET enable_mergejoin = off; SET jit = off"
)


class Database:
    """Three ways in: single reads, a consistent snapshot, and a write transaction."""

    def __init__(self, address: str, *, must_exist: bool = False) -> None:
        url = _parse(address)
        self.is_sqlite = url.drivername == "sqlite"
        if self.is_sqlite and not (path := Path(url.database or "")).exists():
            if must_exist:
                raise InvalidInputError(f"there is no database at {path}")
            path.touch(mode=0o600)
        self.location = url.set(query={}).render_as_string(hide_password=True)
        opened = (_open_sqlite if self.is_sqlite else _open_postgresql)(url)
        self._readers, self._snapshots, self._writers = self._engines = opened

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Each statement sees everything committed before it."""
        with self._connected(self._readers) as connection:
            yield connection

    @contextmanager
    def snapshot(self, *, by_index: bool = False) -> Iterator[Connection]:
        """Every statement sees the same moment. With `by_index`, none reads a whole table."""
        begin = "BEGIN" if self.is_sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
        if by_index and not self.is_sqlite:
            begin += "; " + _BY_INDEX.replace("SET", "SET LOCAL")
        with self._connected(self._snapshots) as connection:
            driver(connection).execute(begin)
            yield connection  # closing the connection rolls back

    @contextmanager
    def write(self, *, alone: bool = False, patient: bool = True) -> Iterator[Connection]:
        """A transaction that is on disk when the block ends.

        With `alone`, as always on SQLite, no other write transaction runs beside it.
        """
        with self._connected(self._writers) as connection:
            session = driver(connection)
            if self.is_sqlite:
                _when_unlocked(session.execute, "BEGIN IMMEDIATE")
            else:
                lock = f"pg_advisory_xact_lock{'' if alone else '_shared'}({_WRITERS_LOCK})"
                hurry = "" if patient else "; SET LOCAL lock_timeout = '20ms'"
                session.execute(f"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT {lock}{hurry}")
            try:
                yield connection
            except BaseException:
                with suppress(psycopg.Error, sqlite3.Error):  # the first error is the one to tell
                    session.rollback()
                raise
            session.commit()

    @contextmanager
    def _connected(self, engine: Engine) -> Iterator[Connection]:
        try:
            with engine.connect() as connection:
                session = driver(connection)
                try:
                    yield connection
                finally:
                    # After a restart all pooled connections are dead, and each would fail once.
                    if getattr(session, "broken", False):
                        connection.invalidate()
                        self.close()
        except (exc.DBAPIError, exc.TimeoutError, psycopg.Error, sqlite3.Error) as error:
            cause = getattr(error, "orig", error)
            if not _is_outage(cause):
                raise
            reason = str(cause).partition("\n")[0]
            is_busy = isinstance(cause, psycopg.errors.LockNotAvailable)
            raise (BusyError if is_busy else UnavailableError)(
                f"the database is unavailable: {reason}"
            ) from error

    def give_way(self) -> None:
        """Called between a long job's transactions: SQLite keeps no queue of waiting writers."""
        if self.is_sqlite:
            time.sleep(0.005)

    def close(self) -> None:
        """Close idle connections. The database can still be used afterwards."""
        for engine in self._engines:
            engine.dispose()


def _parse(address: str) -> URL:
    expected = "DATABASE_URL: must be postgresql://user:password@host/name or sqlite:///path"
    try:
        url = make_url(address)
    except (exc.ArgumentError, ValueError):
        raise InvalidInputError(expected) from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        if "@" in (url.host or ""):  # the rest of the password, which errors would then show
            raise InvalidInputError("DATABASE_URL: write an '@' in the password as %40")
        return url.set(drivername="postgresql")
    if url.drivername != "sqlite" or url.host or url.database in (None, "", ":memory:"):
        raise InvalidInputError(expected)
    return url


def _open_postgresql(url: URL) -> tuple[Engine, ...]:
    def engine(*, by_index: bool) -> Engine:
        made = create_engine(
            url.set(drivername="postgresql+psycopg"),
            isolation_level="AUTOCOMMIT",  # transactions are begun by hand
            pool_size=CONNECTIONS,
            max_overflow=0,
            pool_timeout=_WAIT_SECONDS,
            pool_use_lifo=True,
            hide_parameters=True,
            json_deserializer=from_json,
            connect_args={"prepare_threshold": None, **_TIMEOUTS, **url.query},
        )
        if by_index:
            event.listen(made, "connect", _keep_plans)
        return made

    return engine(by_index=True), engine(by_index=False), engine(by_index=True)


def _keep_plans(session: psycopg.Connection[Any], _record: object) -> None:
    # A pooler such as PgBouncer gives a process id of its own. Behind one, sessions are shared
    # between clients, so nothing may be prepared or set on them.
    is_direct = session.execute("SELECT pg_backend_pid()").fetchone() == (session.info.backend_pid,)
    if is_direct:
        session.execute(_BY_INDEX)
        session.prepare_threshold = sys.maxsize  # only where a statement asks for it


def _open_sqlite(url: URL) -> tuple[Engine, ...]:
    def engine(pool_size: int, busy_seconds: float) -> Engine:
        made = create_engine(
            url,
            pool_size=pool_size,
            max_overflow=0,
            pool_timeout=_WAIT_SECONDS,
            hide_parameters=True,
            connect_args={"isolation_level": None, "timeout": busy_seconds},
        )
        event.listen(made, "connect", _make_durable)
        return made

    return engine(CONNECTIONS, _WAIT_SECONDS), engine(CONNECTIONS, _WAIT_SECONDS), engine(1, 0)


def _make_durable(connection: sqlite3.Connection, _record: object) -> None:
    for pragma in (
        "journal_mode = WAL",
        "synchronous = FULL",
        "foreign_keys = ON",
        "secure_delete = ON",
    ):
        _when_unlocked(connection.execute, f"PRAGMA {pragma}")


def _when_unlocked(execute: Callable[[str], object], statement: str) -> None:
    # SQLite's own wait backs off to 100 ms, and would miss the gaps that `give_way` leaves.
    deadline = time.monotonic() + _LOCKED_FILE_SECONDS
    while True:
        try:
            execute(statement)
            return
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
            time.sleep(0.001)


def _is_outage(error: BaseException) -> bool:
    outages = (exc.TimeoutError, psycopg.OperationalError, sqlite3.OperationalError)
    # SQLite raises the base class itself for a file that is damaged or not a database.
    return isinstance(error, outages) or type(error) is sqlite3.DatabaseError


def driver(connection: Connection) -> Any:
    """The psycopg or sqlite3 connection underneath."""
    return connection.connection.dbapi_connection


def on_sqlite(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite"


def lock_shared_state(connection: Connection) -> None:
    """Until this transaction ends, keep others from changing the schema, models or fits."""
    if not on_sqlite(connection):  # there, any write transaction already excludes all others
        connection.execute(select(func.pg_advisory_xact_lock(_SHARED_STATE_LOCK)))


def last_id(connection: Connection, table: Table) -> int:
    """The highest that the table has ever given out."""
    if on_sqlite(connection):
        query = f"SELECT seq FROM sqlite_sequence WHERE name = '{table.name}'"
    else:
        query = f"SELECT pg_sequence_last_value(pg_get_serial_sequence('{table.name}', 'id'))"
    return connection.exec_driver_sql(query).scalar() or 0


def set_last_id(connection: Connection, table: Table, last: int) -> None:
    if on_sqlite(connection):
        connection.exec_driver_sql("DELETE FROM sqlite_sequence WHERE name = ?", (table.name,))
        connection.exec_driver_sql("INSERT INTO sqlite_sequence VALUES (?, ?)", (table.name, last))
    elif last:
        connection.execute(select(func.setval(func.pg_get_serial_sequence(table.name, "id"), last)))
