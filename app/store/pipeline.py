"""On PostgreSQL, a transaction's small writes wait to travel with whatever it sends next.

A round trip costs more than such a statement does. They still run in order, and one that fails
raises no later than the commit.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from sqlalchemy import Connection

_HELD = "held statements"


class Statement(NamedTuple):
    sql: str
    values: dict[str, Any] | None = None
    keep_plan: bool = False


@contextmanager
def holding_writes(connection: Connection) -> Iterator[None]:
    """The block must end by sending something. If it fails, what is still held is dropped."""
    info = connection.info
    info[_HELD] = []
    try:
        yield
    finally:
        info.pop(_HELD, None)


def hold(connection: Connection, statement: Statement) -> bool:
    """False if it has to be sent now."""
    if (held := connection.info.get(_HELD)) is not None:
        held.append(statement)
    return held is not None


def send(connection: Connection, statement: Statement) -> Any:
    """After any that are held. Returns its cursor."""
    session: Any = connection.connection.dbapi_connection

    def execute(each: Statement) -> Any:
        return session.execute(each.sql, each.values, prepare=each.keep_plan, binary=True)

    if not (held := connection.info.get(_HELD)):
        return execute(statement)
    statements, held[:] = [*held, statement], []
    with session.pipeline():
        return [*map(execute, statements)][-1]


def send_held(connection: Connection, *_: object) -> None:
    """Before anything that reaches the database in another way."""
    if held := connection.info.get(_HELD):
        send(connection, held.pop())
