"""One row for each event: our own columns, Cerego's export, FSRS review logs and most others."""

from collections.abc import Iterator

import polars as pl

from app.events.fields import GRADES
from app.files.columns import find, note_unused, plain
from app.files.numbers import as_mark, to_number, unless_missing, with_plain_amounts, with_shares
from app.files.options import DecimalMark, Reading
from app.files.table import FAULT, LINE, Chunks, Table
from app.model.log import PASS_MARK

_CLOCK_TIME = r"(?i)^\d{1,2}:\d\d(:\d\d([.,]\d+)?)?\s*([ap]m)?$"
_MOSTLY = 0.9


def read_long(table: Table, matched: dict[str, str], reading: Reading) -> Chunks:
    matched = dict(matched)
    if "grade" in matched and not _grade_is_a_rating(table, matched, reading):
        del matched["grade"]
    if "result" not in matched:
        matched.pop("out_of", None)
    if matched.get("duration_s") in table.in_milliseconds:
        matched.setdefault("duration_ms", matched["duration_s"])
    if "duration_ms" in matched:
        matched.pop("duration_s", None)
    columns = {ours: pl.nth(table.names.index(theirs)) for ours, theirs in matched.items()}
    if clock := _clock_column(table, matched):
        time_of_day = pl.nth(table.names.index(clock))
        with_clock = pl.concat_str(columns["timestamp"], time_of_day, separator=" ")
        columns["timestamp"], matched["clock"] = (
            pl.coalesce(with_clock, columns["timestamp"]),
            clock,
        )
    if reading.options.out_of and "result" in matched:
        columns["out_of"] = pl.lit(str(reading.options.out_of))
    note_unused(table.names, matched, reading)

    def chunks() -> Iterator[pl.DataFrame]:
        for chunk in table.chunks():
            rows = chunk.select(LINE, FAULT, **columns)
            if plain(matched.get("grade", "")) == "reviewrating":
                rows = _without_manual_entries(rows, reading)
            yield in_our_units(rows, table, reading)

    return chunks


def in_our_units(rows: pl.DataFrame, table: Table, reading: Reading) -> pl.DataFrame:
    told = reading.options.decimal
    comma = told is DecimalMark.COMMA if told else table.decimal_comma
    for name in {"duration_ms", "duration_s"} & set(rows.columns):
        rows = with_plain_amounts(rows, name, decimal_comma=comma, certain=told is not None)
    if "duration_s" in rows.columns:
        scaled = (to_number(pl.col("duration_s")) * 1000).cast(pl.String)
        rows = rows.with_columns(duration_ms=pl.coalesce(scaled, "duration_s"))
    return with_shares(rows) if "out_of" in rows.columns else rows


def _without_manual_entries(rows: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    answers = rows.filter(pl.col("grade").ne_missing("0"))
    if len(answers) < len(rows):
        reading.note("Rows rated 0 are manual reschedules, not answers, and were left out.")
    return answers


def _clock_column(table: Table, matched: dict[str, str]) -> str | None:
    """The time of day, where it has a column of its own beside the date."""
    name = find(table.names, "time")
    if name is None or "timestamp" not in matched or name in matched.values():
        return None
    times, dates = (table.sample[column].drop_nulls() for column in (name, matched["timestamp"]))
    is_clock = len(times) and times.str.contains(_CLOCK_TIME).any()
    return name if is_clock and not dates.str.contains(":").any() else None


def _grade_is_a_rating(table: Table, matched: dict[str, str], reading: Reading) -> bool:
    """A column named `grade` may as well hold school years or marks, so it needs evidence."""
    name = matched["grade"]
    grades = table.sample[name].str.to_lowercase()
    rows = pl.DataFrame(
        {
            "grade": grades,
            **{k: table.sample[v] for k, v in matched.items() if k in ("user", "result")},
        }
    )
    rows = rows.with_columns(unless_missing(pl.col("grade"))).drop_nulls("grade")
    told = (
        "grade" in reading.options.columns or "undone" in matched or plain(name) == "reviewrating"
    )
    if told or rows["grade"].is_in(GRADES).any():
        return True
    our_names = all(
        matched.get(ours, ours) == ours for ours in ("user", "item", "timestamp", "grade")
    )
    if rows.is_empty():
        return our_names

    grade = to_number(pl.col("grade"))
    on_scale = grade.is_in([1.0, 2.0, 3.0, 4.0]).fill_null(False)
    if "result" not in matched:
        if our_names and rows.select(on_scale.all()).item():
            reading.note("With no result column, grades were read as 1 (again) to 4 (easy).")
            return True
        raise reading.refusal(
            f"{name!r} could hold marks; give --column result={name} --out-of N if so,"
            f" or --column grade={name} if it is 1 (again) to 4 (easy)"
        )
    right = to_number(as_mark(pl.col("result"))) >= PASS_MARK
    agrees = ((grade > 1) == right).all() & right.any() & (~right).any()
    # A school year stays the same for a pupil; ratings do not.
    varies = grade.n_unique().over("user" if "user" in matched else pl.lit(0)).max() > 1
    if our_names:
        agreeing = ((grade > 1) == right).mean()
        is_rating = (on_scale.mean() >= _MOSTLY) & (
            (varies & (agreeing >= _MOSTLY)) | (agreeing == 1)
        )
    else:
        is_rating = on_scale.all() & agrees & varies
    if rows.select(is_rating).item():
        return True
    reading.note(
        f"{name!r} may hold school years or marks; if it rates answers, give --column grade={name}."
    )
    return False
