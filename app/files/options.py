"""What a person can say about a file, and what is learnt of it while it is read."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO, Any, Literal, NamedTuple

from app.errors import InvalidInputError

Container = Literal["csv", "tsv", "jsonl", "parquet", "feather", "xlsx", "anki"]
QuizSource = Literal["canvas", "moodle", "brightspace", "google-forms", "microsoft-forms"]
Layout = Literal["recall", "gradebook", "cerego", "fsrs", "riiid", "datashop"]
Format = Literal[Container, QuizSource, Layout]
TimeFormat = Literal[
    "day-first", "month-first", "year-first", "seconds", "milliseconds", "excel", "yyyymmdd"
]
RepeatedHour = Literal["earliest", "latest"]
Repeats = Literal["one", "each"]
DecimalMark = Literal["point", "comma"]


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
    pass_from: float | None = None
    results: Mapping[str, str] = field(default_factory=dict)  # a file's word: what it means
    repeats: Repeats | None = None
    questions: Sequence[str] = ()  # patterns for a gradebook's columns
    quiz: str | None = None
    decimal: DecimalMark | None = None
    encoding: str = "utf-8-sig"
    sheet: str | None = None
    keep_due_dates: bool = False
    labels: bool = False
    # Given "user" or "item" and some names, those that are stored.
    stored_names: Callable[[str, Sequence[str]], Collection[str]] = lambda kind, names: ()
    suspended_items: Collection[str] = ()  # the user's, which an Anki collection may resume
    for_storing: bool = True  # if not, times may be absent or in the future


class UnnamedQuiz(NamedTuple):
    """Items whose names could as well be those of another quiz's questions."""

    prefix: str  # what was put before each, for want of a name from the person
    items: Collection[str]


@dataclass
class Reading:
    """One file being read, and what it holds besides events."""

    name: str
    options: ReadOptions
    progress: Callable[[float], None] = lambda share: None
    headers: str = ""  # a pattern for column names that mean something to us, besides our own
    notes: dict[str, None] = field(default_factory=dict)
    doubts: dict[str, str] = field(default_factory=dict)  # by what each is about
    columns: str = ""  # the file's own, listed
    words: dict[str, str] = field(default_factory=dict)  # the source's own words for results
    unknown_words: dict[str, None] = field(default_factory=dict)
    row_word: str = "line"
    left_out: dict[str, set[int]] = field(default_factory=dict)  # lines, by reason
    item_settings: dict[str, dict[str, Any]] = field(default_factory=dict)
    unstudied_items: list[str] = field(default_factory=list)
    unnamed_quiz: UnnamedQuiz | None = None
    voided_statements: set[str] | None = None  # None unless the file is of xAPI statements

    def read_so_far(self, file: IO[Any]) -> None:
        self.progress(os.lseek(file.fileno(), 0, os.SEEK_CUR) / os.fstat(file.fileno()).st_size)

    def place(self, line: int) -> str:
        return f"{self.name} {self.row_word} {abs(line)}"

    def leave_out(self, reason: str, lines: Iterable[int]) -> None:
        """Count rows that are valid, but hold no event. A row may be read more than once."""
        if found := set(lines):
            self.left_out.setdefault(reason, set()).update(found)

    def note(self, assumption: str) -> None:
        """Tell the person, once, about something that was assumed or left out."""
        self.notes[assumption] = None

    def ask(self, about: str, question: str) -> None:
        """The file will be refused, but reading goes on, so that one message asks everything."""
        self.doubts.setdefault(about, question)

    def refuse_doubts(self) -> None:
        lines = list(self.doubts.values())
        columns = f" Its columns are {self.columns}." if "=NAME" in "".join(lines) else ""
        if len(lines) == 1:
            raise self.refusal(f"{lines[0]}.{columns}")
        if lines:
            error = self.refusal(f"{len(lines)} things need settling.{columns}")
            error.__notes__ = [f"- {line}" for line in lines]
            raise error

    def refusal(self, cause: str) -> InvalidInputError:
        return InvalidInputError(f"{self.name}: {cause}")

    @contextmanager
    def refusing(self, kind: str, *errors: type[BaseException]) -> Iterator[None]:
        """Turn a library's errors into a refusal."""
        try:
            yield
        except errors as error:
            cause = str(error).partition("\n")[0]
            raise self.refusal(f"cannot be read as {kind} ({cause})") from None
