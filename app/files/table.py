"""A table of text, whatever file it came from."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TypeVar

import polars as pl

LINE = "__line__"
"""The column that holds each row's line number in the file.

It is negative for an event that the file implies but does not list.
"""
FAULT = "__fault__"
"""The column that holds the first thing found wrong with each row, or null."""

INTERVAL_S = "__interval_s__"
"""A column that flashcard logs add: the seconds for which the card had been put off before this
answer. It is 0 where they are not known, and null for a card that was still new."""

CHUNK_ROWS = 100_000
HEADER_SEARCH_ROWS = 50

_T = TypeVar("_T")
Chunks = Callable[[], Iterator[pl.DataFrame]]
CountKnown = Callable[[Sequence[str]], int]
"""How many of a row's cells are column names that mean something to us."""


@dataclass(frozen=True)
class Table:
    """Chunks have a text column for each name, null where empty, and then LINE and FAULT."""

    names: list[str]
    chunks: Chunks  # starts from the top each time, and gives at least one chunk
    decimal_comma: bool = False
    in_milliseconds: Sequence[str] = ()  # columns whose type says so, whatever their name

    @cached_property
    def sample(self) -> pl.DataFrame:
        return next(self.chunks())

    def column(self, name: str) -> pl.Expr:
        """By position, since Polars takes a name such as `*` or `^a$` for a pattern."""
        return pl.nth(self.names.index(name))


def numbered(cells: pl.DataFrame, first_line: int) -> pl.DataFrame:
    return cells.with_columns(
        pl.int_range(first_line, first_line + len(cells), eager=True).alias(LINE),
        pl.lit(None, pl.String).alias(FAULT),
    )


def batched(values: Iterable[_T], size: int) -> Iterator[list[_T]]:
    remaining = iter(values)
    while batch := list(islice(remaining, size)):
        yield batch


def in_chunks(rows: pl.DataFrame) -> Chunks:
    return lambda: iter(rows.iter_slices(CHUNK_ROWS) if len(rows) else [rows])


def with_fault(rows: pl.DataFrame, when: pl.Expr, fault: pl.Expr | str) -> pl.DataFrame:
    fault = pl.lit(fault) if isinstance(fault, str) else fault
    return rows.with_columns(pl.coalesce(FAULT, pl.when(when).then(fault)))


def header_rank(cells: Sequence[str], count_known: CountKnown) -> tuple[int, int]:
    """The header is the first row that ranks highest, so titles above it do no harm."""
    return count_known(cells), sum(map(bool, cells))


def column_names(header: Sequence[str]) -> list[str]:
    """A blank name becomes `unnamed`, and a repeated one gets its position."""
    names = [" ".join(cell.split()) or "unnamed" for cell in header]
    return [name if name not in names[:n] else f"{name} #{n + 1}" for n, name in enumerate(names)]


def as_written(name: str) -> str:
    """A column's name without the position that a repeated one gets."""
    return re.sub(r" #\d+$", "", name)


def tidied(rows: pl.DataFrame, names: Sequence[str], cleaned: pl.Expr) -> pl.DataFrame:
    """With `cleaned` applied, and with no blank rows or repeats of the header."""
    cells = [pl.nth(n) for n in range(len(names))]
    rows = rows.with_columns(cleaned.replace("", None))
    blank = pl.all_horizontal(cell.is_null() for cell in cells) & pl.col(FAULT).is_null()
    header = pl.all_horizontal(cell.eq_missing(n) for cell, n in zip(cells, names, strict=True))
    return rows.filter(~blank & ~header)
