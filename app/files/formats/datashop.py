"""DataShop's student-step export. Each step is an item, and its first attempt is the answer."""

from dataclasses import replace

import polars as pl

from app.events.fields import MAX_NAME_LENGTH, TAG_SEPARATOR, shortened
from app.files.columns import first_of, match_columns, plain
from app.files.formats.long import event_rows
from app.files.options import Reading
from app.files.table import Chunks, Table
from app.files.words import SKIP

SIGNATURE = ("Anon Student Id", "Problem Name", "Step Name")
_TIMES = ("First Transaction Time", "Step End Time", "Step Start Time")
# Asking for a hint first counts as a miss, as it does in DataShop.
_WORDS = {"hint": "0", "unknown": SKIP, "study": "study"}


def read_datashop(table: Table, reading: Reading) -> Chunks:
    skill_models = [name for name in table.names if name.startswith(("KC(", "KC ("))]
    layout = {
        "timestamp": first_of(table.names, *_TIMES),
        "result": first_of(table.names, "Correct First Attempt", "First Attempt"),
        "duration_s": "Step Duration (sec)",
        "tags": first_of(table.names, "KC (Default)", *skill_models),
    }
    matched = match_columns(table.names, reading, layout)
    if "tags" in matched and len(skill_models) > 1:
        reading.note(f"Tags are from {matched['tags']!r}; --column tags=NAME picks another model.")
    wanted = {plain(name) for name in ("Problem Hierarchy", *SIGNATURE[1:])}
    parts = [table.column(name) for name in table.names if plain(name) in wanted]
    step = pl.concat_str(parts, separator=" / ", ignore_nulls=True)
    columns = {"item": step} | {ours: table.column(n) for ours, n in matched.items()}
    if "tags" in columns:
        tags = columns["tags"].str.replace_all(TAG_SEPARATOR, "/", literal=True)
        columns["tags"] = tags.str.replace_all("~~", TAG_SEPARATOR, literal=True)
    # An export lists a step once for each sample that holds it.
    if view := first_of(table.names, "Problem View"):
        columns["view"] = table.column(view)
    sample, reading.words = first_of(table.names, "Sample", "Sample Name"), _WORDS
    reading.options = replace(reading.options, repeats=reading.options.repeats or "one")
    chunks = event_rows(table, columns, [sample] if sample else [], reading)
    named = {"item", "tags"} & columns.keys()
    return lambda: (rows.with_columns(_within_limit(rows[n]) for n in named) for rows in chunks())


def _within_limit(cells: pl.Series) -> pl.Series:
    """Steps and skills can be named by whole equations."""

    def fitted(text: str) -> str:
        if cells.name == "item":
            return shortened(text)
        return TAG_SEPARATOR.join(map(shortened, text.split(TAG_SEPARATOR)))

    long = cells.filter(cells.str.len_chars() > MAX_NAME_LENGTH).unique()
    return cells.replace({text: fitted(text) for text in long}) if len(long) else cells
