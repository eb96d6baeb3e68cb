"""Which of a gradebook's columns are questions. Numbers alone are no evidence of it."""

import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

import polars as pl

from app.files.columns import first_of, listed, plain
from app.files.numbers import to_number, to_share, unless_missing
from app.files.options import Reading

NUMBERED = re.compile(
    r"(?i)(q|qu|question|item|task|problem|exercise|ex|part|quiz|test|points?|marks?|score)?"
    r"[\s._#-]*\d{1,3}([.-]\d+)?\s*\(?[a-z]?\)?"
)
"""A name such as `Q. 1`, which says nothing of what was asked."""

_MAXIMUM_IN_NAME = re.compile(
    r"(?i)(?P<name>.+?)\s*"
    r"(?:[(\[]\s*(?:/|out of|max\.?:?)?|\bout of"
    r"|(?<!\d)/|(?<=[a-z]\d)/|(?<=[a-z]\d\d)/)\s*"  # Q1/5 has a maximum, but 1/5 may be a date
    r"(?P<most>\d{1,3}(?:[.,]\d+)?)\s*(?:marks?|points?|pts?)?\s*[)\]]?"  # more is a year or an id
)
_MARK_WORD = r"(?:score|marks?|points?|pts)"
_MAXIMUM_WORDS = re.compile(
    rf"(?i)(?<![a-z])(?:(?:max(?:imum)?|possible)(?:[\s._]*{_MARK_WORD})?"
    rf"|{_MARK_WORD}[\s_]*(?:possible|available|max)|out[\s_]*of)(?![a-z])"
)
_MARK_WORDS = re.compile(rf"(?i)(?<![a-z])(?:(?:earned|auto)[\s_]*)?{_MARK_WORD}(?![a-z])")
_TOTAL = re.compile(
    r".*(total|average|percent|percentage)|(total|average|overall).*"
    r"|(final|current)?(grade|score|marks?|points)|sum|mean|"
)
_VERDICTS = r"(?i)^(correct|incorrect|right|wrong|[✓✔✗✘])$"
_ABSENT = r"(?i)^(abs(ent)?|ex(cused)?|missing)\.?$"


class Question(NamedTuple):
    item: str
    column: str
    out_of: str | None = None
    out_of_column: str | None = None
    time_column: str | None = None


def given_marks(cells: pl.Series) -> pl.Expr:
    text = unless_missing(pl.lit(cells))
    return pl.when(~text.str.contains(_ABSENT)).then(text)


def holds_marks(cells: pl.Series) -> bool:
    readable = to_share(given_marks(cells).drop_nulls()).is_not_null()
    return bool(pl.select(readable.mean() >= 0.5).item())


def find_questions(
    pupils: pl.DataFrame, names: Sequence[str], maxima: Mapping[str, str], reading: Reading
) -> list[Question]:
    patterns, paired = reading.options.questions, _with_maximum_columns(names)
    companions = {name for q in paired.values() for name in (q.out_of_column, q.time_column)}
    names = [name for name in names if name not in companions]
    for pattern in patterns:
        if not any(_matches(name, pattern) for name in names):
            raise reading.refusal(f"--questions {pattern!r} matches none of {listed(names)}")

    questions, doubtful = [], []
    for name in names:
        question = paired.get(name) or _with_own_maximum(name, maxima.get(name), reading)
        is_total = _TOTAL.fullmatch(plain(question.item)) and name not in patterns
        if is_total or (patterns and not any(_matches(name, each) for each in patterns)):
            continue
        verdicts = pl.select(given_marks(pupils[name]).drop_nulls().str.contains(_VERDICTS))
        in_words = len(verdicts) and verdicts.to_series().all()
        if patterns or question.out_of or question.out_of_column or in_words:
            questions.append(question)
        elif holds_marks(pupils[name]):
            doubtful.append(name)

    # Beside other questions, `Q2` or any use of --out-of means that marks would be lost.
    items = {question.item for question in questions}
    lost = [n for n in doubtful if reading.options.out_of or NUMBERED.fullmatch(n)]
    lost = [name for name in lost if name not in items]
    if lost and questions:
        reading.ask(
            "questions",
            f"nothing shows whether {listed(lost)} hold marks; name all the columns that do"
            " with --questions PATTERN, or leave these out with --ignore NAME",
        )
    return questions


def _matches(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name.casefold(), pattern.casefold())


def _with_own_maximum(name: str, in_row: str | None, reading: Reading) -> Question:
    in_name = _MAXIMUM_IN_NAME.fullmatch(name)
    from_row = pl.select(to_number(pl.lit(in_row, pl.String))).item()
    if in_name and in_row and from_row != float(in_name["most"].replace(",", ".")):
        raise reading.refusal(f"column {name!r} has another maximum, {in_row}, in a row below")
    item, most = in_name.group("name", "most") if in_name else (name, in_row if from_row else None)
    return Question(item, name, most)


def _with_maximum_columns(names: Sequence[str]) -> dict[str, Question]:
    """Pairs such as `Quiz 1 Score` and `Quiz 1 Max Points`, by the column of marks."""

    def without(words: re.Pattern[str], name: str) -> str:
        return " ".join(re.sub(r"\( ?\)", "", words.sub(" ", name)).split()).strip(" -_:")

    maxima = {plain(without(_MAXIMUM_WORDS, n)): n for n in names if _MAXIMUM_WORDS.search(n)}
    found: dict[str, Question] = {}
    # Where there are both, `Q1 Score` holds the mark and `Q1` the answer.
    for name in sorted(names, key=lambda name: not _MARK_WORDS.search(name)):
        item = without(_MARK_WORDS, name)
        if (stem := plain(item)) and not _MAXIMUM_WORDS.search(name) and stem in maxima:
            time = first_of(names, f"{stem} submission time", f"{stem} date")
            found[name] = Question(item, name, None, maxima.pop(stem), time)
    return found
