"""Telling files apart by their first bytes, and reading the columnar ones."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import polars as pl

from app.events.fields import TAG_SEPARATOR
from app.files.delimited import read_delimited
from app.files.json_records import ARRAY_START, read_json
from app.files.options import Format, Reading
from app.files.table import (
    CHUNK_ROWS,
    CountKnown,
    Table,
    column_names,
    numbered,
)
from app.files.unpack import ZIP_SIGNATURE, opening_bytes
from app.files.workbook import read_workbook

_SIGNATURES = {
    b"PAR1": Format.PARQUET,
    b"ARROW1": Format.FEATHER,
    ZIP_SIGNATURE: Format.XLSX,
    b"SQLite format 3\0": Format.ANKI,
    b"{": Format.JSONL,
}
_CONTAINERS = {Format.CSV, Format.TSV, *_SIGNATURES.values()}


def container_of(path: Path, reading: Reading) -> Format:
    if (given := reading.options.format) and given in _CONTAINERS:
        return given
    opening = opening_bytes(path).removeprefix("\ufeff".encode()).lstrip()
    if ARRAY_START.match(opening.decode(errors="replace")):
        return Format.JSONL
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
            return read_workbook(path, reading, count_known)
        case Format.JSONL:
            return read_json(path, reading, progress)
    return read_delimited(path, reading, count_known, progress)


def _read_columnar(
    path: Path, kind: Format, reading: Reading, progress: Callable[[float], None]
) -> Table:
    errors = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)
    with reading.refusing(kind, *errors):
        scan: Any = pl.scan_parquet if kind is Format.PARQUET else pl.scan_ipc
        rows: pl.LazyFrame = scan(path, glob=False)
        schema, count = rows.collect_schema(), rows.select(pl.len()).collect().item()
    names = column_names(schema.names())
    texts = [_as_text(pl.nth(n), dtype).alias(names[n]) for n, dtype in enumerate(schema.dtypes())]

    def chunks() -> Iterator[pl.DataFrame]:
        done = 0
        with reading.refusing(kind, *errors):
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
