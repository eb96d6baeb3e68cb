"""CSV and its relatives."""

import csv
import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path

import polars as pl

from app.files.columns import HEADER_SEARCH_ROWS, header_rank
from app.files.options import Reading
from app.files.table import FAULT, LINE, Table, column_names, numbered, tidied, with_fault

_BLOCK_CHARACTERS = 4 * 2**20
_LONGEST_LINE = 2**20
_ENCODE = "save it as CSV UTF-8, or give --encoding, such as cp1252 or utf-16"
_SURPLUS = "__surplus__"
_DATASHOP_USER = "Anon Student Id"


def read_delimited(path: Path, reading: Reading) -> Table:
    with _opened(path, reading) as text:
        top = list(islice(iter(lambda: text.readline(_LONGEST_LINE), ""), HEADER_SEARCH_ROWS))
    if not any(line.strip() for line in top):
        raise reading.refusal("is empty")
    if any(len(line) == _LONGEST_LINE for line in top):
        raise reading.refusal(f"has a line of over {_LONGEST_LINE:,} characters")
    if "\0" in top[0]:
        raise reading.refusal(f"is not UTF-8 text; {_ENCODE}")

    def records(delimiter: str) -> Iterator[tuple[list[str], int, str]]:
        """Each with the line that it ends on: a header's cell may be wrapped."""
        reader = csv.reader(top, delimiter=delimiter, skipinitialspace=True)
        with suppress(csv.Error):
            for cells in reader:
                yield cells, reader.line_num, delimiter

    delimiters = "\t" if reading.options.format == "tsv" else ",;\t|"
    candidates = sorted(chain.from_iterable(map(records, delimiters)), key=lambda found: found[1])
    if not candidates:
        raise reading.refusal("is not a table: its first cell is too long")
    header, header_end, delimiter = max(candidates, key=lambda c: header_rank(c[0], reading))
    names = column_names(header)
    # DataShop never quotes a cell, so in its exports a quote mark is only text.
    unquoted = _DATASHOP_USER in top[header_end - 1].rstrip().split("\t")

    def chunks() -> Iterator[pl.DataFrame]:
        with _opened(path, reading) as text:
            line = 1 + len(list(islice(text, header_end)))
            while True:
                block = text.readlines(_BLOCK_CHARACTERS)
                if unquoted:
                    rows, used = _as_resaved(_split_plainly(block, line, names, "\t")), len(block)
                else:
                    rows, used = _split(block, text, line, names, delimiter, reading)
                too_long = pl.col(_SURPLUS).str.strip_chars(f"{delimiter} ") != ""
                rows = with_fault(rows, too_long, f"has more cells than the header's {len(names)}")
                yield tidied(rows.drop(_SURPLUS), names)
                reading.read_so_far(text)
                if not block:
                    return
                line += used

    return Table(names, chunks, decimal_comma=delimiter == ";")


@contextmanager
def _opened(path: Path, reading: Reading) -> Iterator[io.TextIOWrapper]:
    encoding = reading.options.encoding
    try:
        with path.open(encoding=encoding, newline="") as text:
            yield text
    except LookupError:
        raise reading.refusal(f"--encoding {encoding} is not a known text encoding") from None
    except UnicodeError:
        name = encoding.removesuffix("-sig").upper()
        raise reading.refusal(f"is not {name} text; {_ENCODE}") from None


def _split(
    block: list[str], rest: Iterator[str], line: int, names: list[str], mark: str, reading: Reading
) -> tuple[pl.DataFrame, int]:
    """A block of lines as cells, and how many lines that took: a quoted cell may run past it."""
    if not any('"' in line for line in block):  # the usual case, and five times faster
        return _split_plainly(block, line, names, mark), len(block)

    columns = [*names, _SURPLUS]
    reader = csv.reader(chain(block, rest), delimiter=mark, strict=True, skipinitialspace=True)
    rows, starts, blanks = [], [], [""] * len(names)
    while reader.line_num < len(block):
        starts.append(line + reader.line_num)
        try:
            row = next(reader)
        except csv.Error as error:
            raise reading.refusal(f"line {starts[-1]}: is not valid CSV ({error})") from None
        rows.append([*(row + blanks)[: len(names)], "".join(row[len(names) :])])
    table = pl.DataFrame({name: [row[n] for row in rows] for n, name in enumerate(columns)})
    return numbered(table, 0).with_columns(pl.Series(LINE, starts)), reader.line_num


def _split_plainly(block: list[str], line: int, names: list[str], mark: str) -> pl.DataFrame:
    lines, columns = pl.Series(block, dtype=pl.String), [*names, _SURPLUS]
    cells = lines.str.strip_chars_end("\r\n").str.splitn(mark, len(columns))
    return numbered(cells.struct.rename_fields(columns).struct.unnest(), line)


def _as_resaved(rows: pl.DataFrame) -> pl.DataFrame:
    """Take off the quotes that a spreadsheet puts around a cell with a comma or a quote in it."""
    cell = pl.exclude(LINE, FAULT)
    quoted = cell.str.contains(r'^"(?:[^"]|"")*(?:,|"")(?:[^"]|"")*"$')
    inside = cell.str.slice(1).str.head(-1).str.replace_all('""', '"', literal=True)
    return rows.with_columns(pl.when(quoted).then(inside).otherwise(cell))
