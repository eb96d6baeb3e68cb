"""A log file as a table of checked events, under the same rules as the API."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import polars as pl
from pydantic import AfterValidator, BeforeValidator, TypeAdapter, ValidationError

from app.errors import InvalidInputError
from app.events import fields
from app.events.event import kind_of, mismatch
from app.logs.csv_file import LINE, read_csv


class _Column(NamedTuple):
    field: str  # of `Event`
    rule: Any
    dtype: Any


_JoinedTags = Annotated[
    fields.Tags,
    BeforeValidator(lambda text: [tag for tag in text.split(fields.TAG_SEPARATOR) if tag]),
    AfterValidator(fields.TAG_SEPARATOR.join),
]

COLUMNS = {
    "user": _Column("user", fields.Name, pl.String),
    "id": _Column("id", fields.Name, pl.String),
    "item": _Column("item", fields.Name, pl.String),
    "timestamp": _Column("time_us", fields.EventTime, pl.Int64),
    "quiz_type": _Column("quiz_type", fields.Name, pl.String),
    "result": _Column("result", fields.Result, pl.Float64),
    "grade": _Column("grade", fields.Grade, pl.Int8),
    "duration_ms": _Column("duration_ms", fields.Duration, pl.Int32),
    "choices": _Column("choices", fields.Choices, pl.Int16),
    "feedback": _Column("feedback", bool, pl.Boolean),
    "action": _Column("action", fields.Action, pl.String),
    "due_at": _Column("due_us", fields.Time, pl.Int64),
    "undone": _Column("undone", bool, pl.Boolean),
    "tags": _Column("tags", _JoinedTags, pl.String),
}
_REQUIRED = ("user", "item", "timestamp")
_FAULT = "fault"
_SHOWN_CHARACTERS = 40


class EventTable(NamedTuple):
    name: str
    rows: pl.DataFrame  # the good ones: `Event`'s fields, with tags joined, and the line
    faults: pl.DataFrame  # the line and first fault of each bad row

    def fault_lines(self) -> Iterator[str]:
        return (f"{self.name} line {line}: {fault}" for line, fault in self.faults.iter_rows())

    def refuse_faults(self) -> None:
        if count := len(self.faults):
            more = f" ({count} bad rows in all)" if count > 1 else ""
            raise InvalidInputError(next(self.fault_lines()) + more)


def read_events(
    path: Path,
    progress: Callable[[float], None] = lambda share: None,
    *,
    user: str | None = None,
    allow_future: bool = False,
) -> EventTable:
    """`user` owns every row of a file that has no user column."""
    rules = {name: TypeAdapter(list[column.rule]) for name, column in COLUMNS.items()}  # type: ignore[name-defined]
    if allow_future:
        rules["timestamp"] = TypeAdapter(list[fields.Time])
    chunks = [
        _checked(_with_all_columns(text, path.name, user), rules)
        for text in read_csv(path, progress)
    ]
    table = pl.concat(chunks)
    good = pl.col(_FAULT).is_null()
    return EventTable(
        path.name, table.filter(good).drop(_FAULT), table.filter(~good).select(LINE, _FAULT)
    )


def _with_all_columns(text: pl.DataFrame, file_name: str, user: str | None) -> pl.DataFrame:
    for name in text.columns:
        if name not in COLUMNS and name != LINE:
            raise InvalidInputError(
                f"{file_name}: {name[:80]!r} is not a known column;"
                f" the header needs commas between any of {', '.join(COLUMNS)}"
            )
    if user is not None:
        if "user" in text.columns:
            raise InvalidInputError(f"{file_name} has a user column, so --user cannot apply")
        text = text.with_columns(user=pl.lit(user))
    for name in _REQUIRED:
        if name not in text.columns:
            hint = "; name its one user with --user" if name == "user" else ""
            raise InvalidInputError(f"{file_name} has no {name} column{hint}")
    absent = COLUMNS.keys() - set(text.columns)
    return text.with_columns(pl.lit(None, pl.String).alias(name) for name in absent)


def _checked(text: pl.DataFrame, rules: dict[str, TypeAdapter[Any]]) -> pl.DataFrame:
    values, faults = [], []
    for name, column in COLUMNS.items():
        parsed, fault = _parsed(text[name], rules[name], column.dtype)
        values.append(parsed.alias(column.field))
        faults += [] if fault is None else [pl.lit(fault)]
    table = pl.DataFrame([*values, text[LINE]]).with_columns(pl.col("undone").fill_null(False))

    # An undo needs no more than a user and an id.
    is_event = pl.col("item").is_not_null() | ~pl.col("undone") | pl.col("id").is_null()
    for name in _REQUIRED:
        empty = pl.col(COLUMNS[name].field).is_null() & (is_event | (name == "user"))
        faults.append(pl.when(empty).then(pl.lit(f"{name}: is required")))
    faults.append(pl.when(is_event).then(pl.lit(_mismatches(table))))
    return table.with_columns(pl.coalesce(faults).alias(_FAULT))


def _parsed(
    cells: pl.Series, rule: TypeAdapter[Any], dtype: Any
) -> tuple[pl.Series, pl.Series | None]:
    """A column's values and its cells' faults, if any. Each distinct text is checked once."""
    texts = cells.drop_nulls().unique().to_list()
    causes: dict[str, str] = {}
    try:
        values = rule.validate_python(texts)
    except ValidationError as error:
        for detail in error.errors(include_url=False):
            text = texts[int(detail["loc"][0])]
            causes[text] = f"{cells.name} {text[:_SHOWN_CHARACTERS]!r}: {fields.cause_of(detail)}"
        texts = [text for text in texts if text not in causes]
        values = rule.validate_python(texts)
    parsed = cells.replace_strict(
        pl.Series(texts, dtype=pl.String), pl.Series(values, dtype=dtype), default=None
    )
    faults = cells.replace_strict(causes, default=None, return_dtype=pl.String) if causes else None
    return parsed.cast(dtype), faults


def _mismatches(table: pl.DataFrame) -> pl.Series:
    shapes = table.select("quiz_type", "action", pl.col("result", "grade", "due_us").is_not_null())
    distinct, faults = shapes.unique(), []
    for quiz_type, action, has_result, has_grade, has_due_at in distinct.iter_rows():
        kind = kind_of(quiz_type, action)
        fault = mismatch(kind, has_result=has_result, has_grade=has_grade, has_due_at=has_due_at)
        faults.append(fault and ": ".join(fault))
    distinct = distinct.with_columns(pl.Series(_FAULT, faults, pl.String))
    joined = shapes.join(distinct, shapes.columns, "left", nulls_equal=True, maintain_order="left")
    return joined[_FAULT]
