"""Copying a whole database, which may be of the other kind."""

from collections.abc import Iterator

from sqlalchemy import JSON, Connection, Table, delete, exists, func, insert, select, tuple_

from app.errors import ConflictError, InvalidInputError
from app.progress import Progress
from app.store.engine.database import (
    FOR_WHOLE_DATABASES,
    Database,
    last_id,
    lock_new_users,
    lock_shared_state,
    set_last_id,
)
from app.store.engine.migrate import is_up_to_date, migrate
from app.store.engine.sql import Tuples, insert_rows
from app.store.tables import (
    api_keys,
    configurations,
    fits,
    items,
    metadata,
    models,
    revisions,
    snapshots,
    users,
)

_PAGE_ROWS = 20_000


def copy_database(source: Database, target: Database, progress: Progress) -> dict[str, int]:
    """As the source stood at one moment, in one transaction. Returns each table's row count."""
    if not is_up_to_date(source):
        raise InvalidInputError("the source is not Recall's, or is old; run `recall models` on it")
    migrate(target)
    counts = {}
    with source.snapshot() as reader, target.write(waits=FOR_WHOLE_DATABASES) as writer:
        lock_new_users(writer, alone=True)
        lock_shared_state(writer)
        # A database that has only been opened holds the first model, and no more.
        in_use = [exists().select_from(table) for table in (users, items, api_keys, fits)]
        if any(writer.execute(select(*in_use, exists().where(configurations.c.number > 1))).one()):
            raise ConflictError(f"{target.location} is in use; copy into an empty database")
        for table in (configurations, models, revisions):
            writer.execute(delete(table))
        for table in metadata.sorted_tables:
            if table is snapshots:  # large, and made again as they are needed
                continue
            total, done = reader.execute(select(func.count()).select_from(table)).scalar_one(), 0
            for rows in _pages(reader, table):
                if any(isinstance(column.type, JSON) for column in table.c):
                    named = [dict(zip(table.c.keys(), row, strict=True)) for row in rows]
                    writer.execute(insert(table), named)
                else:
                    insert_rows(writer, table, rows)
                done += len(rows)
                progress(f"Copying {table.name}", done / total)
            counts[table.name] = done
        # Not from the highest id: an erased item's may be in a model, and must not be used again.
        set_last_id(writer, items, last_id(reader, items))
        set_last_id(writer, fits, last_id(reader, fits))
    return counts


def _pages(connection: Connection, table: Table) -> Iterator[Tuples]:
    key = list(table.primary_key)
    page = first = select(table).order_by(*key).limit(_PAGE_ROWS)
    while rows := connection.execute(page).all():
        yield [tuple(row) for row in rows]
        page = first.where(tuple_(*key) > tuple(getattr(rows[-1], column.name) for column in key))
