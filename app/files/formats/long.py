"""One row for each event: our own columns, Cerego's export, FSRS review logs and most others."""

from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from app.files.columns import first_of, note_unused, plain
from app.files.formats.outcomes import settle_outcome
from app.files.formats.repeats import further_rows, without_repeats
from app.files.formats.study_rows import study_marks
from app.files.numbers import to_number, with_plain_amounts, with_shares, with_verdicts
from app.files.options import Reading
from app.files.table import FAULT, INTERVAL_S, LINE, Chunks, Table
from app.files.words import with_study_events

_CLOCK_TIME = r"(?i)^\d{1,2}:\d\d(:\d\d([.,]\d+)?)?\s*([ap]m)?$"
_LEARNT_STATES = ("2", "3", "review", "relearning")
_NO_ITEM = (
    "has no item column; give --column item=NAME if each row is one answer. If instead each"
    " question has a column of marks, and not of what pupils typed or chose, name those with"
    " --questions PATTERN, where * stands for any text"
)


def read_long(table: Table, matched: dict[str, str], reading: Reading) -> Chunks:
    matched, options = dict(matched), reading.options
    settle_outcome(table, matched, reading)
    if matched.get("duration_s") in table.in_milliseconds:
        matched.setdefault("duration_ms", matched["duration_s"])
    if "duration_ms" in matched:
        matched.pop("duration_s", None)
    columns = {ours: table.column(theirs) for ours, theirs in matched.items()}
    if clock := _clock_column(table, matched):
        date, matched["clock"] = columns["timestamp"], clock
        columns["timestamp"] = pl.coalesce(date + " " + table.column(clock), date)
    if options.out_of and "result" in matched:
        columns["out_of"] = pl.lit(str(options.out_of))
    used, is_study = study_marks(table, matched, reading)
    if state := first_of(table.names, "review_state"):
        columns[INTERVAL_S], used = _intervals(table, state), [*used, state]
    if is_study is not None:
        columns["is_study"] = is_study
    names = [name for name in table.names if name not in used]
    note_unused(names, matched, reading)
    if "item" not in matched:
        reading.ask("item", _NO_ITEM)
    if not matched.keys() & {"result", "grade", "quiz_type", "is_study", "action", "undone"}:
        reading.ask("result", "has no result column; give --column result=NAME")
    # A column of tags by another name, such as `skill`, may have a row for each.
    unused = [n for n in names if n not in matched.values() or n == matched.get("tags") != "tags"]
    is_timed = "timestamp" in columns or options.date
    is_whole = "item" in columns and ("user" in columns or options.user) and not reading.doubts
    chunks = event_rows(table, columns, unused if is_timed and is_whole else (), reading)
    if plain(matched.get("grade", "")) == "reviewrating":
        return lambda: (_without_manual_entries(rows, reading) for rows in chunks())
    return chunks


def event_rows(
    table: Table, columns: Mapping[str, pl.Expr], unused: Sequence[str], reading: Reading
) -> Chunks:
    """In our columns and units. Rows that differ only in `unused` columns are one answer."""
    options, repeats = reading.options, pl.DataFrame()
    if unused and options.repeats != "each":
        repeats = further_rows(table, columns, unused, reading)
    comma = options.decimal == "comma" if options.decimal else table.decimal_comma

    def chunks() -> Iterator[pl.DataFrame]:
        for chunk in table.chunks():
            rows = chunk.select(LINE, FAULT, **columns)
            if len(repeats):
                rows = without_repeats(rows, repeats, reading)
            if "is_study" in columns:
                rows = with_study_events(rows, rows["is_study"], reading)
            if options.pass_from is not None and "result" in columns:
                rows = with_verdicts(rows, options.pass_from)
            for name in {"duration_ms", "duration_s"} & columns.keys():
                rows = with_plain_amounts(rows, name, comma, certain=bool(options.decimal))
            if "duration_s" in columns:
                scaled = (to_number(pl.col("duration_s")) * 1000).cast(pl.String)
                rows = rows.with_columns(duration_ms=pl.coalesce(scaled, "duration_s"))
            yield with_shares(rows) if "out_of" in columns else rows

    return chunks


def _intervals(table: Table, state: str) -> pl.Expr:
    """An FSRS log says whether the card had been learnt, and may say for how long it had waited."""
    days = first_of(table.names, "elapsed_days", "delta_t", "last_interval")
    seconds = to_number(table.column(days)) * 86_400 if days else pl.lit(0.0)
    is_learnt = table.column(state).str.to_lowercase().is_in(_LEARNT_STATES)
    return pl.when(is_learnt).then(seconds.fill_null(0))


def _without_manual_entries(rows: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    answers = rows.filter(pl.col("grade").ne_missing("0"))
    if len(answers) < len(rows):
        reading.note("Rows rated 0 are manual reschedules, not answers, and were left out.")
    return answers


def _clock_column(table: Table, matched: dict[str, str]) -> str | None:
    """The time of day, where it has a column of its own beside the date."""
    name = first_of(table.names, "time")
    if name is None or "timestamp" not in matched or name in matched.values():
        return None
    times, dates = (table.sample[column].drop_nulls() for column in (name, matched["timestamp"]))
    is_clock = len(times) and times.str.contains(_CLOCK_TIME).any()
    return name if is_clock and not dates.str.contains(":").any() else None
