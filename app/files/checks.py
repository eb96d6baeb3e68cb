"""From text in our columns to typed events, under the same rules as the API."""

import re
from typing import Annotated, Any, NamedTuple

import polars as pl
from pydantic import AfterValidator, BeforeValidator, TypeAdapter, ValidationError

from app.events import fields
from app.events.event import kind_of, mismatch
from app.files.numbers import as_mark, unless_missing
from app.files.options import Reading, TimeFormat
from app.files.table import FAULT, INTERVAL_S, LINE, with_fault
from app.files.times import about, with_times


class Column(NamedTuple):
    field: str
    dtype: Any
    rule: Any = None  # times have their own reader


_Tags = Annotated[
    fields.Tags,
    BeforeValidator(lambda text: list(filter(None, fields.split_tags(text)))),
    AfterValidator(fields.TAG_SEPARATOR.join),
]
_Duration = Annotated[float, AfterValidator(TypeAdapter(fields.Duration).validate_python)]

# In the order of `Event`'s fields, and then what belongs to the item alone.
COLUMNS = {
    "user": Column("user", pl.String, fields.Name),
    "id": Column("id", pl.String, fields.Name),
    "item": Column("item", pl.String, fields.Name),
    "timestamp": Column("time_us", pl.Int64),
    "quiz_type": Column("quiz_type", pl.String, fields.Name),
    "result": Column("result", pl.Float64, fields.Result),
    "grade": Column("grade", pl.Int8, fields.Grade),
    "duration_ms": Column("duration_ms", pl.Int32, _Duration),
    "choices": Column("choices", pl.Int16, fields.Choices),
    "feedback": Column("feedback", pl.Boolean, bool),
    "action": Column("action", pl.String, fields.Action),
    "due_at": Column("due_us", pl.Int64),
    "probe": Column("probe", pl.Boolean, bool),
    "placement": Column("placement", pl.Boolean, bool),
    "undone": Column("undone", pl.Boolean, bool),
    "tags": Column("tags", pl.String, _Tags),
    "item_group": Column("item_group", pl.String, fields.Name),
    "item_label": Column("item_label", pl.String, fields.Name),
    "item_retired": Column("item_retired", pl.Boolean, bool),
}
ITEM_SETTINGS = ("tags", "item_group", "item_label", "item_retired")
_NAMES = {"user", "id", "item", "quiz_type", "tags", "item_group", "item_label"}
_NOT_A_WORD = "is not a known word"
_NOT_A_SHARE = "; give --pass-from N if it is a rating, or --out-of N if it counts marks"


def check(rows: pl.DataFrame, form: TimeFormat | None, reading: Reading) -> pl.DataFrame:
    """Each column's field, then LINE, FAULT and any INTERVAL_S."""
    timed = "timestamp" in rows.columns
    for name, column in COLUMNS.items():
        if name not in rows.columns:
            rows = rows.with_columns(pl.lit(None, column.dtype).alias(column.field))
        elif column.rule is None:
            text = rows.with_columns(unless_missing(pl.col(name))) if name == "due_at" else rows
            rows = with_times(text, name, column.field, form, reading)
        else:
            rows = _with_parsed(rows, name, reading)
    if timed and reading.options.for_storing:
        too_late = pl.col("time_us") > fields.latest_event_us()
        rows = with_fault(rows, too_late, about("timestamp", fields.TOO_FAR_AHEAD))
    rows = rows.with_columns(pl.col("undone").fill_null(False))

    # An undo needs no more than a user and an id.
    is_event = pl.col("item").is_not_null() | ~pl.col("undone") | pl.col("id").is_null()
    rows = with_fault(rows, pl.col("user").is_null(), "user: is required")
    rows = with_fault(rows, is_event & pl.col("item").is_null(), "item: is required")
    if timed:
        rows = with_fault(rows, is_event & pl.col("time_us").is_null(), "timestamp: is required")
    rows = with_fault(rows, is_event, _mismatches(rows))
    extra = {INTERVAL_S} & set(rows.columns)
    return rows.select(*(column.field for column in COLUMNS.values()), LINE, FAULT, *extra)


def _with_parsed(rows: pl.DataFrame, name: str, reading: Reading) -> pl.DataFrame:
    """Replace a column's text with its values. Each distinct text is checked once."""
    distinct = rows.select(text=pl.col(name).drop_nulls().unique(maintain_order=True))
    spelt = pl.col("text") if name in _NAMES else unless_missing(pl.col("text").str.strip_chars())
    spelt = as_mark(spelt) if name == "result" else spelt
    spellings = distinct.with_columns(spelt=spelt)
    distinct = spellings.drop_nulls()
    many: Any = list
    validate = TypeAdapter(many[COLUMNS[name].rule]).validate_python
    try:
        values: list[Any] = validate(distinct["spelt"].to_list())
    except ValidationError as error:
        texts = distinct["text"].to_list()
        causes = {texts[int(e["loc"][0])]: _cause(name, e) for e in error.errors(include_url=False)}
        if unknown := [text for text in causes if causes[text] == _NOT_A_WORD]:
            blanks = spellings.filter(pl.col("spelt").is_null())["text"]  # `none` may be a miss
            reading.unknown_words |= dict.fromkeys([*unknown, *blanks])
        faults = {text: f"{name} {text[:40]!r}: {cause}" for text, cause in causes.items()}
        rows = with_fault(rows, pl.lit(True), pl.col(name).replace_strict(faults, default=None))
        distinct = distinct.filter(~pl.col("text").is_in(list(causes)))
        values = validate(distinct["spelt"].to_list())
    if COLUMNS[name].rule is fields.Name:  # checked, but not changed
        return rows
    parsed = pl.Series(values, dtype=COLUMNS[name].dtype)
    mapped = pl.col(name).replace_strict(distinct["text"], parsed, default=None)
    return rows.with_columns(mapped.cast(parsed.dtype))


def _cause(name: str, error: Any) -> str:
    if name in ("result", "grade") and re.fullmatch(r"\D+", error["input"]):
        return fields.cause_of(error) if error["type"] == "finite_number" else _NOT_A_WORD
    is_mark = name == "result" and error["type"] == "less_than_equal"
    return fields.cause_of(error) + (_NOT_A_SHARE if is_mark else "")


def _mismatches(rows: pl.DataFrame) -> pl.Expr:
    given = pl.col("result", "grade", "due_us").is_not_null()
    flags = pl.col("probe", "placement").fill_null(False)
    shapes = rows.select("quiz_type", "action", given, flags)
    distinct, faults = shapes.unique(), []
    names = "has_result", "has_grade", "has_due_at", "is_probe", "is_placement"
    for quiz_type, action, *values in distinct.iter_rows():
        found = mismatch(kind_of(quiz_type, action), **dict(zip(names, values, strict=True)))
        faults.append(": ".join(found) if found else None)
    if not any(faults):
        return pl.lit(None, pl.String)
    distinct = distinct.with_columns(pl.Series(FAULT, faults, pl.String))
    joined = shapes.join(distinct, shapes.columns, "left", nulls_equal=True, maintain_order="left")
    return pl.lit(joined[FAULT])
