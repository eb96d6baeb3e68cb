"""A dump of xAPI statements, each read as the API would read it."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any
from uuid import NAMESPACE_OID, uuid5

import polars as pl
from pydantic import ValidationError

from app.events.fields import TAG_SEPARATOR, FieldError, cause_of
from app.events.xapi import TIMES_ARE_READ_LATER, Statement
from app.files.json_records import NOT_AN_OBJECT, records
from app.files.options import Reading
from app.files.table import FAULT, LINE, Chunks, batched

_CHUNK_STATEMENTS = 20_000
_FIELDS = ("user", "id", "item", "quiz_type", "result", "duration_ms", "choices")
_TEXTS = (*_FIELDS, "timestamp", "tags", "undone", FAULT)
_SCHEMA: dict[str, Any] = {**dict.fromkeys(_TEXTS, pl.String), LINE: pl.Int64}


def _unwrapped(record: dict[str, Any]) -> dict[str, Any]:
    """Learning Locker's database keeps each statement inside a record of its own."""
    return inner if isinstance(inner := record.get("statement"), dict) else record


def are_statements(path: Path, reading: Reading) -> bool:
    first = islice(records(path, reading, json.JSONDecoder()), 10)
    found = (_unwrapped(record) for _, record in first if record)
    return any(all(isinstance(each.get(k), dict) for k in ("actor", "verb")) for each in found)


def read_statements(path: Path, reading: Reading) -> Chunks:
    def statements() -> Iterator[tuple[int, dict[str, Any] | None]]:
        for line, record in records(path, reading, json.JSONDecoder()):
            yield line, record and _unwrapped(record)

    # A statement may be voided anywhere in the file, so those are found first.
    voiding = (_parsed(s) for _, s in statements() if s and "voided" in str(s.get("verb")))
    targets = (each.voided_id() for each in voiding if isinstance(each, Statement))
    voided = reading.voided_statements = set(filter(None, targets))

    def chunks() -> Iterator[pl.DataFrame]:
        for batch in batched(statements(), _CHUNK_STATEMENTS):
            rows, passed_over = [], []
            for line, given in batch:
                statement = _parsed(given) if given else NOT_AN_OBJECT
                if isinstance(statement, str):
                    rows.append({LINE: line, FAULT: statement})
                elif cells := _cells(statement, voided):
                    rows.append({LINE: line, **cells})
                elif not statement.voided_id():
                    passed_over.append(line)
            reading.leave_out("where nobody answered or experienced an activity", passed_over)
            with reading.refusing("JSON", UnicodeError):
                yield pl.DataFrame(rows, schema=_SCHEMA)

    return chunks


def _parsed(given: dict[str, Any]) -> Statement | str:
    """The statement, or what is wrong with it."""
    if "id" not in given:  # the same each time, so that a second import adds nothing
        given = {**given, "id": uuid5(NAMESPACE_OID, json.dumps(given, sort_keys=True))}
    try:
        return Statement.model_validate(given, context=TIMES_ARE_READ_LATER)
    except ValidationError as error:
        first = error.errors()[0]
        raised = first.get("ctx", {}).get("error")
        path = [*first["loc"], *([raised.field] if isinstance(raised, FieldError) else [])]
        return f"{'.'.join(map(str, path))}: {cause_of(first)}"


def _cells(statement: Statement, voided: set[str]) -> dict[str, Any] | None:
    if (event := statement.to_untimed_event()) is None:
        return None
    return {
        **{name: str(value) for name in _FIELDS if (value := getattr(event, name)) is not None},
        "timestamp": statement.timestamp or statement.stored,
        "tags": TAG_SEPARATOR.join(event.tags or ()) or None,
        "undone": str(event.id in voided),
    }
