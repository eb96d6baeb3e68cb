"""DataShop's student-step export. Each step is an item, and its first attempt is the answer."""

from collections.abc import Iterator

import polars as pl

from app.events.fields import MAX_NAME_LENGTH, TAG_SEPARATOR, shortened
from app.files.columns import find, match_columns, plain
from app.files.formats.long import in_our_units
from app.files.options import Reading
from app.files.table import FAULT, LINE, Chunks, Table

SIGNATURE = ("Anon Student Id", "Problem Name", "Step Name")


def read_datashop(table: Table, reading: Reading) -> Chunks:
    def first_of(*names: str) -> str:
        return next((name for name in names if find(table.names, name)), names[0])

    skill_models = [name for name in table.names if name.startswith(("KC(", "KC ("))]
    layout = {
        "timestamp": first_of("First Transaction Time", "Step End Time", "Step Start Time"),
        "result": first_of("Correct First Attempt", "First Attempt"),
        "duration_s": "Step Duration (sec)",
        "tags": first_of("KC (Default)", *skill_models),
    }
    matched = match_columns(table.names, reading, layout)
    if "tags" in matched and len(skill_models) > 1:
        reading.note(f"Tags are from {matched['tags']!r}; --column tags=NAME picks another model.")
    wanted = {plain(name) for name in ("Problem Hierarchy", *SIGNATURE[1:])}
    step = pl.concat_str(
        [pl.nth(n) for n, name in enumerate(table.names) if plain(name) in wanted],
        separator=" / ",
        ignore_nulls=True,
    )
    columns = {"item": step} | {ours: pl.nth(table.names.index(n)) for ours, n in matched.items()}
    if "tags" in columns:
        tags = columns["tags"].str.replace_all(TAG_SEPARATOR, "/", literal=True)
        columns["tags"] = tags.str.replace_all("~~", TAG_SEPARATOR, literal=True)
    if "result" in columns:  # asking for a hint first counts as a miss, as it does in DataShop
        columns["result"] = columns["result"].replace("hint", "0")

    def chunks() -> Iterator[pl.DataFrame]:
        for chunk in table.chunks():
            rows = chunk.select(LINE, FAULT, **columns)
            for name in {"item", "tags"} & columns.keys():
                rows = rows.with_columns(_within_limit(rows[name]))
            yield in_our_units(rows, table, reading)

    return chunks


def _within_limit(cells: pl.Series) -> pl.Series:
    """Steps and skills can be named by whole equations."""

    def fitted(text: str) -> str:
        if cells.name == "item":
            return shortened(text)
        return TAG_SEPARATOR.join(map(shortened, text.split(TAG_SEPARATOR)))

    long = cells.filter(cells.str.len_chars() > MAX_NAME_LENGTH).unique()
    return cells.replace({text: fitted(text) for text in long}) if len(long) else cells
