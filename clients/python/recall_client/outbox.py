"""Events kept on disk until Recall has them."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, Unpack

from recall_client.errors import RecallError, UnavailableError
from recall_client.events import new_id, prepared_event
from recall_client.steps import Steps, request, send, to_json
from recall_client.types import EventBody, Fault

_BATCH_EVENTS = 200
# More than any valid event takes, and less than a proxy allows. A far larger body may have its
# connection cut, which would look like being offline for ever.
_BATCH_BYTES = 256 * 1024
_MOST_FAILURES_IN_A_ROW = 10  # of single events; by then the trouble is not theirs
# Numbers are never reused, or one flush could remove an event that another has not sent.
_SCHEMA = """CREATE TABLE IF NOT EXISTS outbox (
    number INTEGER PRIMARY KEY AUTOINCREMENT, user TEXT NOT NULL, event TEXT NOT NULL, errors TEXT
)"""
_WAITING = """SELECT number, user, event FROM outbox
    WHERE errors IS NULL AND user = coalesce(?, user) AND number > ? ORDER BY number LIMIT ?"""


class _Row(NamedTuple):
    number: int
    user: str
    event: str  # as JSON


class Refused(NamedTuple):
    event: EventBody
    errors: list[Fault]


class Flushed(NamedTuple):
    sent: int
    refused: list[Refused]


class Outbox:
    """A SQLite file, which threads and processes may share."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()
        # Opening a file that exists would, once closed, drop SQLite's locks on it in this process.
        if not self.path.exists():
            self.path.touch(mode=0o600)
        with self._transaction() as store:
            store.execute(_SCHEMA)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self.path, timeout=30)) as store, store:
            yield store

    def add(self, **event: Unpack[EventBody]) -> str:
        """Returns its id, once it is on disk. It is stamped now, so sending late does no harm."""
        event["timestamp"] = event.get("timestamp") or datetime.now(UTC)
        event["id"] = event_id = new_id() if event.get("id") is None else str(event["id"])
        with self._transaction() as store:
            row = str(event["user"]), to_json(prepared_event(event))
            store.execute("INSERT INTO outbox (user, event) VALUES (?, ?)", row)
        return event_id

    def waiting(self, user: str | int | None = None) -> list[EventBody]:
        """Those that are still to be sent, oldest first."""
        return [json.loads(row.event) for row in self._oldest(user)]

    def refused(self) -> list[Refused]:
        """Those that Recall would not take. They are kept aside, and not sent again."""
        with self._transaction() as store:
            rows = store.execute(
                "SELECT event, errors FROM outbox WHERE errors > '' ORDER BY number"
            )
            return [Refused(*map(json.loads, row)) for row in rows]

    def retry_refused(self) -> None:
        """Put them back among those waiting, as when a key can send what a token could not."""
        with self._transaction() as store:
            store.execute("UPDATE outbox SET errors = NULL")

    def clear_refused(self) -> None:
        with self._transaction() as store:
            store.execute("DELETE FROM outbox WHERE errors IS NOT NULL")

    def _oldest(self, user: str | int | None, after: int = 0, limit: int = -1) -> list[_Row]:
        with self._transaction() as store:
            name = None if user is None else str(user)
            return list(map(_Row._make, store.execute(_WAITING, (name, after, limit))))

    def _settle(self, errors: dict[int, list[Fault]]) -> None:
        with self._transaction() as store:
            for number, own in errors.items():
                if own:
                    mark = "UPDATE outbox SET errors = ? WHERE number = ?"
                    store.execute(mark, (json.dumps(own), number))
                else:
                    store.execute("DELETE FROM outbox WHERE number = ?", (number,))


def flush(outbox: Outbox, user: str | int | None, retries: int) -> Steps[Flushed]:
    """An event that fails holds up no other. If one is left waiting, this raises at the end."""
    sending, last = _Sending(outbox, retries), 0
    while rows := outbox._oldest(user, last, _BATCH_EVENTS):
        yield from sending.send(rows)
        last = rows[-1].number
    if sending.failure:
        raise sending.failure
    return Flushed(sending.sent, sending.refused)


class _Sending:
    def __init__(self, outbox: Outbox, retries: int) -> None:
        self.sent, self.refused = 0, list[Refused]()
        self.failure: RecallError | None = None
        self._outbox, self._retries = outbox, retries
        self._other_users, self._failures_in_a_row = set[str](), 0

    def send(self, rows: list[_Row]) -> Steps[None]:
        """A batch that fails as a whole is halved, until the event at fault is alone."""
        if not (rows := [row for row in rows if row.user not in self._other_users]):
            return
        try:
            errors = yield from _post(rows, self._retries)
        except RecallError as error:
            if isinstance(error, UnavailableError) or error.status == 401:
                raise
            if len(rows) > 1:
                yield from self.send(rows[: len(rows) // 2])
                yield from self.send(rows[len(rows) // 2 :])
            else:
                self._failed(rows[0], error)
        else:
            self._settle(dict(zip(rows, errors, strict=True)))

    def _failed(self, row: _Row, error: RecallError) -> None:
        if error.status == 403 and str(error).startswith("user:"):
            self._other_users.add(row.user)  # their own token may yet send these
            self.failure = error
        elif faults := _lasting_faults(error):
            self._settle({row: faults})
        else:
            self.failure, self._failures_in_a_row = error, self._failures_in_a_row + 1
            if self._failures_in_a_row == _MOST_FAILURES_IN_A_ROW:
                raise error

    def _settle(self, errors: dict[_Row, list[Fault]]) -> None:
        self._outbox._settle({row.number: own for row, own in errors.items()})
        self._failures_in_a_row = 0
        self.sent += sum(not own for own in errors.values())
        self.refused += [Refused(json.loads(row.event), own) for row, own in errors.items() if own]


def _post(rows: list[_Row], retries: int) -> Steps[list[list[Fault]]]:
    if sum(len(row.event) for row in rows) > _BATCH_BYTES:
        raise RecallError(f"body: must be at most {_BATCH_BYTES:,} bytes", 413)
    body = {"events": [json.loads(row.event) for row in rows]}
    answer = yield from send(request("POST", "/v1/events/batch", {"partial": True}, body), retries)
    return [list(map(_of_one_event, result["errors"])) for result in answer["results"]]


def _lasting_faults(error: RecallError) -> list[Fault]:
    """Empty if the event may be sound. A proxy knows nothing of events but their size."""
    if error.status == 413 or (error.is_from_recall and error.status in (400, 403, 409, 422)):
        field, _, cause = str(error).rpartition(": ")
        return [*map(_of_one_event, error.errors)] or [{"field": field, "cause": cause}]
    return []


def _of_one_event(fault: Fault) -> Fault:
    """`events[3].result` is a place in a batch that the caller never saw."""
    return {"field": fault["field"].partition(".")[2], "cause": fault["cause"]}
