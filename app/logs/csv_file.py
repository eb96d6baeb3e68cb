"""CSV, plain or gzip, as tables of text."""

import csv
import gzip
import io
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Any

import polars as pl

from app.errors import InvalidInputError

LINE = "__line__"
"""The column that holds each row's line number in the file."""

_CHUNK_ROWS = 50_000
_GZIP_SIGNATURE = b"\x1f\x8b"
# A spreadsheet would run these as formulas. Counting leading quotes in makes escaping reversible.
_FORMULA = r"'*[=+\-@\t\r]"


def read_csv(path: Path, progress: Callable[[float], None]) -> Iterator[pl.DataFrame]:
    """Chunks of text, null where a cell is empty. A file with only a header gives one chunk."""
    with path.open("rb") as raw:
        packed = raw.peek(2).startswith(_GZIP_SIGNATURE)
        stream: Any = gzip.GzipFile(fileobj=raw) if packed else raw
        with io.TextIOWrapper(stream, encoding="utf-8-sig", newline="") as text:
            rows = _numbered_rows(text, path.name)
            header = next(rows, None)
            if header is None:
                raise InvalidInputError(f"{path.name} is empty")
            names = [name.strip() for name in header[:-1]]
            if repeated := [name for name in names if names.count(name) > 1]:
                raise InvalidInputError(f"{path.name}: there are two columns named {repeated[0]!r}")
            while True:
                chunk = list(islice(rows, _CHUNK_ROWS))
                yield _table(chunk, names, path.name)
                if len(chunk) < _CHUNK_ROWS:
                    break
                if raw.seekable():
                    progress(raw.tell() / path.stat().st_size)
    progress(1)


def _numbered_rows(text: IO[str], file_name: str) -> Iterator[list[Any]]:
    """Rows that are not blank, each ending with the line on which it starts."""
    reader, line = csv.reader(text, strict=True), 1
    try:
        for row in reader:
            if any(row):
                yield [*row, line]
            line = reader.line_num + 1
    except csv.Error as error:
        raise InvalidInputError(f"{file_name} line {line}: is not valid CSV ({error})") from None
    except UnicodeDecodeError:
        raise InvalidInputError(f"{file_name} is not UTF-8 text; save it as CSV UTF-8") from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InvalidInputError(f"{file_name} is damaged or cut short ({error})") from None


def _table(rows: list[list[Any]], names: list[str], file_name: str) -> pl.DataFrame:
    for row in rows:
        if len(row) != len(names) + 1:
            raise InvalidInputError(
                f"{file_name} line {row[-1]}: has {len(row) - 1} cells,"
                f" but the header has {len(names)}"
            )
    schema = {**dict.fromkeys(names, pl.String), LINE: pl.Int64}
    columns = {name: [row[n] for row in rows] for n, name in enumerate(schema)}
    cells = pl.col(pl.String).str.replace(f"^'({_FORMULA})", "$1").replace("", None)
    return pl.DataFrame(columns, schema=schema).with_columns(cells)


def write_csv(path: Path, tables: Iterable[pl.DataFrame]) -> int:
    """Write tables with like columns as one file, gzip if it is named so. Returns the rows."""
    written = 0
    with replacing(path) as raw:
        packed = path.suffix.lower() == ".gz"
        file: Any = gzip.GzipFile("", "wb", compresslevel=4, fileobj=raw) if packed else raw
        for number, table in enumerate(tables):
            text = pl.col(pl.String).str.replace(f"^({_FORMULA})", "'$1")
            file.write(table.with_columns(text).write_csv(include_header=number == 0).encode())
            written += len(table)
        if packed:
            file.close()
    return written


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A private file that takes `path`'s place only once it is whole."""
    if path.exists() and not path.is_file():  # a pipe or a device must be written, not replaced
        with path.open("wb") as device:
            yield device
        return
    target = path.resolve()
    if not target.parent.is_dir():
        raise InvalidInputError(f"cannot write {path}: there is no folder {path.parent}")
    with NamedTemporaryFile(dir=target.parent, prefix=f".{target.name}.", delete=False) as file:
        try:
            yield file.file
            file.close()
            Path(file.name).replace(target)
        finally:
            Path(file.name).unlink(missing_ok=True)
