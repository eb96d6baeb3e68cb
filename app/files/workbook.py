"""Excel workbooks."""

import re
import zipfile
import zlib
from pathlib import Path
from xml.etree.ElementTree import ParseError, iterparse

import polars as pl

from app.files.columns import HEADER_SEARCH_ROWS, header_rank
from app.files.options import Reading
from app.files.table import Table, column_names, in_chunks, numbered, tidied

# The reader makes room for every cell up to the last row and column, however few are filled.
_ALWAYS_READ_CELLS = 2_000_000
_MOST_CELLS_PER_FILLED = 30
_DAMAGE = (zipfile.BadZipFile, zlib.error, ParseError, ValueError)


def read_workbook(path: Path, reading: Reading) -> Table:
    import fastexcel

    with reading.refusing("xlsx", fastexcel.FastExcelError, *_DAMAGE):
        _refuse_stray_cells(path, reading)
        book, wanted = fastexcel.read_excel(path.read_bytes()), reading.options.sheet
        if wanted and wanted not in book.sheet_names:
            raise reading.refusal(f"has no sheet {wanted!r}, only {', '.join(book.sheet_names)}")
        sheets = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in ([wanted] if wanted else book.sheet_names)
        }
    tops = {name: cells.head(HEADER_SEARCH_ROWS).fill_null("") for name, cells in sheets.items()}
    ranks = {name: [header_rank(row, reading) for row in top.rows()] for name, top in tops.items()}
    if not (filled := [name for name in sheets if ranks[name]]):
        raise reading.refusal("is empty")
    name, *others = [name for name in filled if max(ranks[name])[0]] or filled
    if others:
        several = ", ".join([name, *others])
        raise reading.refusal(f"has several sheets ({several}); name one with --sheet")
    line = ranks[name].index(max(ranks[name]))
    # A cell with only a time comes with Excel's day zero, and one with only a date with midnight.
    times = pl.all().str.replace("^1899-12-3[01] ", "")
    cells = sheets[name].select(times.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1"))
    names = cells.columns = column_names(tops[name].row(line))
    return Table(names, in_chunks(tidied(numbered(cells, 1).slice(line + 1), names)))


def _refuse_stray_cells(path: Path, reading: Reading) -> None:
    area = filled = 0
    with zipfile.ZipFile(path) as archive:
        for member in (m for m in archive.infolist() if b"sheetData" in archive.read(m)):
            height = width = number = 0
            rows = (e for _, e in iterparse(archive.open(member)) if e.tag.endswith("}row"))
            for row in rows:  # a row or cell with no address follows the one before
                number, column = int(row.get("r", number + 1)), 0
                for cell in row:
                    at = re.fullmatch(r"([A-Z]{1,7})(\d+)", cell.get("r", "").upper())
                    column = _column_number(at[1]) if at else column + 1
                    if len(cell):
                        height = max(height, int(at[2]) if at else number)
                        width, filled = max(width, column), filled + 1
                row.clear()
            area += height * width
            if area > max(_ALWAYS_READ_CELLS, _MOST_CELLS_PER_FILLED * filled):
                raise reading.refusal(
                    f"has a stray cell far from its table: a sheet reaches row {height}, column"
                    f" {width}. Clear that cell, or copy the table to a new workbook"
                )


def _column_number(letters: str) -> int:
    return sum((ord(letter) - ord("@")) * 26**n for n, letter in enumerate(reversed(letters)))
