"""Statements over many rows at once, written once in SQLAlchemy for both databases.

Each is compiled once and handed straight to the driver, because running it through SQLAlchemy
would add half as much again to a read (benchmarks/statements.py).
"""

import time
from collections.abc import Callable, Iterable, Sequence, Sized
from contextlib import closing
from functools import cache
from itertools import accumulate, count, groupby
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic_core import to_json
from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    FromClause,
    Integer,
    LargeBinary,
    Table,
    Text,
    bindparam,
    cast,
    func,
    literal_column,
    select,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from app.pacing import may_pause
from app.store.database import driver, on_citus, on_sqlite
from app.store.pipeline import Statement, hold, send, send_held
from app.store.sharding import names_a_user

Rows = Sequence[Sequence[Any]]

_PLAN_SECONDS = 2
_MANY_ROWS = 50
_FETCH_ROWS = 1_000  # a fetch holds Python's lock, and other requests are waiting for it


class _Compiled:
    def __init__(self, statement: Any, connection: Connection, **options: Any) -> None:
        self.statement, dialect = statement, connection.dialect
        compiled = statement.compile(dialect=dialect, **options)
        self.sql, self._defaults, self.order = str(compiled), compiled.params, compiled.positiontup
        columns = getattr(statement, "selected_columns", ())
        self._gives_rows = len(columns) > 0
        # SQLite has no booleans or JSON of its own; psycopg gives both ready made.
        readers = (c.type.result_processor(dialect, None) for c in columns if self.order)
        self._readers = [(n, read) for n, read in enumerate(readers) if read]

    def run(self, connection: Connection, values: dict[str, Any], *, keep_plan: bool) -> list[Any]:
        values = self._defaults | values
        if self.order is None:
            # A plan made for a small table is ruinous once it has grown, so none is kept for long.
            sql = f"{self.sql} -- {time.monotonic() // _PLAN_SECONDS}"
            statement = Statement(sql, values, keep_plan)
            if keep_plan and not self._gives_rows and hold(connection, statement):
                return []
            cursor = send(connection, statement)
            if not self._gives_rows:
                return []
        else:
            cursor = driver(connection).execute(self.sql, [values[name] for name in self.order])
        rows: list[Any] = []
        with closing(cursor):  # one that is left half read keeps SQLite's view in the past
            while True:
                may_pause()
                fetched = cursor.fetchmany(_FETCH_ROWS)
                rows += self._converted(fetched) if self._readers and fetched else fetched
                if len(fetched) < _FETCH_ROWS:
                    return rows

    def _converted(self, rows: Rows) -> Iterable[Any]:
        columns: list[Any] = list(zip(*rows, strict=True))
        for n, read in self._readers:
            columns[n] = map(read, columns[n])
        return zip(*columns, strict=True)


def _listed(columns: dict[str, Column[Any]], connection: Connection) -> FromClause:
    """The parameter `listed`, a JSON list of lists, as a table."""
    fields: list[ColumnElement[Any]] = []
    if on_sqlite(connection):
        source = func.json_each(bindparam("listed", "")).table_valued("value")
        for n, name in enumerate(columns):
            fields.append(
                func.json_extract(source.c.value, literal_column(f"'$[{n}]'")).label(name)
            )
    else:
        as_json = cast(bindparam("listed", "", Text), postgresql.JSONB)
        source = func.jsonb_array_elements(as_json).table_valued("value")
        joined, starts = bindparam("bytes", b"", LargeBinary), count(len(columns))

        def cell(n: int, kind: Any) -> ColumnElement[Any]:
            return cast(source.c.value.op("->>", return_type=Text)(literal_column(str(n))), kind)

        for n, (name, column) in enumerate(columns.items()):
            if isinstance(column.type, LargeBinary):
                value = func.substr(joined, cell(next(starts), Integer), cell(n, Integer))
                fields.append(value.label(name))
            else:
                fields.append(cell(n, column.type).label(name))
    # PostgreSQL guesses 100 keys, and for so many users' events would read the whole table.
    told = None if on_sqlite(connection) else bindparam("listed_count", 0, Integer)
    return select(*fields).limit(told).subquery("keys")


def _of_one_user(listed: FromClause, user_key: str) -> FromClause:
    """The same keys with their user as a parameter, by which Citus can pick the shard."""
    user = bindparam("listed_user", "", Text).label(user_key)
    return (
        select(*(user if c.name == user_key else c for c in listed.c))
        .select_from(listed)
        .subquery("own")
    )


def _with_bytes_apart(rows: Rows, positions: Sequence[int]) -> tuple[Rows, bytes]:
    """JSON is slow to carry bytes. So they go joined, and each row ends with where its own are."""
    columns: list[Any] = list(zip(*rows, strict=True))
    joined = b""
    for n in positions:
        sizes = [None if value is None else len(value) for value in columns[n]]
        columns.append(
            list(accumulate((size or 0 for size in sizes[:-1]), initial=len(joined) + 1))
        )
        joined += b"".join(filter(None, columns[n]))
        columns[n] = sizes
    return list(zip(*columns, strict=True)), joined


class Keyed:
    """A statement over a list of keys of any length, which it sees as a table.

    If the keys name users, Citus runs it for each in turn, in name order and on that user's node.
    So it must not aggregate, sort or limit across users.
    """

    def __init__(self, build: Callable[[FromClause], Any], **columns: Column[Any]) -> None:
        self._build, self._columns = build, columns
        self._compiled: dict[tuple[str, bool], _Compiled] = {}
        self._binary = [
            n for n, c in enumerate(columns.values()) if isinstance(c.type, LargeBinary)
        ]
        self._user = next((n for n, c in enumerate(columns.values()) if names_a_user(c)), None)

    def __call__(self, connection: Connection, keys: Rows, **values: Any) -> list[Any]:
        if self._user is None or not on_citus(connection):
            return self._run(connection, keys, values)
        user_of, rows = itemgetter(self._user), []
        for user, own in groupby(sorted(keys, key=user_of), user_of):
            rows += self._run(connection, list(own), values | {"listed_user": user})
        return rows

    def _run(self, connection: Connection, keys: Rows, values: dict[str, Any]) -> list[Any]:
        form = connection.dialect.name, "listed_user" in values
        if form not in self._compiled:
            listed = _listed(self._columns, connection)
            if self._user is not None and "listed_user" in values:
                listed = _of_one_user(listed, [*self._columns][self._user])
            self._compiled[form] = _Compiled(self._build(listed), connection)
        if self._binary and keys:
            keys, values["bytes"] = _with_bytes_apart(keys, self._binary)
        values["listed"], values["listed_count"] = to_json(keys).decode(), len(keys)
        return self._compiled[form].run(connection, values, keep_plan=len(keys) < _MANY_ROWS)


class Upsert:
    """Insert rows in the order given. Where `key` is taken, set only the columns in `update`."""

    def __init__(
        self, columns: Sequence[Column[Any]], key: Sequence[str] = (), update: Sequence[str] = ()
    ) -> None:
        self._table, self._key, self._update = columns[0].table, key, update
        self._names = [column.name for column in columns]
        self._sqlite: _Compiled | None = None
        self._postgresql = Keyed(
            lambda rows: self._on_conflict(
                postgresql.insert(self._table).from_select(self._names, select(rows))
            ),
            **dict(zip(self._names, columns, strict=True)),
        )

    def _on_conflict(self, insert: Any) -> Any:
        if changes := {name: insert.excluded[name] for name in self._update}:
            return insert.on_conflict_do_update(index_elements=self._key, set_=changes)
        return insert.on_conflict_do_nothing(index_elements=self._key) if self._key else insert

    def __call__(self, connection: Connection, rows: Rows) -> None:
        if rows and on_sqlite(connection):
            if self._sqlite is None:
                statement = self._on_conflict(sqlite.insert(self._table))
                self._sqlite = _Compiled(statement, connection, column_keys=self._names)
            if self._sqlite.order != self._names:  # SQLAlchemy keeps to the table's order
                rows = list(map(itemgetter(*map(self._names.index, self._sqlite.order)), rows))
            driver(connection).executemany(self._sqlite.sql, rows)
        elif rows:
            self._postgresql(connection, rows)


@cache
def _plain_insert(table: Table) -> Upsert:
    return Upsert(list(table.c))


def insert_rows(connection: Connection, table: Table, rows: Rows) -> None:
    """Add rows that hold every column, in the table's order."""
    if on_sqlite(connection) or len(rows) < _MANY_ROWS:
        _plain_insert(table)(connection, rows)
        return
    send_held(connection)
    types = [column.type.compile(connection.dialect).partition(" COLLATE")[0] for column in table.c]
    with driver(connection).cursor().copy(f"COPY {table.name} FROM STDIN (FORMAT BINARY)") as copy:
        copy.set_types([name.lower() for name in types])
        for row in rows:
            copy.write_row(row)


def slices(*groups: Sized) -> list[slice]:
    """Where each group of columns lies in a row that has them in turn, and then the rest."""
    starts = [0, *accumulate(map(len, groups))]
    return list(map(slice, starts, [*starts[1:], None]))


class Packed(FunctionElement[Any]):
    """An aggregate: all of a group's integers as one value, for `unpacked`."""

    inherit_cache = True


@compiles(Packed, "postgresql")
def _as_bytes(packed: Packed, compiler: SQLCompiler, **options: Any) -> str:
    return f"string_agg(int8send({compiler.process(packed.clauses, **options)}), '')"


@compiles(Packed, "sqlite")
def _as_text(packed: Packed, compiler: SQLCompiler, **options: Any) -> str:
    return f"group_concat({compiler.process(packed.clauses, **options)})"


def unpacked(groups: Sequence[Any]) -> NDArray[np.int64]:
    if groups and isinstance(groups[0], str):
        return np.fromstring(",".join(groups), np.int64, sep=",")
    return np.frombuffer(b"".join(groups), ">i8").astype(np.int64)
