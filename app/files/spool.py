"""Rows set aside on disk, to come back a few whole users at a time."""

import io
from collections import defaultdict
from collections.abc import Iterator
from tempfile import TemporaryFile
from typing import Self

import polars as pl

_BUCKETS = 256
_HELD_ROWS = 400_000  # kept in memory before they are written out
_PART_ROWS = 200_000


class Spool:
    def __init__(self) -> None:
        self.row_count = 0
        self._file = TemporaryFile(prefix="recall-")  # noqa: SIM115 (closed on exit)
        self._held: list[pl.DataFrame] = []
        self._places: dict[int, list[tuple[int, int]]] = defaultdict(list)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def add(self, rows: pl.DataFrame) -> None:
        self.row_count += len(rows)
        self._held.append(rows)
        if sum(map(len, self._held)) >= _HELD_ROWS:
            self._write_out()

    def _write_out(self) -> None:
        rows, self._held = pl.concat(self._held), []
        for (bucket,), part in rows.group_by(pl.col("user").hash().alias("bucket") % _BUCKETS):
            packed = io.BytesIO()
            part.write_ipc(packed, compression="lz4")
            start = self._file.seek(0, io.SEEK_END)
            self._places[bucket].append((start, self._file.write(packed.getbuffer())))

    def parts(self) -> Iterator[pl.DataFrame]:
        """Every row once. A user's rows are all in one part, in the file's order."""
        if not self._places:
            yield pl.concat(self._held)
            return
        if self._held:
            self._write_out()
        pieces = []
        for bucket in sorted(self._places):
            for start, size in self._places[bucket]:
                self._file.seek(start)
                pieces.append(pl.read_ipc(self._file.read(size)))
            if sum(map(len, pieces)) >= _PART_ROWS:
                part, pieces = pl.concat(pieces), []
                yield part
        if pieces:
            yield pl.concat(pieces)
