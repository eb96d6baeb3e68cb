"""Telling files apart by their first bytes, and reading those that are not delimited text."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from app.events.fields import TAG_SEPARATOR
from app.files.delimited import read_delimited
from app.files.options import Format, Reading
from app.files.table import (
    CHUNK_ROWS,
    FAULT,
    HEADER_SEARCH_ROWS,
    LINE,
    CountKnown,
    Table,
    column_names,
    header_rank,
    numbered,
    tidied,
)
from app.files.unpack import ZIP_SIGNATURE, opening_bytes, share_read

_SIGNATURES = {
    b"PAR1": Format.PARQUET,
    b"ARROW1": Format.FEATHER,
    ZIP_SIGNATURE: Format.XLSX,
    b"SQLite format 3\0": Format.ANKI,
    b"{": Format.JSONL,
    b"[{": Format.JSONL,
    b"[\n": Format.JSONL,
}
_CONTAINERS = {Format.CSV, Format.TSV, *_SIGNATURES.values()}
_MOST_JSON_FIELDS = 1000


def container_of(path: Path, reading: Reading) -> Format:
    if (given := reading.options.format) and given in _CONTAINERS:
        return given
    opening = opening_bytes(path).removeprefix("\ufeff".encode()).lstrip()
    return next(
        (kind for mark, kind in _SIGNATURES.items() if opening.startswith(mark)), Format.CSV
    )


def read_table(
    path: Path,
    reading: Reading,
    count_known: CountKnown,
    progress: Callable[[float], None] = lambda share: None,
) -> Table:
    match container := container_of(path, reading):
        case Format.PARQUET | Format.FEATHER:
            return _read_columnar(path, container, reading, progress)
        case Format.XLSX:
            return _read_workbook(path, reading, count_known)
        case Format.JSONL:
            return _read_json_lines(path, reading, progress)
    return read_delimited(path, reading, count_known, progress)


@contextmanager
def _refusing(kind: Format, reading: Reading, *errors: type[BaseException]) -> Iterator[None]:
    try:
        yield
    except errors as error:
        cause = str(error).partition("\n")[0]
        raise reading.refusal(f"cannot be read as {kind} ({cause})") from None


def _read_columnar(
    path: Path, kind: Format, reading: Reading, progress: Callable[[float], None]
) -> Table:
    errors = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)
    with _refusing(kind, reading, *errors):
        scan: Any = pl.scan_parquet if kind is Format.PARQUET else pl.scan_ipc
        rows: pl.LazyFrame = scan(path, glob=False)
        schema, count = rows.collect_schema(), rows.select(pl.len()).collect().item()
    names = column_names(schema.names())
    texts = [_as_text(pl.nth(n), dtype).alias(names[n]) for n, dtype in enumerate(schema.dtypes())]

    def chunks() -> Iterator[pl.DataFrame]:
        done = 0
        with _refusing(kind, reading, *errors):
            for chunk in rows.collect_batches(chunk_size=CHUNK_ROWS) if count else [rows.collect()]:
                yield numbered(chunk.with_columns(texts).select(names), done + 1)
                done += len(chunk)
                progress(done / max(count, 1))

    durations = [n for n, dtype in zip(names, schema.dtypes(), strict=True) if dtype == pl.Duration]
    return Table(names, chunks, in_milliseconds=durations)


def _as_text(column: pl.Expr, dtype: Any) -> pl.Expr:
    if isinstance(dtype, pl.Datetime) and dtype.time_zone:
        return column.dt.convert_time_zone("UTC").dt.strftime("%Y-%m-%dT%H:%M:%S%.fZ")
    if isinstance(dtype, pl.Duration):
        return column.dt.total_milliseconds().cast(pl.String)
    if isinstance(dtype, pl.List) and not dtype.inner.is_nested():
        return column.cast(pl.List(pl.String)).list.join(TAG_SEPARATOR).replace("", None)
    if dtype == pl.Binary:
        return column.map_elements(lambda value: value.decode(errors="backslashreplace"), pl.String)
    if dtype.is_nested():
        return pl.when(column.is_not_null()).then(pl.lit(str(dtype)))
    text = column.cast(pl.String).replace("", None)
    # A column of whole numbers with gaps is often stored as floats, but id 7 is not "7.0".
    return text.str.strip_suffix(".0") if dtype.is_float() else text


def _read_workbook(path: Path, reading: Reading, count_known: CountKnown) -> Table:
    import fastexcel

    with _refusing(Format.XLSX, reading, fastexcel.FastExcelError):
        book, wanted = fastexcel.read_excel(path.read_bytes()), reading.options.sheet
        if wanted and wanted not in book.sheet_names:
            raise reading.refusal(f"has no sheet {wanted!r}, only {', '.join(book.sheet_names)}")
        sheets = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in ([wanted] if wanted else book.sheet_names)
        }
    headers = {}
    for name, cells in sheets.items():
        top = cells.head(HEADER_SEARCH_ROWS).fill_null("").rows()
        if top:
            line = max(range(len(top)), key=lambda n, top=top: header_rank(top[n], count_known))  # type: ignore[misc]
            headers[name] = (line, top[line])
    if not headers:
        raise reading.refusal("is empty")
    logs = [name for name, (_, header) in headers.items() if count_known(header)] or list(headers)
    if len(logs) > 1:
        raise reading.refusal(f"has several sheets ({', '.join(logs)}); name one with --sheet")
    line, header = headers[logs[0]]
    names, cells = column_names(header), sheets[logs[0]].slice(line + 1)
    cells.columns = names
    # A cell with only a time comes with Excel's day zero, and one with only a date with midnight.
    cleaned = pl.exclude(LINE, FAULT).str.strip_chars().str.replace("^1899-12-3[01] ", "")
    cleaned = cleaned.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1")
    rows = tidied(numbered(cells, line + 2), names, cleaned)
    return Table(names, lambda: iter(rows.iter_slices(CHUNK_ROWS) if len(rows) else [rows]))


def _read_json_lines(path: Path, reading: Reading, progress: Callable[[float], None]) -> Table:
    # Numbers stay as written, so that a long id keeps its digits.
    decode = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str).decode

    def objects() -> Iterator[tuple[int, dict[str, Any] | None]]:
        with (
            _refusing(Format.JSONL, reading, UnicodeError, LookupError),
            path.open(encoding=reading.options.encoding) as text,
        ):
            for line, content in enumerate(text, start=1):
                if line % CHUNK_ROWS == 0:
                    progress(share_read(text))
                if content.strip():
                    try:
                        value = decode(content)
                    except (ValueError, RecursionError):
                        value = None
                    yield line, value if isinstance(value, dict) else None

    keys = list(dict.fromkeys(key for _, row in objects() for key in row or ()))
    if not keys or len(keys) > _MOST_JSON_FIELDS:
        raise reading.refusal("needs one JSON object on each line, each with like fields")
    names = column_names(keys)

    def chunks() -> Iterator[pl.DataFrame]:
        rows = objects()
        while chunk := list(islice(rows, CHUNK_ROWS)):
            columns: dict[str, list[Any]] = {
                name: [_json_text(row.get(key)) if row else None for _, row in chunk]
                for name, key in zip(names, keys, strict=True)
            }
            columns[LINE] = [line for line, _ in chunk]
            columns[FAULT] = [None if row else "is not a JSON object" for _, row in chunk]
            schema = dict.fromkeys(columns, pl.String) | {LINE: pl.Int64}
            with _refusing(Format.JSONL, reading, UnicodeError):
                yield pl.DataFrame(columns, schema=schema)

    return Table(names, chunks)


def _json_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value or None
    if isinstance(value, list):
        return TAG_SEPARATOR.join(map(str, value)) or None
    return json.dumps(value)
