"""A table of text, whatever file it came from."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TypeVar

import polars as pl

from app.files.options import Reading

LINE = "__line__"
"""The column that holds each row's line number in the file.

It is negative for an event that the file implies but does not list.
"""
FAULT = "__fault__"
"""The column that holds the first thing found wrong with each row, or null."""

INTERVAL_S = "__interval_s__"
"""A column that flashcard logs add: the seconds for which the card had been put off before this
answer. It is 0 where they are not known, and null for a card that was still new."""

# A leading quote protects a cell that a spreadsheet would run as a formula, or that we would trim.
# Counting earlier quotes in makes that reversible.
NEEDS_PROTECTION = r"(?s)'*[=+\-@\s].*|.*\s"
_NO_BREAK = "[\u00a0\u2007\u202f]"  # these come with text pasted from a page

CHUNK_ROWS = 100_000
UTC_TEXT = "%Y-%m-%dT%H:%M:%S%.fZ"

_T = TypeVar("_T")
Chunks = Callable[[], Iterator[pl.DataFrame]]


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
    lines = first_line + pl.int_range(pl.len())
    return cells.with_columns(lines.alias(LINE), pl.lit(None, pl.String).alias(FAULT))


def batched(values: Iterable[_T], size: int) -> Iterator[list[_T]]:
    remaining = iter(values)
    while batch := list(islice(remaining, size)):
        yield batch


def in_chunks(rows: pl.DataFrame) -> Chunks:
    return lambda: iter(rows.iter_slices(CHUNK_ROWS) if len(rows) else [rows])


def with_fault(rows: pl.DataFrame, when: pl.Expr, fault: pl.Expr | str) -> pl.DataFrame:
    fault = pl.lit(fault) if isinstance(fault, str) else fault
    return rows.with_columns(pl.coalesce(FAULT, pl.when(when).then(fault)))


def column_names(header: Sequence[str]) -> list[str]:
    """A blank name becomes `unnamed`, and a repeated one gets its position."""
    names = [" ".join(cell.split()) or "unnamed" for cell in header]
    return [name if name not in names[:n] else f"{name} #{n + 1}" for n, name in enumerate(names)]


def as_written(name: str) -> str:
    """A column's name without the position that a repeated one gets."""
    return re.sub(r" #\d+$", "", name)


def tidied(rows: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """With cells trimmed, and with no blank rows or repeats of the header."""
    cells, text = [pl.nth(n) for n in range(len(names))], pl.exclude(LINE, FAULT)
    protected = text.str.contains(f"^'(?:{NEEDS_PROTECTION})$")
    trimmed = pl.when(protected).then(text.str.slice(1)).otherwise(text.str.strip_chars())
    rows = rows.with_columns(trimmed.replace("", None))
    blank = pl.all_horizontal(cell.is_null() for cell in cells) & pl.col(FAULT).is_null()
    header = pl.all_horizontal(cell.eq_missing(n) for cell, n in zip(cells, names, strict=True))
    return rows.filter(~blank & ~header)


def with_plain_spaces(rows: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    """A user or item that is stored with a no-break space keeps it, and so its history."""
    for name in {"user", "item", "tags", "item_group", "timestamp"} & set(rows.columns):
        odd = rows[name].filter(rows[name].str.contains(_NO_BREAK)).unique()
        if len(odd) and name in ("user", "item"):
            odd = odd.filter(~odd.is_in(list(reading.options.stored_names(name, odd.to_list()))))
        if len(odd):
            rows = rows.with_columns(rows[name].replace(odd, odd.str.replace_all(_NO_BREAK, " ")))
    return rows
