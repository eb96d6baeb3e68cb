"""A log split into a part to fit on and a part to test on."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.errors import InvalidInputError
from app.evaluation.prequential import Evaluation
from app.evaluation.split import latest_part
from app.events.fields import split_tags
from app.files.convert import QUIZ_TYPE, as_times, first_uses, to_log, with_occurrences
from app.files.table import LINE, UTC_TEXT
from app.model.log import Catalog, Log

Tags = tuple[str, ...]
Cohorts = Sequence[tuple[str, ...]]
"""The cohorts of each learner of a log, or nothing if none has any."""
FindItems = Callable[[Sequence[str]], Mapping[str, tuple[int, Tags]]]
"""The ids and tags of those named items that a stored model may know."""

_ROW = "log_row"
_UNTIMED_GAP_US = 180_000_000


class Trial(NamedTuple):
    log: Log
    is_test: NDArray[np.bool_]
    listing: pl.DataFrame  # the rows to give predictions for, with their places in the log
    user_names: Sequence[str]
    item_names: Sequence[str]
    cohorts: Cohorts = ()
    whole_listing: pl.DataFrame | None = None  # of a single table, with every row

    def with_cohorts(self, by_user: Mapping[str, tuple[str, ...]]) -> "Trial":
        cohorts = [by_user.get(name, ()) for name in self.user_names]
        return self._replace(cohorts=cohorts if any(cohorts) else ())

    def all_tested(self) -> "Trial":
        """Of a single table."""
        assert self.whole_listing is not None
        return self._replace(is_test=np.ones(len(self.log), np.bool_), listing=self.whole_listing)

    def training_log(self) -> Log:
        """Without the items that only the test part has: to a model, they are new."""
        return without_unused_items(self.log.take(~self.is_test))

    def predictions(self, walk: Evaluation) -> pl.DataFrame:
        def listed(values: NDArray[np.float64]) -> pl.Series:
            return pl.Series(values, nan_to_null=True).gather(self.listing[_ROW])

        recall, recall_ahead, interval, _ = walk.forecast
        bounds = zip(("recall_low", "recall_high"), interval or (), strict=False)
        return self.listing.select(
            "user",
            "item",
            as_times("time_us").dt.strftime(UTC_TEXT).alias("timestamp"),
            "quiz_type",
            "result",
            recall=listed(recall),
            recall_ahead=listed(recall_ahead),
            **{name: listed(bound) for name, bound in bounds},
        )


def without_unused_items(log: Log) -> Log:
    used, item = np.unique(log.events.item, return_inverse=True)
    tags = [log.catalog.tags[n] for n in used]
    catalog = replace(log.catalog, ids=log.catalog.ids[used], tags=tags)
    return replace(log, catalog=catalog, events=log.events._replace(item=item.astype(np.int32)))


def from_tables(
    train: pl.DataFrame,
    test: pl.DataFrame | None,
    find_items: FindItems = lambda names: {},
    item_tags: Mapping[str, Tags] | None = None,
) -> Trial:
    """With no test table, each learner's latest events are held out."""
    train, test = _timed(train, test)
    rows = _counting(train).with_columns(is_test=False)
    if test is not None:
        # A test row that is in the training table too must not be learnt from beforehand.
        tested = _counting(test).with_columns(is_test=True)
        same = ["user", "item", "time_us", "quiz_type", "action", "result", "grade", "occurrence"]
        rows = rows.join(tested, same, "anti", nulls_equal=True, maintain_order="left")
        rows = pl.concat([rows, tested])

    tags = {item: split_tags(text) for item, text, *_ in first_uses(rows).iter_rows()}
    tags = {item: (item_tags or {}).get(item, own) for item, own in tags.items()}
    names = sorted(tags)
    known = find_items(names)
    # Stored ids are positive, so no stored model knows these.
    entries = [known.get(name, (-1 - n, tags[name])) for n, name in enumerate(names)]
    catalog = Catalog(np.array([e[0] for e in entries], np.int64), [e[1] for e in entries])
    log, rows = to_log(rows, names, catalog)
    rows = rows.with_row_index(_ROW)
    users = rows["user"].unique(maintain_order=True).to_list()

    def listing(table: pl.DataFrame, own_rows: pl.DataFrame) -> pl.DataFrame:
        places = own_rows.select(LINE, _ROW)
        return table.with_columns(QUIZ_TYPE).join(places, LINE, "left", maintain_order="left")

    if test is None:
        is_test = latest_part(log)
        held_out = rows.filter(is_test).sort(LINE)
        return Trial(log, is_test, held_out, users, names, whole_listing=listing(train, rows))
    listed = listing(test, rows.filter("is_test"))
    return Trial(log, rows["is_test"].to_numpy(), listed, users, names)


def from_log(log: Log, user_names: Sequence[str], item_names: Sequence[str]) -> Trial:
    """Hold out each learner's latest events."""
    is_test = latest_part(log)
    events = log.take(is_test).events
    listing = {
        "user": pl.Series(user_names, dtype=pl.String).gather(events.learner),
        "item": pl.Series(item_names, dtype=pl.String).gather(events.item),
        "time_us": events.time_us,
        "quiz_type": pl.Series(log.quiz_types, dtype=pl.String).gather(events.quiz),
        "result": events.result,
        _ROW: np.flatnonzero(is_test),
    }
    return Trial(log, is_test, pl.DataFrame(listing, nan_to_null=True), user_names, item_names)


def _timed(
    train: pl.DataFrame, test: pl.DataFrame | None
) -> tuple[pl.DataFrame, pl.DataFrame | None]:
    """Tables with no times are taken in their rows' order, a few minutes apart, TRAIN first."""
    rows = train if test is None else pl.concat([train, test])
    tables = [table for table in (train, test) if table is not None and len(table)]
    untimed = [table["time_us"].is_null().all() for table in tables]
    if not any(untimed):
        return train, test
    if not all(untimed):
        raise InvalidInputError("TRAIN and TEST must both have times, or neither")
    # A bare table's ids tend to be row numbers, which start again in each file.
    rows = rows.with_columns(
        time_us=_UNTIMED_GAP_US * pl.int_range(pl.len()).over("user"), id=pl.lit(None, pl.String)
    )
    return rows.head(len(train)), None if test is None else rows.tail(len(test))


def _counting(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows that would count after an import: not undone, and not a repeat of an id."""
    undone, first = pl.col("undone"), pl.struct("user", "id").is_first_distinct()
    if rows["id"].is_not_null().any():
        rows = rows.filter(pl.col("id").is_null() | (first & ~undone.any().over("user", "id")))
    return with_occurrences(rows.filter(~undone)).with_columns(QUIZ_TYPE)
