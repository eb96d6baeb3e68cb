"""What a person can say about a file that the file cannot say itself."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from app.errors import InvalidInputError


class Format(StrEnum):
    # containers
    CSV = "csv"
    TSV = "tsv"
    JSONL = "jsonl"
    PARQUET = "parquet"
    FEATHER = "feather"
    XLSX = "xlsx"
    # layouts
    RECALL = "recall"
    GRADEBOOK = "gradebook"
    CEREGO = "cerego"
    FSRS = "fsrs"
    ANKI = "anki"
    RIIID = "riiid"
    DATASHOP = "datashop"


class TimeFormat(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"
    YEAR_FIRST = "year-first"
    SECONDS = "seconds"
    MILLISECONDS = "milliseconds"
    EXCEL = "excel"
    YYYYMMDD = "yyyymmdd"


class RepeatedHour(StrEnum):
    EARLIEST = "earliest"
    LATEST = "latest"


class DecimalMark(StrEnum):
    POINT = "point"
    COMMA = "comma"


@dataclass(frozen=True)
class ReadOptions:
    format: Format | None = None
    user: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)  # ours: theirs
    ignore: Sequence[str] = ()
    timezone: str = "UTC"
    time_format: TimeFormat | None = None
    repeated_hour: RepeatedHour | None = None
    date: str | None = None
    out_of: float | None = None
    decimal: DecimalMark | None = None
    encoding: str = "utf-8-sig"
    sheet: str | None = None
    keep_due_dates: bool = False
    suspended_items: Collection[str] = ()  # the user's, which an Anki collection may resume
    for_storing: bool = True  # if not, times may be absent or in the future


@dataclass(frozen=True)
class Reading:
    """One file being read."""

    name: str
    options: ReadOptions
    notes: dict[str, None] = field(default_factory=dict)

    def note(self, assumption: str) -> None:
        """Tell the person, once, about something that was assumed or left out."""
        self.notes[assumption] = None

    def refusal(self, cause: str) -> InvalidInputError:
        return InvalidInputError(f"{self.name}: {cause}")
