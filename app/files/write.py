"""Writing tables as Parquet, or as CSV that is safe to open in a spreadsheet."""

import gzip
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from typing import IO, Any

import polars as pl

from app.errors import InvalidInputError
from app.files.table import NEEDS_PROTECTION, UTC_TEXT
from app.overlap import overlapped

_UNSAFE = f"^({NEEDS_PROTECTION})$"
_TIMES = pl.col(pl.Datetime("us", "UTC")).dt.replace_time_zone(None)


def writable_suffix(path: Path) -> str:
    if (suffix := path.suffix.lower()) in (".xlsx", ".feather", ".json", ".jsonl", ".tsv", ".zip"):
        raise InvalidInputError(f"{path.name}: end its name with .csv, .csv.gz or .parquet")
    return suffix


def write_table(path: Path, parts: Iterable[pl.DataFrame]) -> int:
    """Write parts with like columns as one file, in the format of its name. Returns the rows."""
    suffix = writable_suffix(path)
    with replacing(path) as file:
        if suffix == ".parquet":
            return _write_parquet(file, parts)
        if suffix == ".gz":
            with gzip.GzipFile("", "wb", compresslevel=4, fileobj=file) as packed:
                return _write_csv(packed, parts)
        return _write_csv(file, parts)


def _write_csv(file: Any, parts: Iterable[pl.DataFrame]) -> int:
    def write(numbered: tuple[int, pl.DataFrame]) -> int:
        number, part = numbered
        found = part.select(pl.col(pl.String).str.contains(_UNSAFE).any())  # replacing is slow
        text = pl.col([each.name for each in found if each.any()]).str.replace(_UNSAFE, "'$1")
        options: Any = {"include_header": number == 0, "datetime_format": UTC_TEXT}
        file.write(part.with_columns(text, _TIMES).write_csv(**options).encode())
        return len(part)

    return sum(overlapped(write, enumerate(parts)))


def _write_parquet(file: IO[bytes], parts: Iterable[pl.DataFrame]) -> int:
    """Polars cannot add to a file, but it can stream many into one."""
    with TemporaryDirectory() as folder:
        paths = list[Path]()

        def write(part: pl.DataFrame) -> int:
            paths.append(Path(folder, f"{len(paths)}.parquet"))
            part.write_parquet(paths[-1], compression="lz4", statistics=False)
            return len(part)

        written = sum(overlapped(write, parts))
        pl.scan_parquet(paths, glob=False).sink_parquet(file)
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
