"""One row for each event: our own columns, Cerego's export, FSRS review logs and most others."""

from collections.abc import Iterator

import polars as pl

from app.events.fields import GRADES
from app.files.columns import find, first_of, listed, note_unused, plain
from app.files.formats.study_rows import study_marks, with_study_events
from app.files.numbers import (
    as_mark,
    to_number,
    unless_missing,
    with_plain_amounts,
    with_shares,
    with_verdicts,
)
from app.files.options import DecimalMark, Reading
from app.files.table import FAULT, INTERVAL_S, LINE, Chunks, Table
from app.model.log import PASS_MARK

_CLOCK_TIME = r"(?i)^\d{1,2}:\d\d(:\d\d([.,]\d+)?)?\s*([ap]m)?$"
_MOSTLY = 0.9
_LEARNT_STATES = ("2", "3", "review", "relearning")


def read_long(table: Table, matched: dict[str, str], reading: Reading) -> Chunks:
    matched = dict(matched)
    options = reading.options
    if options.pass_from is not None and "result" not in matched and "grade" in matched:
        matched["result"] = matched.pop("grade")
    if "grade" in matched and not _grade_is_a_rating(table, matched, reading):
        del matched["grade"]
    if "result" not in matched or options.pass_from is not None:
        matched.pop("out_of", None)
    if not matched.keys() & {"result", "grade", "quiz_type", "is_study", "action", "undone"}:
        note_unused(table.names, matched, reading)  # a misspelling would be the likelier cause
        raise reading.refusal(
            f"has no result column; name one of {listed(table.names)} with --column result=NAME"
        )
    if matched.get("duration_s") in table.in_milliseconds:
        matched.setdefault("duration_ms", matched["duration_s"])
    if "duration_ms" in matched:
        matched.pop("duration_s", None)
    columns = {ours: table.column(theirs) for ours, theirs in matched.items()}
    if clock := _clock_column(table, matched):
        time_of_day = table.column(clock)
        with_clock = pl.concat_str(columns["timestamp"], time_of_day, separator=" ")
        columns["timestamp"], matched["clock"] = (
            pl.coalesce(with_clock, columns["timestamp"]),
            clock,
        )
    if options.out_of and "result" in matched:
        columns["out_of"] = pl.lit(str(options.out_of))
    used, is_study = study_marks(table, matched, reading)
    if state := find(table.names, "review_state"):
        columns[INTERVAL_S], used = _intervals(table, state), [*used, state]
    note_unused([name for name in table.names if name not in used], matched, reading)

    def chunks() -> Iterator[pl.DataFrame]:
        for chunk in table.chunks():
            rows = chunk.select(LINE, FAULT, **columns)
            if is_study is not None:
                rows = with_study_events(rows, chunk.select(is_study).to_series(), reading)
            if plain(matched.get("grade", "")) == "reviewrating":
                rows = _without_manual_entries(rows, reading)
            if options.pass_from is not None and "result" in matched:
                rows = with_verdicts(rows, options.pass_from)
            yield in_our_units(rows, table, reading)

    return chunks


def _intervals(table: Table, state: str) -> pl.Expr:
    """An FSRS log says whether the card had been learnt, and may say for how long it had waited."""
    days = first_of(table.names, "elapsed_days", "delta_t", "last_interval")
    seconds = to_number(table.column(days)) * 86_400 if days else pl.lit(0.0)
    is_learnt = table.column(state).str.to_lowercase().is_in(_LEARNT_STATES)
    return pl.when(is_learnt).then(seconds.fill_null(0))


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
        raise _doubtful_grades(name, rows.select(grade).to_series(), reading)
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


def _doubtful_grades(name: str, grades: pl.Series, reading: Reading) -> Exception:
    if not grades.is_in([0.0, 1.0, 2.0, 3.0, 4.0, 5.0]).all():
        return reading.refusal(
            f"{name!r} could hold marks or ratings; for marks give --column result={name}"
            " --out-of N, and for ratings give --pass-from N with the lowest that passes"
        )
    # As shares of 5, Mnemosyne's lowest pass would be a miss.
    buttons = f", or --column grade={name} if it is 1 (again) to 4 (easy)"
    return reading.refusal(
        f"{name!r} seems to hold ratings. Where does passing start? Give --pass-from N (3 for"
        f" SuperMemo, 2 for Mnemosyne){buttons if grades.is_between(1, 4).all() else ''}"
    )
