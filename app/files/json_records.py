"""JSON objects, one to a line or in an array. Neither is held in memory whole."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import polars as pl

from app.events.fields import TAG_SEPARATOR
from app.files.options import Reading
from app.files.table import CHUNK_ROWS, FAULT, LINE, Table, batched, column_names

Record = tuple[int, dict[str, Any] | None]
"""An object's line, or its place in an array; and the object, unless it is not one."""

NOT_AN_OBJECT = "is not a JSON object"
ARRAY_START = re.compile(r"\[(?=\s*(?:[{\]]|$))")
# A record store answers a query with its statements in an object, beside a link to more.
_LIST_START = re.compile(r'\s*(?:\{\s*(?:"more"\s*:[^,]*,\s*)?"statements"\s*:\s*)?\[')
_SEPARATOR = re.compile(r"[\s,]*")
_BLOCK_CHARACTERS = 2**20
_MOST_FIELDS = 1000


def read_json(path: Path, reading: Reading) -> Table:
    # Numbers stay as written, so that a long id keeps its digits.
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
    found = (key for _, row in records(path, reading, decoder) for key in row or ())
    keys = list(dict.fromkeys(found))
    if not keys or len(keys) > _MOST_FIELDS:
        raise reading.refusal("needs JSON objects with like fields, one to a line or in an array")
    names = column_names(keys)

    def chunks() -> Iterator[pl.DataFrame]:
        for chunk in batched(records(path, reading, decoder), CHUNK_ROWS):
            columns: dict[str, list[Any]] = {
                name: [_as_text(row.get(key)) if row else None for _, row in chunk]
                for name, key in zip(names, keys, strict=True)
            }
            columns[LINE] = [line for line, _ in chunk]
            columns[FAULT] = [None if row else NOT_AN_OBJECT for _, row in chunk]
            schema = dict.fromkeys(columns, pl.String) | {LINE: pl.Int64}
            with reading.refusing("JSON", UnicodeError):
                yield pl.DataFrame(columns, schema=schema)

    return Table(names, chunks)


def records(path: Path, reading: Reading, decoder: json.JSONDecoder) -> Iterator[Record]:
    with (
        reading.refusing("JSON", UnicodeError, LookupError),
        path.open(encoding=reading.options.encoding) as text,
    ):
        opening = text.read(_BLOCK_CHARACTERS)
        if _LIST_START.match(opening) or re.match(r"\s*\{\s*\n", opening):
            reading.row_word = "record"
            values: Iterator[tuple[int, Any]] = _listed(opening, text, decoder, reading)
        else:
            text.seek(0)
            values = (
                (n, _decoded(line, decoder)) for n, line in enumerate(text, 1) if line.strip()
            )
        for number, value in values:
            if number % 10_000 == 0:
                reading.read_so_far(text)
            yield number, value if isinstance(value, dict) else None


def _decoded(line: str, decoder: json.JSONDecoder) -> Any:
    with suppress(ValueError, RecursionError):
        return decoder.decode(line)


def _listed(
    held: str, text: IO[str], decoder: json.JSONDecoder, reading: Reading
) -> Iterator[tuple[int, Any]]:
    """The values of an array, or of objects that follow each other over several lines each."""
    opened = _LIST_START.match(held)
    start, number = opened.end() if opened else 0, 0
    while True:
        start = _SEPARATOR.match(held, start).end()  # type: ignore[union-attr]
        if len(held) - start < _BLOCK_CHARACTERS and (more := text.read(_BLOCK_CHARACTERS)):
            held, start = held[start:] + more, 0
            continue
        if opened and held.startswith("]", start):
            rest = held[start + 1 :]
            if "{" in rest or "[" in rest:
                raise reading.refusal("goes on after its array; give each array a file of its own")
            return
        if not opened and start == len(held):
            return
        number += 1
        try:
            value, start = decoder.raw_decode(held, start)
        except (ValueError, RecursionError):
            cause = f"is not valid JSON, is cut short, or has over {_BLOCK_CHARACTERS:,} characters"
            raise reading.refusal(f"record {number} {cause}") from None
        yield number, value


def _as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value or None
    if isinstance(value, list):
        return TAG_SEPARATOR.join(map(str, value)) or None
    return json.dumps(value)
