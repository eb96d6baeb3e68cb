"""Any supported file, recognised from its contents, as checked events."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path
from zoneinfo import available_timezones

import polars as pl

from app.cells import counted
from app.errors import InvalidInputError
from app.files.checks import check
from app.files.containers import container_of
from app.files.earlier_learning import first_answers, implied_reschedules
from app.files.layouts import read_layout
from app.files.options import Reading, ReadOptions
from app.files.table import FAULT, INTERVAL_S, LINE, with_plain_spaces
from app.files.times import settle_format
from app.files.unpack import unpacked
from app.files.words import about_unknown_words, with_words

_MOST_FAULTS_LISTED = 100
_MOST_SKIPPED = 0.01  # whichever rows these are, the pass rate moves by a point at most
# A row that a flag would mend, or whose outcome is the trouble, is not like the others.
_OF_ANOTHER_KIND = r"--|\b(result|grade|out_of|mark|maximum)\b"
_TYPED_BY_HAND = ("csv", "tsv", "xlsx")


class LogFile:
    """Notes and faults gather as the events are read."""

    def __init__(self, path: Path, options: ReadOptions | None = None) -> None:
        self.path, self.name = path, path.name
        self.reading = Reading(path.name, options or ReadOptions())
        self.faults: list[str] = []
        self._good_count = self._bad_count = 0
        self._may_skip = self.reading.options.for_storing

    @property
    def notes(self) -> list[str]:
        left_out = self.reading.left_out.items()
        skipped = [f"Skipped {counted(len(lines), 'row')} {why}." for why, lines in left_out]
        return [*self.reading.notes, *skipped]

    @property
    def skipped_count(self) -> int:
        return self._bad_count + sum(map(len, self.reading.left_out.values()))

    def events(
        self, progress: Callable[[float], None] = lambda share: None
    ) -> Iterator[pl.DataFrame]:
        """Chunks of the good rows: the fields of `checks.COLUMNS`, and LINE."""
        firsts, self.reading.progress = [], progress
        for rows in self._checked():
            if INTERVAL_S in rows.columns and self.reading.options.for_storing:
                firsts.append(first_answers(rows))
            yield rows.drop(INTERVAL_S, strict=False)
        if firsts:
            yield implied_reschedules(first_answers(pl.concat(firsts)), self.reading)
        progress(1)

    def _checked(self) -> Iterator[pl.DataFrame]:
        reading, options = self.reading, self.reading.options
        if options.timezone != "UTC" and options.timezone not in available_timezones():
            raise InvalidInputError("--timezone: must be an IANA time zone, such as Europe/Paris")
        if not all(math.isfinite(n or 0) for n in (options.out_of, options.pass_from)):
            raise InvalidInputError("--out-of and --pass-from must be finite numbers")
        if options.out_of and options.pass_from is not None:
            raise InvalidInputError("give --out-of for marks or --pass-from for ratings, not both")
        with unpacked(self.path, reading) as path:
            layout, form = read_layout(path, reading), None
            is_typed = container_of(path, reading) in _TYPED_BY_HAND

            def chunks() -> Iterator[pl.DataFrame]:
                for rows in layout():
                    # Only our own export has `undone`, and it must be read back exactly.
                    if is_typed and "undone" not in rows.columns:
                        rows = with_plain_spaces(rows, reading)
                    yield with_words(_with_given_columns(rows, reading), reading)

            for number, rows in enumerate(chunks()):
                if "timestamp" in rows.columns and (number == 0 or form is None):
                    form = settle_format(rows["timestamp"], chunks, reading, is_first=number == 0)
                yield self._good(check(rows, form, reading))

    def _good(self, rows: pl.DataFrame) -> pl.DataFrame:
        reading, is_bad = self.reading, pl.col(FAULT).is_not_null()
        # A gradebook's row gives many events, and counts once.
        bad = rows.filter(is_bad).filter(pl.col(LINE).is_first_distinct()).select(LINE, FAULT)
        self._bad_count += len(bad)
        self._good_count += rows[LINE].n_unique() - len(bad)
        self._may_skip &= not rows[FAULT].str.contains(_OF_ANOTHER_KIND).any()
        for line, fault in bad.head(_MOST_FAULTS_LISTED - len(self.faults)).rows():
            self.faults.append(f"{reading.place(line)}: {fault}")
            if reading.doubts and (flag := fault.partition("; give --")[2]):
                reading.ask("result" if "out-of" in flag else flag, fault)
        if reading.doubts and reading.unknown_words:
            reading.ask("words", about_unknown_words(reading))
        reading.refuse_doubts()
        return rows.filter(~is_bad).drop(FAULT)

    def refuse_faults(self) -> None:
        advice = f"; {about_unknown_words(self.reading)}" if self.reading.unknown_words else ""
        if self._may_skip and self._bad_count <= _MOST_SKIPPED * self._good_count:
            advice = "; to store only the good rows, give --skip-invalid"
        if self._bad_count == 1:
            raise InvalidInputError(self.faults[0] + advice)
        if self._bad_count:
            error = InvalidInputError(f"{self.name} has {self._bad_count:,} bad rows{advice}")
            error.__notes__ = self.faults
            raise error

    def whole(self, progress: Callable[[float], None] = lambda share: None) -> pl.DataFrame:
        rows = pl.concat(self.events(progress))
        if len(rows) and rows["time_us"].is_null().all():
            self.reading.note("It has no times, so each user's rows count in order, minutes apart.")
        self.refuse_faults()
        return rows


def _with_given_columns(rows: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    options = reading.options
    given = (("user", "--user", options.user), ("timestamp", "--date", options.date))
    for name, flag, value in given:
        if value is not None:
            if name in rows.columns:
                raise reading.refusal(f"has a {name} column, so {flag} cannot apply")
            rows = rows.with_columns(pl.lit(value).alias(name))
    if "user" not in rows.columns:
        if options.for_storing:
            flags = "--user NAME if it is all one person's, or else --column user=NAME"
            reading.ask("user", f"has no user column; give {flags}")
        rows = rows.with_columns(user=pl.lit("user"))
    if "timestamp" not in rows.columns and options.for_storing:
        reading.ask(
            "timestamp",
            "has no times, and forgetting cannot be measured without them; give"
            " --column timestamp=NAME, or --date if it is all from one day",
        )
    return rows
