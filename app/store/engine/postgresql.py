"""Connecting to PostgreSQL."""

import re
import sys
from collections.abc import Callable
from typing import Any
from urllib.parse import quote, unquote

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.pq import TransactionStatus
from pydantic_core import from_json
from sqlalchemy import Engine, create_engine, event, exc
from sqlalchemy.pool import ConnectionPoolEntry

from app.errors import InvalidInputError


class Session(psycopg.Connection[Any]):
    """It gives up on a server that has stopped answering, but whose machine has not gone."""

    answer_seconds: Callable[[], float | None]

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        try:
            return super().wait(gen, interval, timeout or self.answer_seconds())
        except psycopg.OperationalError:
            if self.pgconn.transaction_status == TransactionStatus.ACTIVE:
                self.pgconn.finish()  # which marks it as broken
            raise


_DEFAULTS = {
    # So that a server that has vanished from the network is noticed in seconds, not hours.
    "connect_timeout": 3,
    "tcp_user_timeout": 10_000,
    "keepalives_idle": 5,
}
# PostgreSQL cannot see how few keys a statement lists, and would rather read a table whole.
_OFF = ("enable_seqscan", "enable_hashjoin", "enable_mergejoin", "enable_material", "jit")
BY_INDEX = "; ".join(f"SET {setting} = off" for setting in _OFF)
# Planning costs more than running a look-up by keys.
_ONE_PLAN = "SET plan_cache_mode = force_generic_plan"
_SCHEME = re.compile(r"^postgres(ql)?(\+\w+)?://")
_PASSWORD = re.compile(r"^(postgresql://[^:/@\[]*:)(?!\d+[/,?])([^@]*)(?=@)")


def is_address(address: str) -> bool:
    return bool(_SCHEME.match(address) or re.match(r"\s*\w+\s*=", address))


def parse(address: str) -> dict[str, Any]:
    """With libpq's own parser, as psql does. A password may also hold a bare '/', '?' or '%'."""
    address = _SCHEME.sub("postgresql://", address)
    address = _PASSWORD.sub(lambda found: found[1] + quote(unquote(found[2]), safe=""), address)
    try:
        given = conninfo_to_dict(address)
    except (psycopg.Error, ValueError):  # its message may quote the password
        raise InvalidInputError("DATABASE_URL: is not an address that psql accepts") from None
    hosts = str(given.get("host", ""))
    if "@" in hosts.lstrip("@") + str(given.get("port", "")) and not hosts.startswith("/"):
        raise InvalidInputError("DATABASE_URL: write an '@' in the password as %40")
    # Of several servers, a standby could miss an event that has been acknowledged.
    primary = {"target_session_attrs": "read-write"} if "," in hosts else {}
    return _DEFAULTS | primary | given | {"client_encoding": "UTF8"}


def location(options: dict[str, Any]) -> str:
    """For people to read, with no password."""
    shown = ("service", "host", "port", "dbname", "user")
    return make_conninfo(**{name: options[name] for name in shown if name in options})


def open_engine(
    options: dict[str, Any],
    answer_seconds: Callable[[], float | None],
    *,
    by_index: bool,
    **pool: Any,
) -> Engine:
    engine = create_engine(
        "postgresql+psycopg://",
        isolation_level="AUTOCOMMIT",  # transactions are begun by hand
        pool_use_lifo=True,
        json_deserializer=from_json,
        connect_args={"prepare_threshold": None, **options},
        **pool,
    )

    @event.listens_for(engine, "do_connect")
    def connect(_dialect: object, _entry: object, args: Any, given: dict[str, Any]) -> Session:
        session = Session.connect(*args, **given)
        session.answer_seconds = answer_seconds
        return session

    @event.listens_for(engine, "connect", insert=True)
    def set_up(session: Session, entry: ConnectionPoolEntry) -> None:
        _require_utf8(session)
        session.autocommit = True
        [(process_id, has_citus)] = session.execute(
            "SELECT pg_backend_pid(), EXISTS (SELECT FROM pg_extension WHERE extname = 'citus')"
        )
        entry.info["has_citus"] = has_citus
        # A pooler such as PgBouncer gives a process id of its own. Behind one, sessions are shared
        # between clients, so nothing may be prepared or set on them.
        if by_index and process_id == session.info.backend_pid:
            # Citus picks a shard as it plans, so it has to see each statement's values.
            session.execute(BY_INDEX if has_citus else f"{BY_INDEX}; {_ONE_PLAN}")
            session.prepare_threshold = sys.maxsize  # only where a statement asks for it

    event.listen(engine, "checkout", _replace_if_closed)
    return engine


def _require_utf8(session: Session) -> None:
    if (encoding := session.info.parameter_status("server_encoding")) != "UTF8":
        session.close()
        raise InvalidInputError(
            f"the database's encoding is {encoding}, which cannot hold every name;"
            " make one with `createdb --encoding UTF8 --template template0`"
        )


def is_closed(session: Session) -> bool:
    """A server that ends an idle session says why, and then hangs up. Neither needs a query."""
    try:
        session.pgconn.consume_input()
        session.pgconn.consume_input()
    except psycopg.OperationalError:
        return True
    return False


def _replace_if_closed(session: Session, *_: object) -> None:
    if is_closed(session):
        raise exc.DisconnectionError
