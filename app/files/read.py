"""Any supported file, recognised from its contents, as checked events."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from zoneinfo import available_timezones

import polars as pl

from app.errors import InvalidInputError
from app.files import columns
from app.files.checks import check, with_parsed
from app.files.containers import container_of, read_table
from app.files.formats import datashop, riiid
from app.files.formats.anki import read_anki
from app.files.formats.gradebook import read_gradebook
from app.files.formats.long import read_long
from app.files.options import Format, Reading, ReadOptions
from app.files.table import FAULT, LINE, Chunks, with_fault
from app.files.times import settle_format
from app.files.unpack import unpacked

MOST_FAULTS_LISTED = 100


class LogFile:
    """Notes and faults gather as the events are read."""

    def __init__(self, path: Path, options: ReadOptions | None = None) -> None:
        self.path, self.name = path, path.name
        self._reading = Reading(path.name, options or ReadOptions())
        self.fault_count = 0
        self.faults: list[str] = []

    @property
    def notes(self) -> list[str]:
        return list(self._reading.notes)

    def events(
        self, progress: Callable[[float], None] = lambda share: None
    ) -> Iterator[pl.DataFrame]:
        """Chunks of the good rows: the fields of `checks.COLUMNS`, and LINE."""
        reading = self._reading
        if (
            reading.options.timezone != "UTC"
            and reading.options.timezone not in available_timezones()
        ):
            raise InvalidInputError("--timezone: must be an IANA time zone, such as Europe/Paris")
        with unpacked(self.path, reading) as path:
            layout, form = _layout(path, reading, progress), None

            def chunks() -> Iterator[pl.DataFrame]:
                return (_with_given_columns(rows, reading) for rows in layout())

            for number, rows in enumerate(chunks()):
                if "timestamp" in rows.columns and (number == 0 or form is None):
                    form = settle_format(rows["timestamp"], chunks, reading, is_first=number == 0)
                yield self._good(check(rows, form, reading))
        progress(1)

    def items(self) -> pl.DataFrame:
        """The file as a table of items, with those of `tags` and `item_group` that it has."""
        reading = self._reading
        with unpacked(self.path, reading) as path:
            table = read_table(path, reading, partial(columns.count_known, also=["group"]))
            matched = columns.match_columns(table.names, reading, {"item_group": "group"})
            matched = {
                ours: matched[ours] for ours in ("item", "tags", "item_group") if ours in matched
            }
            if "item" not in matched or len(matched) == 1:
                raise reading.refusal("a table of items needs an item column, and tags or group")
            chosen = {ours: pl.nth(table.names.index(theirs)) for ours, theirs in matched.items()}
            rows = pl.concat(table.chunks()).select(LINE, FAULT, **chosen)
        rows = with_fault(rows, pl.col("item").is_null(), "item: is required")
        # An item may have a row for each of its tags.
        merged = {
            "tags": pl.col("tags").str.join("|"),
            "item_group": pl.col("item_group").drop_nulls().first(),
        }
        rows = rows.group_by("item", maintain_order=True).agg(
            pl.col(LINE).first(), pl.col(FAULT).max(), *(merged[n] for n in matched if n != "item")
        )
        for name in matched:
            rows = with_parsed(rows, name)
        rows = self._good(rows)
        self.refuse_faults()
        return rows.drop(LINE)

    def _good(self, rows: pl.DataFrame) -> pl.DataFrame:
        bad = rows.filter(pl.col(FAULT).is_not_null())
        self.fault_count += len(bad)
        for line, fault in (
            bad.select(LINE, FAULT).head(MOST_FAULTS_LISTED - len(self.faults)).rows()
        ):
            self.faults.append(f"{self.name} line {line}: {fault}")
        return rows.filter(pl.col(FAULT).is_null()).drop(FAULT)

    def refuse_faults(self, advice: str = "") -> None:
        if self.fault_count == 1:
            raise InvalidInputError(self.faults[0])
        if self.fault_count:
            error = InvalidInputError(f"{self.name} has {self.fault_count:,} bad rows{advice}")
            for fault in self.faults:
                error.add_note(fault)
            raise error

    def whole(self, progress: Callable[[float], None] = lambda share: None) -> pl.DataFrame:
        rows = pl.concat(self.events(progress))
        if len(rows) and rows["time_us"].is_null().all():
            self._reading.note(
                "It has no times, so each user's rows count in order, minutes apart."
            )
        self.refuse_faults()
        return rows


def _layout(path: Path, reading: Reading, progress: Callable[[float], None]) -> Chunks:
    options = reading.options
    if container_of(path, reading) is Format.ANKI:
        return read_anki(path, reading)
    if options.keep_due_dates:
        raise reading.refusal("is not from Anki, so --keep-due-dates cannot apply")
    expected = (*options.columns.values(), *datashop.SIGNATURE, *riiid.SIGNATURE)
    table = read_table(path, reading, partial(columns.count_known, also=expected), progress)

    def is_layout(layout: Format, signature: tuple[str, ...]) -> bool:
        missing = [name for name in signature if name not in table.names]
        if options.format is layout and missing:
            raise reading.refusal(f"has no column {missing[0]!r}, which {layout} logs have")
        return not missing and options.format not in (Format.RECALL, Format.GRADEBOOK)

    if is_layout(Format.RIIID, riiid.SIGNATURE):
        return riiid.read_riiid(table, path.parent, reading)
    if is_layout(Format.DATASHOP, datashop.SIGNATURE):
        return datashop.read_datashop(table, reading)
    matched = columns.match_columns(table.names, reading)
    surely_long = options.format in (Format.RECALL, Format.CEREGO, Format.FSRS) or "item" in matched
    # A gradebook may have a total named Score, but not one named Correct, or with a Max column.
    is_total = columns.plain(matched.get("result", "score")) in columns.MARK_NAMES.split()
    has_answers = "result" in matched and ("out_of" in matched or not is_total)
    if options.format is Format.GRADEBOOK or (
        "user" in matched and not surely_long and not has_answers
    ):
        return read_gradebook(table, matched, reading)
    if "item" not in matched:
        raise reading.refusal(
            f"has no item column; name one of {columns.listed(table.names)} with --column item=NAME"
        )
    return read_long(table, matched, reading)


def _with_given_columns(rows: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    options = reading.options
    for name, flag, value in (
        ("user", "--user", options.user),
        ("timestamp", "--date", options.date),
    ):
        if value is not None:
            if name in rows.columns:
                raise reading.refusal(f"has a {name} column, so {flag} cannot apply")
            rows = rows.with_columns(pl.lit(value).alias(name))
    if "user" not in rows.columns:
        if options.for_storing:
            raise reading.refusal("has no user column; give --user NAME, or --column user=NAME")
        rows = rows.with_columns(user=pl.lit("user"))
    if "timestamp" not in rows.columns and options.for_storing:
        raise reading.refusal(
            "has no times, and forgetting cannot be measured without them; give"
            " --column timestamp=NAME, or --date if it is all from one day"
        )
    return rows
