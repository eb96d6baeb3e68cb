"""Writing tables as CSV that is safe to open in a spreadsheet."""

import gzip
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Any

import polars as pl

from app.errors import InvalidInputError
from app.files.delimited import NEEDS_PROTECTION


def write_csv(path: Path, tables: Iterable[pl.DataFrame]) -> int:
    """Write tables with like columns as one file, gzip if it is named so. Returns the rows."""
    if path.suffix.lower() in (".xlsx", ".parquet", ".feather", ".json", ".jsonl", ".tsv", ".zip"):
        raise InvalidInputError(f"{path.name} would hold CSV; end its name with .csv or .csv.gz")
    written = 0
    with replacing(path) as raw:
        packed = path.suffix.lower() == ".gz"
        file: Any = gzip.GzipFile("", "wb", compresslevel=4, fileobj=raw) if packed else raw
        for number, table in enumerate(tables):
            text = pl.col(pl.String).str.replace(f"^({NEEDS_PROTECTION})$", "'$1")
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
