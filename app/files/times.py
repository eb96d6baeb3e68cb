"""Times as files spell them. What could be read two ways is refused, with the flag to settle it."""

import calendar

import polars as pl

from app.events.times import EARLIEST_US, LATEST_US, MICROSECONDS_PER_SECOND, parse_time
from app.files.numbers import to_number
from app.files.options import Reading, TimeFormat
from app.files.table import FAULT, LINE, UTC_TEXT, Chunks, with_fault

_YEAR = r"(\d{4}|\d{2})\b"
_NUMBERS_THEN_YEAR = rf"^(\d{{1,2}})[-/.] ?(\d{{1,2}})[-/.] ?{_YEAR}"
_MONTHS = {name[:3].lower(): str(n) for n, name in enumerate(calendar.month_name) if n}
_MONTH = rf"({'|'.join(_MONTHS)})[a-z]*"
_PARTS = (
    r"^(?P<year>\d{4}|\d{2})[-/.](?P<month>\d{1,2}|[a-z]{3})[-/.](?P<day>\d{1,2})"
    r"(?:(?:t|,?\s+)(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<part>\d+))?)?"
    r"\s*(?P<half>am|pm)?)?"
    r"\s*(?P<zone>z|utc|gmt)?(?:(?P<sign>[+-])(?P<hours>[01]\d|2[0-3])(?::?(?P<minutes>[0-5]\d))?)?$"
)
_NUMBER = r"^\d+(?:[.,]\d+)?$"
_EXCEL_DAYS_TO_1970 = 25_569
_EARLIEST_COUNT_US = parse_time("1990-01-01T00:00:00Z")
_EXCEL_DAYS = (20_000, 80_000)  # 1954 to 2119
_COMPACT_DATE = r"^((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)(?:(\d\d)(\d\d)(\d\d))?$"
# Beyond these, a count of seconds would be after the year 5000, so it is a finer unit.
_UNITS = {"seconds": (1e11, 1e6), "milliseconds": (1e14, 1e3), "microseconds": (1e17, 1.0)}


def settle_format(
    sample: pl.Series, whole_column: Chunks, reading: Reading, *, is_first: bool
) -> TimeFormat | None:
    """What the column as a whole shows, where a single cell cannot."""
    if reading.options.time_format:
        return reading.options.time_format
    sample = sample.drop_nulls()
    if is_first and len(sample) and sample.str.contains(_NUMBER).all():
        if sample.str.contains(_COMPACT_DATE).all():
            return _doubt(sample[0], "yyyymmdd", "seconds", reading)
        if pl.select(to_number(pl.lit(sample)).is_between(*_EXCEL_DAYS).all()).item():
            return _doubt(sample[0], "excel", "seconds", reading)
    if len(dashed := sample.filter(sample.str.contains(r"^\d\d-\d\d-\d\d\b"))):
        return _doubt(dashed[0], "year-first", "day-first", reading)
    if not sample.str.contains(_NUMBERS_THEN_YEAR).any():
        return None

    proof: dict[TimeFormat, int] = {}
    for rows in whole_column():
        parts = rows[sample.name].str.extract_groups(_NUMBERS_THEN_YEAR)
        first, second = (parts.struct[n].cast(pl.Int32, strict=False) > 12 for n in (0, 1))
        if (first & ~second).any():
            proof.setdefault("day-first", rows[LINE].filter(first & ~second)[0])
        if (second & ~first).any():
            proof.setdefault("month-first", rows[LINE].filter(second & ~first)[0])
    if len(proof) == 1:
        [(order, line)] = proof.items()
        reading.note(f"Dates were read {order}, as line {line} shows.")
        return order
    if proof:
        lines = " and ".join(f"line {line} is {order}" for order, line in proof.items())
        raise reading.refusal(f"{lines}; mend one, or choose with --time-format")
    example = sample.filter(sample.str.contains(_NUMBERS_THEN_YEAR))[0]
    return _doubt(example, "day-first", "month-first", reading)


def _doubt(example: str, one: TimeFormat, other: TimeFormat, reading: Reading) -> TimeFormat:
    flags = f"--time-format {one} or --time-format {other}"
    reading.ask("time format", f"a time such as {example[:40]!r} is ambiguous; give {flags}")
    return one


def with_times(
    rows: pl.DataFrame, name: str, target: str, form: TimeFormat | None, reading: Reading
) -> pl.DataFrame:
    """Add `target`, the microseconds since 1970 that the text in `name` stands for."""
    usual = pl.col(name).str.to_datetime(UTC_TEXT, time_unit="us", strict=False, cache=False)
    rows = rows.with_columns(usual.cast(pl.Int64).alias(target))
    others = rows.with_row_index().filter(pl.col(target).is_null() & pl.col(name).is_not_null())
    if len(others):
        read = _read(others.select("index", FAULT, text=name), name, form, reading)
        read = read.select("index", FAULT, pl.col("time_us").alias(target))
        rows = rows.with_row_index().update(read, on="index").drop("index")
    outside = ~pl.col(target).is_between(EARLIEST_US, LATEST_US)
    return with_fault(rows, outside, about(name, "must lie in the years 1900 to 9999"))


def about(name: str, cause: str, column: str | None = None) -> pl.Expr:
    """A fault that shows the cell."""
    shown = pl.col(column or name).str.head(40)
    return pl.concat_str(pl.lit(f"{name} '"), shown, pl.lit(f"': {cause}"))


def _read(rows: pl.DataFrame, name: str, form: TimeFormat | None, reading: Reading) -> pl.DataFrame:
    zone, repeated = reading.options.timezone, reading.options.repeated_hour
    rows = _with_counts(_with_clock(rows, form), form, reading)
    is_local = pl.col("clock").is_not_null() & pl.col("offset_us").is_null()
    if rows.select(is_local.any()).item():
        reading.note(f"Times with no zone were read in {zone}.")

    def in_zone(choice: str) -> pl.Expr:
        placed = pl.col("clock").dt.replace_time_zone(zone, ambiguous=choice, non_existent="null")  # type: ignore[arg-type]
        return placed.cast(pl.Int64)

    fixed = pl.col("clock").cast(pl.Int64) - pl.col("offset_us")
    rows = rows.with_columns(time_us=pl.coalesce("count_us", fixed, in_zone(repeated or "null")))
    if form is None and name not in reading.options.columns:
        early = "is too small to be a time since 1970; give --time-format, or --ignore its column"
        rows = with_fault(rows, pl.col("count_us") < _EARLIEST_COUNT_US, about(name, early, "text"))
    unread = pl.col("time_us").is_null()
    twice = f"comes twice in {zone}, as clocks went back; give --repeated-hour earliest or latest"
    for when, cause in (
        (in_zone("earliest").is_not_null(), twice),
        (is_local, f"does not exist in {zone}, as the clocks went forward; check --timezone"),
        (pl.lit(True), "is not a time; write it like 2026-03-01T09:30:00Z"),
    ):
        rows = with_fault(rows, unread & when, about(name, cause, "text"))
    return rows


def _with_clock(rows: pl.DataFrame, form: TimeFormat | None) -> pl.DataFrame:
    """Add the date and time as written, and the offset if one is."""
    text = pl.col("text").str.to_lowercase().str.replace(r"\b([ap])\. ?m\.", "${1}m")
    text = text.str.replace(r"(gmt|utc)([+-])(\d(?::\d\d)?)$", "${1}${2}0${3}")
    if form == "yyyymmdd":
        text = text.str.replace(_COMPACT_DATE, "$1-$2-$3 $4:$5:$6").str.strip_suffix(" ::")
    if form in ("day-first", "month-first"):
        order = "$3-$2-$1" if form == "day-first" else "$3-$1-$2"
        text = text.str.replace(_NUMBERS_THEN_YEAR, order)
    elif form != "year-first":  # or it would pass for a date with a short year first
        text = pl.when(~text.str.contains(_NUMBERS_THEN_YEAR)).then(text)
    text = text.str.replace(
        rf"^(?:[a-z]+day,? |[a-z]{{3}}, )?(\d{{1,2}})[-. ]+{_MONTH}[-., ]+{_YEAR}", "$3-$2-$1"
    )
    text = text.str.replace(rf"^(?:[a-z]+day,? )?{_MONTH}\.? (\d{{1,2}}),? {_YEAR}", "$3-$1-$2")
    rows = rows.with_columns(parts=text.str.extract_groups(_PARTS)).unnest("parts")

    def number(part: str) -> pl.Expr:
        return pl.col(part).cast(pl.Int64, strict=False).fill_null(0)

    year = pl.when(number("year") < 100).then(number("year") + 2000).otherwise(number("year"))
    afternoon = 12 * (pl.col("half") == "pm").cast(pl.Int64)
    hour = pl.coalesce(number("hour") % 12 + afternoon, number("hour"))
    written = pl.format(
        "{}-{}-{} {}:{}:{}.{}",
        *(year, pl.col("month").replace(_MONTHS), "day", hour, number("minute"), number("second")),
        pl.col("part").str.head(6).fill_null("0"),
    )
    minutes = (60 * number("hours") + number("minutes")) * (1 - 2 * pl.col("sign").eq_missing("-"))
    has_offset = pl.col("zone").is_not_null() | pl.col("sign").is_not_null()
    return rows.with_columns(
        clock=written.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False),
        offset_us=pl.when(has_offset).then(minutes * 60 * MICROSECONDS_PER_SECOND),
    )


def _with_counts(rows: pl.DataFrame, form: TimeFormat | None, reading: Reading) -> pl.DataFrame:
    """Add times that are written as one number."""
    is_number = pl.col("text").str.contains(_NUMBER) & pl.lit(form != "yyyymmdd")
    count = pl.when(is_number).then(to_number(pl.col("text")))
    if form == "excel":  # days on the local clock, good to a millisecond
        ms = ((count - _EXCEL_DAYS_TO_1970) * 86_400_000).round().cast(pl.Int64, strict=False)
        clock = pl.coalesce("clock", ms.cast(pl.Datetime("ms")).cast(pl.Datetime("us")))
        return rows.with_columns(clock=clock, count_us=pl.lit(None, pl.Int64))
    units = {str(form): (float("inf"), _UNITS[form][1])} if form in _UNITS else _UNITS
    rows, smallest = rows.with_columns(count=count, count_us=pl.lit(None, pl.Int64)), 0.0
    for unit, (largest, scale) in units.items():
        fits = pl.col("count").is_between(smallest, largest, closed="left")
        if rows.select(fits.any()).item():
            reading.note(f"Times that are numbers were read as {unit} since 1970.")
            scaled = (pl.col("count") * scale).round().cast(pl.Int64, strict=False)
            rows = rows.with_columns(count_us=pl.when(fits).then(scaled).otherwise("count_us"))
        smallest = largest
    return rows
