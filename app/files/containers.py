"""Telling files apart by their first bytes, and reading the columnar ones."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import polars as pl

from app.events.fields import TAG_SEPARATOR
from app.files.delimited import read_delimited
from app.files.json_records import ARRAY_START, read_json
from app.files.options import Container, Format, Reading
from app.files.table import CHUNK_ROWS, UTC_TEXT, Table, column_names, numbered
from app.files.unpack import ZIP_SIGNATURE, opening_bytes
from app.files.workbook import read_workbook

_SIGNATURES: dict[bytes, Format] = {
    b"PAR1": "parquet",
    b"ARROW1": "feather",
    ZIP_SIGNATURE: "xlsx",
    b"SQLite format 3\0": "anki",
    b"{": "jsonl",
}


def container_of(path: Path, reading: Reading) -> Format:
    if (given := reading.options.format) and given in get_args(Container):
        return given
    opening = opening_bytes(path).removeprefix("\ufeff".encode()).lstrip()
    if ARRAY_START.match(opening.decode(errors="replace")):
        return "jsonl"
    kinds = (kind for mark, kind in _SIGNATURES.items() if opening.startswith(mark))
    return next(kinds, "csv")


def read_table(path: Path, reading: Reading) -> Table:
    kind = container_of(path, reading)
    if kind in ("parquet", "feather"):
        return _read_columnar(path, kind, reading)
    readers = {"xlsx": read_workbook, "jsonl": read_json}
    return readers.get(kind, read_delimited)(path, reading)


def _read_columnar(path: Path, kind: Format, reading: Reading) -> Table:
    errors = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)
    with reading.refusing(kind, *errors):
        scan: Any = pl.scan_parquet if kind == "parquet" else pl.scan_ipc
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
                reading.progress(done / max(count, 1))

    durations = [n for n, dtype in zip(names, schema.dtypes(), strict=True) if dtype == pl.Duration]
    return Table(names, chunks, in_milliseconds=durations)


def _as_text(column: pl.Expr, dtype: Any) -> pl.Expr:
    if isinstance(dtype, pl.Datetime) and dtype.time_zone:
        return column.dt.convert_time_zone("UTC").dt.strftime(UTC_TEXT)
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
