"""Between tables of events and the forms that the service and the model use."""

from collections.abc import Mapping, Sequence
from itertools import repeat
from typing import Any

import numpy as np
import polars as pl

from app.events.event import DEFAULT_QUIZ_TYPE, Event, derived_id, kind_of, result_of
from app.files.checks import COLUMNS, ITEM_SETTINGS
from app.model.log import Catalog, Events, Log

QUIZ_TYPE = pl.col("quiz_type").fill_null(DEFAULT_QUIZ_TYPE)
OCCURRENCE = "occurrence"


def with_occurrences(rows: pl.DataFrame) -> pl.DataFrame:
    """Number the rows that have no id and would otherwise be given the same one."""
    alike = ("user", "item", "time_us", QUIZ_TYPE, "action", pl.col("id").is_null())
    return rows.with_columns(pl.int_range(pl.len()).over(alike).alias(OCCURRENCE))


def first_uses(rows: pl.DataFrame) -> pl.DataFrame:
    """Each item with the settings that its first row gives it."""
    items = rows.select("item", *ITEM_SETTINGS).drop_nulls("item")
    return items.unique("item", keep="first", maintain_order=True)


def to_events(rows: pl.DataFrame) -> list[Event]:
    """From rows with occurrences. Tags are left out: see `first_uses`."""
    if rows.is_empty():
        return []
    column: dict[str, Any] = {
        name: repeat(None) if rows[name].null_count() == len(rows) else rows[name].to_list()
        for name in (*Event._fields[:-1], OCCURRENCE)
    }
    naming = ("user", "item", "time_us", "quiz_type", "action", OCCURRENCE)
    derived_ids = map(derived_id, *(column[name] for name in naming))
    ids = [given or derived for given, derived in zip(column["id"], derived_ids, strict=False)]
    column |= {"id": ids, "tags": repeat(None)}
    return list(map(Event._make, zip(*(column[name] for name in Event._fields), strict=False)))


def as_times(*columns: str) -> pl.Expr:
    return pl.col(*columns).cast(pl.Datetime("us", "UTC"))


def _as_table(rows: Sequence[Sequence[Any]], schema: Mapping[str, Any]) -> pl.DataFrame:
    cells = zip(*rows, strict=True) if rows else repeat(())
    columns = zip(schema.items(), cells, strict=False)
    return pl.DataFrame(
        [pl.Series(name, values, dtype, strict=False) for (name, dtype), values in columns]
    )


def item_table(rows: Sequence[Sequence[Any]]) -> pl.DataFrame:
    """From rows of an item's id, its name and `ITEM_SETTINGS`."""
    named = {name: COLUMNS[name].dtype for name in ("item", *ITEM_SETTINGS)}
    return _as_table(rows, {"item_id": pl.Int64, **named})


def event_table(rows: Sequence[Sequence[Any]]) -> pl.DataFrame:
    """From rows that begin with an event's own columns, and have an id for its item."""
    schema = {name: column.dtype for name, column in COLUMNS.items() if name not in ITEM_SETTINGS}
    events = _as_table(rows, schema | {"item": pl.Int64}).rename({"item": "item_id"})
    return events.with_columns(as_times("timestamp", "due_at"))


def with_items(events: pl.DataFrame, items: pl.DataFrame) -> pl.DataFrame:
    """As they are written to a file."""
    return events.join(items, "item_id", "left", maintain_order="left").select(list(COLUMNS))


def to_log(rows: pl.DataFrame, items: Sequence[str], catalog: Catalog) -> tuple[Log, pl.DataFrame]:
    """Live rows as a log, and the same rows in its order. `items` names the catalog's entries."""
    rows = rows.sort("user", "time_us", maintain_order=True).with_columns(QUIZ_TYPE)
    quiz_types = rows["quiz_type"].unique().sort().to_list()
    sorts = rows.select("quiz_type", "action", "placement").unique()
    kinds = sorts.with_columns(
        kind=pl.Series([int(kind_of(*s)) for s in sorts.rows()], dtype=pl.Int8)
    )
    rows = rows.join(kinds, sorts.columns, "left", nulls_equal=True, maintain_order="left")
    results = {grade: result_of(None, grade) for grade in range(1, 5)}
    by_grade = pl.col("grade").replace_strict(results, default=None)
    # For a reschedule, the model takes the time until it is due.
    until_due_ms = (pl.col("due_us") - pl.col("time_us")).clip(0) / 1000
    columns = rows.select(
        learner=pl.col("user").rle_id().cast(pl.Int32),
        item=pl.col("item").cast(pl.Enum(items)).to_physical().cast(pl.Int32),
        time_us="time_us",
        kind="kind",
        quiz=pl.col("quiz_type").cast(pl.Enum(quiz_types)).to_physical().cast(pl.Int32),
        result=pl.coalesce("result", by_grade, np.nan).cast(pl.Float32),
        grade=pl.col("grade").fill_null(0),
        duration_ms=pl.coalesce(until_due_ms, "duration_ms", np.nan).cast(pl.Float32),
        choices=pl.col("choices").fill_null(0),
        feedback=pl.col("feedback").fill_null(True),
    )
    events = Events._make(columns[name].to_numpy(writable=True) for name in Events._fields)
    return Log(events, catalog, quiz_types, rows["user"].n_unique()), rows
