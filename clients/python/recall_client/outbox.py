"""Events kept on disk until Recall has them."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, Unpack

from recall_client.events import new_id, prepared_event
from recall_client.steps import Steps, request, send, to_json
from recall_client.types import EventBody, Fault

_BATCH_EVENTS = 200
# Numbers are never reused, or one flush could remove an event that another has not sent.
_SCHEMA = """CREATE TABLE IF NOT EXISTS outbox (
    number INTEGER PRIMARY KEY AUTOINCREMENT, user TEXT NOT NULL, event TEXT NOT NULL, errors TEXT
)"""
_WAITING = "FROM outbox WHERE errors IS NULL AND user = coalesce(?, user)"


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
        return [event for _, event in self._oldest(user, limit=-1)]

    def refused(self) -> list[Refused]:
        """Those that Recall would not take. They are kept aside, and not sent again."""
        with self._transaction() as store:
            rows = store.execute(
                "SELECT event, errors FROM outbox WHERE errors > '' ORDER BY number"
            )
            return [Refused(*map(json.loads, row)) for row in rows]

    def clear_refused(self) -> None:
        with self._transaction() as store:
            store.execute("DELETE FROM outbox WHERE errors IS NOT NULL")

    def _oldest(self, user: str | int | None, limit: int) -> list[tuple[int, EventBody]]:
        query = f"SELECT number, event {_WAITING} ORDER BY number LIMIT ?"
        with self._transaction() as store:
            rows = store.execute(query, (None if user is None else str(user), limit))
            return [(number, json.loads(event)) for number, event in rows]

    def _settle(self, errors: dict[int, list[Fault]]) -> None:
        with self._transaction() as store:
            for number, own in errors.items():
                if own:
                    mark = "UPDATE outbox SET errors = ? WHERE number = ?"
                    store.execute(mark, (json.dumps(own), number))
                else:
                    store.execute("DELETE FROM outbox WHERE number = ?", (number,))


def flush(outbox: Outbox, user: str | int | None, retries: int) -> Steps[Flushed]:
    sent, refused = 0, []
    while batch := dict(outbox._oldest(user, _BATCH_EVENTS)):
        # With `partial`, one bad event cannot hold up the rest.
        made = request("POST", "/v1/events/batch", {"partial": True}, {"events": [*batch.values()]})
        answer = yield from send(made, retries)
        errors = {
            number: [_of_one_event(fault) for fault in result["errors"]]
            for number, result in zip(batch, answer["results"], strict=True)
        }
        outbox._settle(errors)
        sent += answer["created"] + answer["duplicates"]
        refused += [Refused(batch[number], own) for number, own in errors.items() if own]
    return Flushed(sent, refused)


def _of_one_event(fault: Fault) -> Fault:
    """`events[3].result` is a place in a batch that the caller never saw."""
    return {"field": fault["field"].partition(".")[2], "cause": fault["cause"]}
