"""Connecting to SQLite."""

import sqlite3
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, create_engine, event, exc, make_url

from app.errors import InvalidInputError

OLDEST_VERSION = (3, 37)  # before it, group_concat cut blobs short
LOCKED_FILE_SECONDS = 10
_MOST_REWRITTEN_BYTES = 100_000_000  # every other write waits for it


def parse(address: str, *, must_exist: bool) -> URL:
    """The file is made if need be, for its owner alone."""
    expected = "DATABASE_URL: must be postgresql://user:password@host/name or sqlite:///path"
    try:
        url = make_url(address)
    except (exc.ArgumentError, ValueError):
        raise InvalidInputError(expected) from None
    if url.drivername != "sqlite" or url.host or url.database in (None, "", ":memory:"):
        raise InvalidInputError(expected)
    if sqlite3.sqlite_version_info < OLDEST_VERSION:
        raise InvalidInputError(
            f"this Python has SQLite {sqlite3.sqlite_version}, and Recall needs"
            " {}.{} or later; upgrade it, or use PostgreSQL".format(*OLDEST_VERSION)
        )
    if not (path := Path(url.database or "")).exists():
        if must_exist:
            raise InvalidInputError(f"there is no database at {path}")
        path.touch(mode=0o600)
    return url


def open_engine(url: URL, *, busy_seconds: float, **pool: Any) -> Engine:
    options = {"isolation_level": None, "timeout": busy_seconds}
    engine = create_engine(url, connect_args=options, **pool)
    event.listen(engine, "connect", _make_durable)
    return engine


def _make_durable(connection: sqlite3.Connection, _record: object) -> None:
    for pragma in (
        "journal_mode = WAL",
        "synchronous = FULL",
        "fullfsync = ON",  # on macOS, a plain fsync leaves data in the drive's cache
        "foreign_keys = ON",
        "secure_delete = ON",
    ):
        when_unlocked(connection.execute, f"PRAGMA {pragma}")


def when_unlocked(execute: Callable[[str], object], statement: str) -> None:
    # SQLite's own wait backs off to 100 ms, and would miss the gaps that `give_way` leaves.
    deadline = time.monotonic() + LOCKED_FILE_SECONDS
    while True:
        try:
            execute(statement)
            return
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
            time.sleep(0.001)


def erasures_left(session: sqlite3.Connection) -> int:
    """How many the file has had since it was last rewritten. Its header keeps the count."""
    return int(session.execute("PRAGMA user_version").fetchone()[0])


def rewrite(session: sqlite3.Connection, however_large: bool) -> None:
    """A row that moved to another page can leave a copy behind, which no deletion zeroes."""

    def count(change: int) -> int:
        when_unlocked(session.execute, "BEGIN IMMEDIATE")
        left = max(erasures_left(session) + change, 0)
        session.execute(f"PRAGMA user_version = {left}")
        session.commit()
        return left

    left = count(0 if however_large else 1)
    [(size,)] = session.execute(
        "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    )
    if however_large or size <= _MOST_REWRITTEN_BYTES:
        when_unlocked(session.execute, "VACUUM")
        count(-left)


def try_to_empty_log(session: sqlite3.Connection) -> bool:
    """False if a reader still needs the `-wal` file after a short wait."""
    session.execute("PRAGMA busy_timeout = 50")
    try:
        return not session.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
    finally:
        session.execute("PRAGMA busy_timeout = 0")
