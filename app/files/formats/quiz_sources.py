"""Telling the quiz exports of Canvas, Moodle and Google Forms by their headers."""

import re
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import polars as pl

from app.events.fields import MAX_NAME_LENGTH
from app.files.columns import first_of
from app.files.options import Format, Reading
from app.files.table import Table, as_written

HEADERS = ("Surname", "Last name", "First name", "Completed", "n correct", "Total score")
EMAIL_COLUMNS = ("Email address", "Email", "Username")

_NUMBER = r"\d+(?:[.,]\d+)?"
MOODLE_QUESTION = re.compile(rf"(\w{{1,8}}\. ?\d+\w*) ?/({_NUMBER})")
_FORMS_MARK = rf"^(--|-?{_NUMBER}) ?/ ?({_NUMBER})$"


class Question(NamedTuple):
    name: str
    column: str
    mark: pl.Expr
    out_of: pl.Expr
    label: str | None = None


class Quiz(NamedTuple):
    source: str
    questions: list[Question]
    user: str | None
    submitted: str | None
    started: str | None = None
    has_unique_names: bool = False


def _canvas(table: Table) -> Quiz | None:
    """The answer is under `ID: text`, and the mark beside it, under the question's maximum."""
    questions, has_maxima = [], False
    for answer, marks in pairwise(table.names):
        if asked := re.fullmatch(r"(\d+):(?: (.*))?", answer):
            most = as_written(marks)
            has_maxima |= bool(re.fullmatch(_NUMBER, most))
            name, label = f"canvas-{asked[1]}", asked[2] and asked[2][:MAX_NAME_LENGTH]
            # A question with no points set has a blank header, and Canvas gives 0 for it.
            is_unset = most == "unnamed" and not table.sample[marks].str.contains("[1-9]").any()
            out_of = pl.lit("0" if is_unset else most)
            questions.append(Question(name, marks, table.column(marks), out_of, label))
    if not has_maxima:
        return None
    user, submitted = first_of(table.names, "id"), first_of(table.names, "submitted")
    return Quiz("Canvas's student analysis", questions, user, submitted, has_unique_names=True)


def _moodle(table: Table) -> Quiz | None:
    """In every language, the start, end and duration come just before `Grade/10.00`."""
    names = table.names
    asked = [MOODLE_QUESTION.fullmatch(name) for name in names]
    totals = [
        n for n, name in enumerate(names) if re.search(rf"/{_NUMBER}$", name) and not asked[n]
    ]
    if not (totals and any(asked)):
        return None
    total = totals[0]
    submitted, started = first_of(names, "Completed"), first_of(names, "Started on", "Started")
    if not submitted and total >= 4:
        times = names[total - 3 : total - 1]
        if all(table.sample[name].str.contains(r"\d:\d\d").any() for name in times):
            started, submitted = times
    questions = [Question(q[1], q[0], table.column(q[0]), pl.lit(q[2])) for q in asked if q]
    if not submitted:
        return None
    user = _email_column(table, names) or first_of(names, "ID number")
    return Quiz("Moodle's grades", questions, user, submitted, started)


def _google_forms(table: Table) -> Quiz | None:
    """The answer is under the question, and a mark such as `1.00 / 2` under `question [Score]`."""
    questions: list[Question] = []
    for marks in table.names:
        if not (asked := re.fullmatch(r"(.*) \[([^\]]+)\]", as_written(marks))):
            continue
        text, cells = asked[1], table.sample[marks].drop_nulls()
        # In other languages the word differs. Nobody types a fraction as Forms writes a mark.
        as_forms_writes = len(cells) and cells.str.contains(r"^(--|-?\d+[.,]\d\d) / \d+$").all()
        if as_forms_writes or (asked[2] == "Score" and cells.str.contains("/").any()):
            cell, alike = table.column(marks), sum(q.label == text for q in questions)
            mark, most = (cell.str.extract(_FORMS_MARK, n) for n in (1, 2))
            name = f"{text} ({alike + 1})" if alike else text
            questions.append(Question(name, marks, pl.coalesce(mark, cell), most, text))
    if not questions:
        return None
    # The address that Forms collects itself comes before the questions, and is not one of them.
    before = table.names[: table.names.index(questions[0].column)]
    own = [name for name in before if name != questions[0].label]
    user = _email_column(table, own) or first_of(
        table.names, *EMAIL_COLUMNS, "Student ID", "Full name", "Student name", "Your name", "Name"
    )
    questions = [question._replace(label=None) for question in questions]
    return Quiz(
        "a Google Forms quiz", questions, user, first_of(table.names, "Timestamp") or table.names[0]
    )


def _email_column(table: Table, names: list[str]) -> str | None:
    with_addresses = (name for name in names if table.sample[name].str.contains(".@.").any())
    return first_of(names, *EMAIL_COLUMNS) or next(with_addresses, None)


_RECOGNISERS: dict[Format | None, Callable[[Table], Quiz | None]] = {
    Format.CANVAS: _canvas,
    Format.MOODLE: _moodle,
    Format.GOOGLE_FORMS: _google_forms,
}


def recognise(table: Table, reading: Reading) -> Quiz | None:
    if (told := reading.options.format) not in _RECOGNISERS:
        return next(filter(None, (recogniser(table) for recogniser in _RECOGNISERS.values())), None)
    if quiz := _RECOGNISERS[told](table):
        return quiz
    raise reading.refusal(f"does not have the columns of marks that a {told} export has")
