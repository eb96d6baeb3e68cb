"""DataShop's student-step export. Each step is an item, and its first attempt is the answer."""

from collections.abc import Iterator

import polars as pl

from app.events.fields import MAX_NAME_LENGTH, TAG_SEPARATOR, shortened
from app.files.columns import first_of, match_columns, plain
from app.files.formats.long import in_our_units
from app.files.formats.study_rows import with_study_events
from app.files.options import Reading
from app.files.table import FAULT, LINE, Chunks, Table

SIGNATURE = ("Anon Student Id", "Problem Name", "Step Name")


def read_datashop(table: Table, reading: Reading) -> Chunks:
    skill_models = [name for name in table.names if name.startswith(("KC(", "KC ("))]
    layout = {
        "timestamp": first_of(
            table.names, "First Transaction Time", "Step End Time", "Step Start Time"
        ),
        "result": first_of(table.names, "Correct First Attempt", "First Attempt"),
        "duration_s": "Step Duration (sec)",
        "tags": first_of(table.names, "KC (Default)", *skill_models),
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
    columns = {"item": step} | {ours: table.column(n) for ours, n in matched.items()}
    if "tags" in columns:
        tags = columns["tags"].str.replace_all(TAG_SEPARATOR, "/", literal=True)
        columns["tags"] = tags.str.replace_all("~~", TAG_SEPARATOR, literal=True)
    if "result" in columns:  # asking for a hint first counts as a miss, as it does in DataShop
        columns["result"] = columns["result"].str.to_lowercase().replace("hint", "0")
    if sample := first_of(table.names, "Sample", "Sample Name"):
        view = first_of(table.names, "Problem View")
        step_seen = [columns[name] for name in ("user", "item", "timestamp") if name in columns]
        step_seen += [table.column(view)] if view else []
        parts = (part.alias(str(n)) for n, part in enumerate(step_seen))
        columns |= {"sample": table.column(sample).fill_null(""), "step": pl.struct(parts).hash()}

    def chunks() -> Iterator[pl.DataFrame]:
        steps_by_sample: dict[str, pl.Series] = {}
        for chunk in table.chunks():
            rows = chunk.select(LINE, FAULT, **columns)
            if sample:
                rows = _without_repeats(rows, steps_by_sample, reading)
            if "result" in columns:
                unknown = rows["result"].eq_missing("unknown")
                reading.leave_out("with an unknown first attempt", rows[LINE].filter(unknown))
                rows = rows.filter(~unknown)
                rows = with_study_events(rows, rows["result"] == "study", reading)
            for name in {"item", "tags"} & columns.keys():
                rows = rows.with_columns(_within_limit(rows[name]))
            yield in_our_units(rows, table, reading)

    return chunks


def _without_repeats(
    rows: pl.DataFrame, steps_by_sample: dict[str, pl.Series], reading: Reading
) -> pl.DataFrame:
    """An export lists a step once for each sample that holds it. The first sample's rows count."""
    kept = rows.filter(pl.col("sample") == pl.col("sample").first().over("step"))
    for sample, steps in steps_by_sample.items():
        if (kept["sample"] != sample).any():
            kept = kept.filter(
                (pl.col("sample") == sample) | ~pl.col("step").is_in(steps.implode())
            )
    for (sample,), part in kept.group_by("sample"):
        earlier = steps_by_sample.get(sample, part["step"].clear())
        steps_by_sample[sample] = pl.concat([earlier, part["step"]])
    if len(kept) < len(rows):
        reading.note("Steps that are in several samples were counted once.")
    return kept


def _within_limit(cells: pl.Series) -> pl.Series:
    """Steps and skills can be named by whole equations."""

    def fitted(text: str) -> str:
        if cells.name == "item":
            return shortened(text)
        return TAG_SEPARATOR.join(map(shortened, text.split(TAG_SEPARATOR)))

    long = cells.filter(cells.str.len_chars() > MAX_NAME_LENGTH).unique()
    return cells.replace({text: fitted(text) for text in long}) if len(long) else cells
