"""Connections, and everything that differs between PostgreSQL and SQLite."""

import json
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import psycopg
from sqlalchemy import (
    ARRAY,
    URL,
    Column,
    Connection,
    CursorResult,
    Engine,
    Executable,
    FromClause,
    LargeBinary,
    Select,
    Table,
    bindparam,
    cast,
    create_engine,
    event,
    exc,
    func,
    make_url,
    select,
)
from sqlalchemy.dialects import postgresql, sqlite

from app.errors import InvalidInputError, UnavailableError

Rows = Sequence[Sequence[Any]]

WAIT_SECONDS = 30
_POOL_SIZE = 8
_SHARED_STATE_LOCK = int.from_bytes(b"recall")
_WRITERS_LOCK = _SHARED_STATE_LOCK + 1


class Database:
    """Three ways in: single reads, a consistent snapshot, and a write transaction."""

    def __init__(self, address: str) -> None:
        url = _parse(address)
        self.is_sqlite = url.drivername == "sqlite"
        self.location = url.set(query={}).render_as_string(hide_password=True)
        self._readers, self._writers = (_open_sqlite if self.is_sqlite else _open_postgresql)(url)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Each statement sees everything committed before it."""
        with _availability(), self._readers.connect() as connection:
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Every statement sees the same moment."""
        begin = "BEGIN" if self.is_sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
        with self.read() as connection:
            connection.exec_driver_sql(begin)
            yield connection  # closing the connection rolls back

    @contextmanager
    def write(self, *, alone: bool = False) -> Iterator[Connection]:
        """A transaction that is on disk when the block ends.

        With `alone`, as always on SQLite, no other write transaction runs beside it.
        """
        with _availability(), self._writers.begin() as connection:
            if self.is_sqlite:
                _when_unlocked(connection.connection.execute, "BEGIN IMMEDIATE")
            else:
                lock = f"pg_advisory_xact_lock{'' if alone else '_shared'}({_WRITERS_LOCK})"
                connection.exec_driver_sql(f"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT {lock}")
            yield connection

    def give_way(self) -> None:
        """Called between a long job's transactions: SQLite keeps no queue of waiting writers."""
        if self.is_sqlite:
            time.sleep(0.005)

    def close(self) -> None:
        self._readers.dispose()
        self._writers.dispose()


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


def _open_postgresql(url: URL) -> tuple[Engine, Engine]:
    def engine() -> Engine:
        return create_engine(
            url.set(drivername="postgresql+psycopg"),
            isolation_level="AUTOCOMMIT",  # transactions are begun by hand
            pool_size=_POOL_SIZE,
            max_overflow=0,
            pool_timeout=WAIT_SECONDS,
            hide_parameters=True,
            # Prepared statements break behind a pooler that shares sessions between transactions.
            connect_args={"prepare_threshold": None, "connect_timeout": 5},
        )

    return engine(), engine()


def _open_sqlite(url: URL) -> tuple[Engine, Engine]:
    path = Path(url.database or "")
    if not path.exists():
        path.touch(mode=0o600)

    def engine(pool_size: int, busy_seconds: float) -> Engine:
        made = create_engine(
            url,
            pool_size=pool_size,
            max_overflow=0,
            pool_timeout=WAIT_SECONDS,
            hide_parameters=True,
            connect_args={"isolation_level": None, "timeout": busy_seconds},
        )
        event.listen(made, "connect", _make_durable)
        return made

    return engine(_POOL_SIZE, WAIT_SECONDS), engine(1, 0)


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
    deadline = time.monotonic() + WAIT_SECONDS
    while True:
        try:
            execute(statement)
            return
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
            time.sleep(0.001)


@contextmanager
def _availability() -> Iterator[None]:
    try:
        yield
    except (exc.DBAPIError, exc.TimeoutError, psycopg.Error, sqlite3.Error) as error:
        cause = getattr(error, "orig", error)
        outage = (exc.TimeoutError, psycopg.OperationalError, sqlite3.OperationalError)
        # SQLite raises the base class itself for a file that is damaged or not a database.
        if not isinstance(cause, outage) and type(cause) is not sqlite3.DatabaseError:
            raise
        reason = str(cause).partition("\n")[0]
        raise UnavailableError(f"the database is unavailable: {reason}") from error


def _on_sqlite(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite"


def lock_shared_state(connection: Connection) -> None:
    """Until this transaction ends, keep others from changing the schema, models or fits."""
    if not _on_sqlite(connection):  # there, any write transaction already excludes all others
        connection.execute(select(func.pg_advisory_xact_lock(_SHARED_STATE_LOCK)))


class Keyed:
    """A statement over a list of keys of any length, which it sees as a table."""

    def __init__(self, build: Callable[[FromClause], Executable], **columns: Column[Any]) -> None:
        self._names = tuple(columns)
        listed = func.json_each(bindparam("keys")).table_valued("value")
        fields = (
            func.json_extract(listed.c.value, f"$[{position}]").label(name)
            for position, name in enumerate(columns)
        )
        self._sqlite = build(select(*fields).subquery("keys"))
        self._postgresql = build(_unnested(columns))

    def __call__(
        self, connection: Connection, keys: Rows, **values: Any
    ) -> CursorResult[*tuple[Any, ...]]:
        if _on_sqlite(connection):
            return connection.execute(self._sqlite, {"keys": json.dumps(keys), **values})
        return connection.execute(self._postgresql, _arrays(self._names, keys) | values)


def _unnested(columns: dict[str, Column[Any]]) -> FromClause:
    arrays = (bindparam(f"{name}_list", type_=ARRAY(c.type)) for name, c in columns.items())
    return func.unnest(*arrays).table_valued(*columns).render_derived("keys")


def _arrays(names: Sequence[str], rows: Rows) -> dict[str, list[Any]]:
    return {f"{name}_list": [row[n] for row in rows] for n, name in enumerate(names)}


def read_columns(connection: Connection, query: Select[*tuple[Any, ...]]) -> list[Any]:
    """Each column as a list, or a binary one as its values joined: far quicker than by rows."""
    columns = query.subquery().c
    binary = [isinstance(column.type, LargeBinary) for column in columns]
    pairs = zip(columns, binary, strict=True)
    if _on_sqlite(connection):
        whole = (
            cast(func.group_concat(c, ""), LargeBinary) if joined else func.json_group_array(c)
            for c, joined in pairs
        )
        row: Any = connection.execute(select(*whole)).one()
        return [
            v or b"" if joined else json.loads(v) for v, joined in zip(row, binary, strict=True)
        ]
    whole = (func.string_agg(c, b"") if joined else func.array_agg(c) for c, joined in pairs)
    compiled = select(*whole).compile(connection, compile_kwargs={"render_postcompile": True})
    cursor: Any = connection.connection.cursor(binary=True)
    with cursor:
        row = cursor.execute(str(compiled), compiled.params).fetchone()
    return [v or (b"" if joined else []) for v, joined in zip(row, binary, strict=True)]


def insert_rows(connection: Connection, table: Table, rows: Rows) -> None:
    """Add rows that hold every column, in the table's order."""
    if not rows:
        return
    if _on_sqlite(connection):
        marks = ", ".join("?" * len(table.c))
        connection.exec_driver_sql(f"INSERT INTO {table.name} VALUES ({marks})", list(rows))
        return
    cursor: Any = connection.connection.cursor()
    with cursor, cursor.copy(f"COPY {table.name} FROM STDIN (FORMAT BINARY)") as copy:
        copy.set_types(_postgresql_types(table))
        for row in rows:
            copy.write_row(row)


@cache
def _postgresql_types(table: Table) -> list[str]:
    dialect = postgresql.dialect()  # type: ignore[no-untyped-call]
    return [column.type.compile(dialect).partition(" COLLATE")[0].lower() for column in table.c]


class Upsert:
    """Insert rows in the order given. Where `key` is taken, set only the columns in `update`."""

    def __init__(
        self, columns: Sequence[Column[Any]], key: Sequence[str], update: Sequence[str] = ()
    ) -> None:
        self._table, self._names = columns[0].table, [column.name for column in columns]
        self._key, self._update = key, update
        self._source = select(_unnested(dict(zip(self._names, columns, strict=True))))

    @cache  # noqa: B019 (instances are module constants)
    def _statement(self, on_sqlite: bool) -> Any:
        insert: Any = (
            sqlite.insert(self._table)
            if on_sqlite
            else postgresql.insert(self._table).from_select(self._names, self._source)
        )
        changes = {name: insert.excluded[name] for name in self._update}
        statement = (
            insert.on_conflict_do_update(index_elements=self._key, set_=changes)
            if changes
            else insert.on_conflict_do_nothing(index_elements=self._key)
        )
        if on_sqlite:
            return str(statement.compile(dialect=sqlite.dialect(), column_keys=self._names))
        return statement

    def __call__(self, connection: Connection, rows: Rows) -> None:
        if not rows:
            return
        if _on_sqlite(connection):
            connection.exec_driver_sql(self._statement(True), list(rows))
        else:
            connection.execute(self._statement(False), _arrays(self._names, rows))
