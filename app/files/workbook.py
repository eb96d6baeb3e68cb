"""Excel workbooks."""

import re
import zipfile
import zlib
from pathlib import Path

import polars as pl

from app.files.options import Format, Reading
from app.files.table import (
    FAULT,
    HEADER_SEARCH_ROWS,
    LINE,
    CountKnown,
    Table,
    column_names,
    header_rank,
    in_chunks,
    numbered,
    tidied,
)

# The reader makes room for every cell up to the last row and column, however few are filled.
_ALWAYS_READ_CELLS = 2_000_000
_MOST_CELLS_PER_FILLED = 30
_FILLED_CELL = re.compile(
    rb"""<(?:\w+:)?c(?:\s(?:[^<>]*?\s)?r\s*=\s*["']([A-Za-z]{1,7})(\d{1,10})["'])?"""
    rb"(?:\s[^<>]*)?(?<!/)>\s*<(?!/)"
)
_ROW = re.compile(rb"""<(?:\w+:)?row\b(?:[^<>]*?\sr\s*=\s*["'](\d{1,10}))?""")


def read_workbook(path: Path, reading: Reading, count_known: CountKnown) -> Table:
    import fastexcel

    with reading.refusing(Format.XLSX, fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error):
        _refuse_stray_cells(path, reading)
        book, wanted = fastexcel.read_excel(path.read_bytes()), reading.options.sheet
        if wanted and wanted not in book.sheet_names:
            raise reading.refusal(f"has no sheet {wanted!r}, only {', '.join(book.sheet_names)}")
        sheets = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in ([wanted] if wanted else book.sheet_names)
        }
    headers = {}
    for name, cells in sheets.items():
        top = cells.head(HEADER_SEARCH_ROWS).fill_null("").rows()
        if top:
            line = max(range(len(top)), key=lambda n, top=top: header_rank(top[n], count_known))  # type: ignore[misc]
            headers[name] = (line, top[line])
    if not headers:
        raise reading.refusal("is empty")
    logs = [name for name, (_, header) in headers.items() if count_known(header)] or list(headers)
    if len(logs) > 1:
        raise reading.refusal(f"has several sheets ({', '.join(logs)}); name one with --sheet")
    line, header = headers[logs[0]]
    names, cells = column_names(header), sheets[logs[0]].slice(line + 1)
    cells.columns = names
    # A cell with only a time comes with Excel's day zero, and one with only a date with midnight.
    cleaned = pl.exclude(LINE, FAULT).str.strip_chars().str.replace("^1899-12-3[01] ", "")
    cleaned = cleaned.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1")
    return Table(names, in_chunks(tidied(numbered(cells, line + 2), names, cleaned)))


def _refuse_stray_cells(path: Path, reading: Reading) -> None:
    area = filled = 0
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            if b"sheetData" not in (xml := archive.read(member)):
                continue
            count, height, letters, width = _extent(xml)
            area, filled = area + height * width, filled + count
            if area > max(_ALWAYS_READ_CELLS, _MOST_CELLS_PER_FILLED * filled):
                raise reading.refusal(
                    f"has a stray cell far from its table: a sheet reaches row {height}, column"
                    f" {letters or width}. Clear that cell, or copy the table to a new workbook"
                )


def _extent(xml: bytes) -> tuple[int, int, str, int]:
    """A sheet's count of filled cells, its last row, and its last column's letters and number."""
    count, columns, height = 0, set(), 0
    for cell in _FILLED_CELL.finditer(xml):
        count += 1
        columns.add(cell[1])
        if cell[2] and (row := int(cell[2])) > height:
            height = row
    named = (column.decode().upper() for column in columns if column)
    letters = max(named, key=lambda text: (len(text), text), default="")
    width = sum((ord(letter) - ord("@")) * 26**n for n, letter in enumerate(reversed(letters)))
    if None in columns:  # a cell with no address follows the one before, and so does a row
        parts, row = _ROW.split(xml), 0
        for number in parts[1::2]:
            row = int(number) if number else row + 1
            height = max(height, row)
        width += max(len(re.findall(rb"<(?:\w+:)?c\b", cells)) for cells in parts[::2])
    return count, height, letters, width
