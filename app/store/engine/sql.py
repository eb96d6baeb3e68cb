"""Statements over many rows at once, written once in SQLAlchemy for both databases.

Each is compiled once and handed straight to the driver, because running it through SQLAlchemy
would add half as much again to a read.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import groupby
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
    String,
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

from app.store.engine.database import driver, on_citus, on_sqlite
from app.store.engine.sharding import names_a_user

Tuples = Sequence[Sequence[Any]]

_MANY_ROWS = 50
_ONE_USER = bindparam("listed_user", "", Text)


class _Compiled:
    def __init__(self, statement: Any, connection: Connection, **options: Any) -> None:
        self.statement, dialect = statement, connection.dialect
        compiled = statement.compile(dialect=dialect, **options)
        self.sql, self._defaults, self.order = str(compiled), compiled.params, compiled.positiontup
        columns = getattr(statement, "selected_columns", ())
        self._gives_rows = len(columns) > 0
        self._is_small = all(isinstance(column.type, Integer | String) for column in columns)
        # SQLite has no booleans or JSON of its own; psycopg gives both ready made.
        readers = (c.type.result_processor(dialect, None) for c in columns if self.order)
        self._readers = [(n, read) for n, read in enumerate(readers) if read]

    def run(self, connection: Connection, values: dict[str, Any], prepare: bool) -> list[Any]:
        values, session = self._defaults | values, driver(connection)
        if self.order is None:
            # A cursor that is used again keeps its converters, but also holds its last rows.
            kept = connection.info if prepare and self._is_small else {}
            cursor: Any = kept.get(self) or kept.setdefault(self, session.cursor(binary=True))
            cursor.execute(self.sql, values, prepare=prepare)
            return list(cursor.fetchall()) if self._gives_rows else []
        rows = session.execute(self.sql, [values[name] for name in self.order]).fetchall()
        if not (rows and self._readers):
            return list(rows)
        columns: list[Any] = list(zip(*rows, strict=True))
        for n, read in self._readers:
            columns[n] = map(read, columns[n])
        return list(zip(*columns, strict=True))


def _listed(columns: dict[str, Column[Any]], connection: Connection) -> FromClause:
    """The parameter `listed`, a JSON list of lists, as a table."""
    fields: list[ColumnElement[Any]] = []
    if on_sqlite(connection):
        source = func.json_each(bindparam("listed", "")).table_valued("value")
        for n, name in enumerate(columns):
            path: ColumnElement[str] = literal_column(f"'$[{n}]'")
            fields.append(func.json_extract(source.c.value, path).label(name))
    else:
        as_json = cast(bindparam("listed", "", Text), postgresql.JSONB)
        source = func.jsonb_array_elements(as_json).table_valued("value")
        for n, (name, column) in enumerate(columns.items()):
            cell = source.c.value.op("->>", return_type=Text)(literal_column(str(n)))
            fields.append(cast(cell, column.type).label(name))
    # PostgreSQL guesses 100 keys, and for so many users' events would read the whole table.
    told = None if on_sqlite(connection) else bindparam("listed_count", 0, Integer)
    return select(*fields).limit(told).subquery("keys")


def _of_one_user(listed: FromClause, user_key: str) -> FromClause:
    """The same keys with their user as a parameter, by which Citus can pick the shard."""
    user = _ONE_USER.label(user_key)
    columns = (user if column.name == user_key else column for column in listed.c)
    return select(*columns).select_from(listed).subquery("own")


class Keyed:
    """A statement over a list of keys of any length, which it sees as a table.

    If the keys name users, Citus runs it for each in turn, in name order and on that user's node.
    So it must not aggregate, sort or limit across users.

    A plan that was made for a small table can be ruinous once it has grown. So `prepare` is only
    for statements that reach each table by an outer join from the keys, or with `Among`.
    """

    def __init__(
        self, build: Callable[[FromClause], Any], prepare: bool = False, **columns: Column[Any]
    ) -> None:
        self._build, self._prepare, self._columns = build, prepare, columns
        self._compiled: dict[tuple[str, bool], _Compiled] = {}
        self._user = next((n for n, c in enumerate(columns.values()) if names_a_user(c)), None)

    def __call__(self, connection: Connection, keys: Tuples, **values: Any) -> list[Any]:
        if not keys:
            return []
        if self._user is None or not on_citus(connection):
            return self._run(connection, keys, values)
        user_of, rows = itemgetter(self._user), []
        for user, own in groupby(sorted(keys, key=user_of), user_of):
            rows += self._run(connection, list(own), values | {"listed_user": user})
        return rows

    def _run(self, connection: Connection, keys: Tuples, values: dict[str, Any]) -> list[Any]:
        form = connection.dialect.name, "listed_user" in values
        if form not in self._compiled:
            listed = _listed(self._columns, connection)
            if self._user is not None and "listed_user" in values:
                listed = _of_one_user(listed, [*self._columns][self._user])
            told = {"of_one_user": "listed_user" in values}
            self._compiled[form] = _Compiled(self._build(listed), connection, compile_kwargs=told)
        values["listed"], values["listed_count"] = to_json(keys).decode(), len(keys)
        return self._compiled[form].run(connection, values, self._prepare)


class Matching:
    """A statement on the rows whose `column` has one of some values. See `Keyed` on `prepare`."""

    def __init__(self, statement: Any, column: Column[Any], *, prepare: bool = False) -> None:
        def narrowed(keys: FromClause) -> Any:
            if prepare:
                return statement.where(Among(column, keys.c.wanted))
            if statement.is_select:
                return statement.join(keys, keys.c.wanted == column)
            return statement.where(column.in_(select(keys)))

        self._keyed = Keyed(narrowed, prepare, wanted=column)

    def __call__(self, connection: Connection, wanted: Iterable[Any], **values: Any) -> list[Any]:
        return self._keyed(connection, [(each,) for each in wanted], **values)


class Upsert:
    """Insert rows in the order given. Where `key` is taken, set only the columns in `update`."""

    def __init__(
        self, columns: Sequence[Column[Any]], key: Sequence[str] = (), update: Sequence[str] = ()
    ) -> None:
        self._table, self._key, self._update = columns[0].table, key, update
        self._names = [column.name for column in columns]
        self._has_bytes = any(isinstance(column.type, LargeBinary) for column in columns)
        self._row_by_row: dict[bool, _Compiled] = {}
        self._as_keys = Keyed(
            lambda rows: self._on_conflict(
                postgresql.insert(self._table).from_select(self._names, select(rows))
            ),
            True,
            **dict(zip(self._names, columns, strict=True)),
        )

    def _on_conflict(self, insert: Any) -> Any:
        if changes := {name: insert.excluded[name] for name in self._update}:
            return insert.on_conflict_do_update(index_elements=self._key, set_=changes)
        return insert.on_conflict_do_nothing(index_elements=self._key) if self._key else insert

    def __call__(self, connection: Connection, rows: Tuples) -> None:
        if not rows:
            return
        if not ((is_sqlite := on_sqlite(connection)) or self._has_bytes):
            self._as_keys(connection, rows)
            return
        if is_sqlite not in self._row_by_row:
            statement = self._on_conflict((sqlite if is_sqlite else postgresql).insert(self._table))
            self._row_by_row[is_sqlite] = _Compiled(statement, connection, column_keys=self._names)
        compiled = self._row_by_row[is_sqlite]
        values: Iterable[Any] = rows
        if compiled.order is None:
            values = (dict(zip(self._names, row, strict=True)) for row in rows)
        elif compiled.order != self._names:  # SQLAlchemy keeps to the table's order
            values = map(itemgetter(*map(self._names.index, compiled.order)), rows)
        driver(connection).cursor().executemany(compiled.sql, values)


@cache
def _plain_insert(table: Table) -> Upsert:
    return Upsert(list(table.c))


def insert_rows(connection: Connection, table: Table, rows: Tuples) -> None:
    """Add rows that hold every column, in the table's order."""
    if on_sqlite(connection) or len(rows) < _MANY_ROWS:
        _plain_insert(table)(connection, rows)
        return
    types = [column.type.compile(connection.dialect).partition(" COLLATE")[0] for column in table.c]
    with driver(connection).cursor().copy(f"COPY {table.name} FROM STDIN (FORMAT BINARY)") as copy:
        copy.set_types([name.lower() for name in types])
        for row in rows:
            copy.write_row(row)


class Among(FunctionElement[bool]):
    """`Among(column, keys.c.name)` is IN, in the form that PostgreSQL always takes by an index."""

    inherit_cache = True

    def __init__(self, column: ColumnElement[Any], listed: ColumnElement[Any]) -> None:
        super().__init__(column, select(listed).correlate(None).scalar_subquery())


@compiles(Among)
def _as_in(among: Among, compiler: SQLCompiler, **options: Any) -> str:
    column, listed = (compiler.process(part, **options) for part in among.clauses)
    form = "{} IN {}" if compiler.dialect.name == "sqlite" else "{} = ANY(ARRAY{})"
    if options.get("of_one_user"):  # Citus needs to see the user, to pick their shard
        form, listed = "{} = {}", compiler.process(_ONE_USER, **options)
    return form.format(column, listed)


class Packed(FunctionElement[Any]):
    """An aggregate: all of a group's integers as one value, for `unpacked`. Nulls are left out."""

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
