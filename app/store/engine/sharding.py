"""Spreading the tables over a Citus cluster. Where each goes follows from its key."""

from typing import Any

from sqlalchemy import Column, Connection, Table, func, select, text

from app.errors import ConflictError
from app.store.engine.database import (
    FOR_WHOLE_DATABASES,
    Database,
    driver,
    lock_shared_state,
    on_citus,
)
from app.store.tables import metadata, statements, users

_SETTINGS = {
    "citus.propagate_set_commands": "local",  # so that workers keep to a lock timeout
    # One connection to each node: one view of it, in which users' and shared rows can both change.
    "citus.multi_shard_modify_mode": "sequential",
    "citus.max_adaptive_executor_pool_size": "1",
}


def names_a_user(column: Column[Any]) -> bool:
    return column is users.c.name or (column.name == "user_name" and column.primary_key)


def shard_key(table: Table) -> str | None:
    """None for a table that all users share, which every node then holds whole."""
    if table is statements:  # found by id alone, and written with every xAPI statement
        return statements.c.id.name
    return next((column.name for column in table.primary_key if names_a_user(column)), None)


def _spread_tables(connection: Connection) -> set[str]:
    return set(connection.scalars(text("SELECT logicalrelid::text FROM pg_dist_partition")))


def is_distributed(connection: Connection) -> bool:
    return on_citus(connection) and users.name in _spread_tables(connection)


def distribute_tables(connection: Connection) -> None:
    """Those that are not yet, with their rows."""
    connection.exec_driver_sql("SET LOCAL citus.multi_shard_modify_mode = sequential")
    # Listed first, since Citus also takes note of tables that refer to a reference table.
    done = _spread_tables(connection)
    left = [table for table in metadata.sorted_tables if table.name not in done]
    for table in sorted(left, key=lambda table: (bool(shard_key(table)), table is not users)):
        if key := shard_key(table):
            beside = "none" if table is users else users.name
            call = text("SELECT create_distributed_table(:table, :key, colocate_with => :beside)")
            connection.execute(call, {"table": table.name, "key": key, "beside": beside})
        else:
            connection.execute(text("SELECT create_reference_table(:name)"), {"name": table.name})
    # The coordinator's own copies would go stale, and would keep erased users.
    for table in left:
        call = text("SELECT truncate_local_data_after_distributing_table(:name)")
        connection.execute(call, {"name": table.name})


def distribute(database: Database) -> int:
    """In one transaction, and harmless to repeat. Returns the number of workers."""
    with database.write(waits=FOR_WHOLE_DATABASES) as connection:
        if not on_citus(connection):
            raise ConflictError("this database has no Citus; see Sharding in docs/operations.md")
        count = text("SELECT count(*) FROM citus_get_active_worker_nodes()")
        workers = int(connection.execute(count).scalar_one())
        lock_shared_state(connection)
        distribute_tables(connection)
        name = connection.scalar(select(func.quote_ident(func.current_database())))
        for setting, value in _SETTINGS.items():
            driver(connection).execute(f"ALTER DATABASE {name} SET {setting} = '{value}'")
    database.close()  # new sessions get the settings
    return workers
