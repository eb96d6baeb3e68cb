"""Quiz results from Canvas, Moodle and Google Forms: a row for each attempt, marks across."""

import re
from collections.abc import Callable
from itertools import pairwise
from pathlib import PurePath
from typing import NamedTuple

import polars as pl

from app.events.fields import MAX_NAME_LENGTH, shortened
from app.files.columns import counted, first_of, plain, told_columns
from app.files.numbers import to_number
from app.files.options import Format, Reading, UnnamedQuiz
from app.files.table import FAULT, LINE, Chunks, Table, as_written, with_fault

HEADERS = ("Surname", "Last name", "First name", "Completed", "n correct", "Total score")
EMAIL_COLUMNS = ("Email address", "Email", "Username")

_NUMBER = r"\d+(?:[.,]\d+)?"
MOODLE_QUESTION = re.compile(rf"(\w{{1,8}}\. ?\d+\w*) ?/({_NUMBER})")
_FORMS_MARK = rf"^(--|-?{_NUMBER}) ?/ ?({_NUMBER})$"
_LONGEST_QUIZ_NAME = 64
# Forms writes these zones by name, and others as an offset, so its CST is never China's.
_ZONE_HOURS = {
    **{"HST": -10, "AKST": -9, "AKDT": -8, "PST": -8, "PDT": -7, "MST": -7, "MDT": -6},
    **{"CST": -6, "CDT": -5, "EST": -5, "EDT": -4, "AST": -4, "ADT": -3},
    **{"WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3},
}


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
    questions = []
    for answer, marks in pairwise(table.names):
        asked, most = re.fullmatch(r"(\d+):(?: (.*))?", answer), as_written(marks)
        if asked and re.fullmatch(_NUMBER, most):
            name, label = f"canvas-{asked[1]}", asked[2] and asked[2][:MAX_NAME_LENGTH]
            questions.append(Question(name, marks, table.column(marks), pl.lit(most), label))
    if not questions:
        return None
    user, submitted = first_of(table.names, "id"), first_of(table.names, "submitted")
    return Quiz("Canvas's student analysis", questions, user, submitted, has_unique_names=True)


def _moodle(table: Table) -> Quiz | None:
    """In every language, the start, end and duration come just before `Grade/10.00`."""
    names = table.names
    asked = [MOODLE_QUESTION.fullmatch(name) for name in names]
    total = next((n for n, name in enumerate(names) if re.search(rf"/{_NUMBER}$", name)), 0)
    submitted, started = first_of(names, "Completed"), first_of(names, "Started on", "Started")
    if not submitted and total >= 4:
        times = names[total - 3 : total - 1]
        if all(table.sample[name].str.contains(r"\d:\d\d").any() for name in times):
            started, submitted = times
    questions = [Question(q[1], q[0], table.column(q[0]), pl.lit(q[2])) for q in asked if q]
    if not (questions and submitted) or asked[total]:
        return None
    user = _email_column(table, names[:total]) or first_of(names, "ID number")
    return Quiz("Moodle's grades", questions, user, submitted, started)


def _google_forms(table: Table) -> Quiz | None:
    """The answer is under the question, and a mark such as `1.00 / 2` under `question [Score]`."""
    questions: list[Question] = []
    for answer, marks in pairwise(table.names):
        asked, text = re.fullmatch(r"(.*) \[([^\]]+)\]", as_written(marks)), as_written(answer)
        if not asked or asked[1] != text:
            continue
        cells = table.sample[marks].drop_nulls()
        if asked[2] == "Score" or (len(cells) and cells.str.contains(_FORMS_MARK).all()):
            cell, alike = table.column(marks), sum(q.label == text for q in questions)
            mark, most = (cell.str.extract(_FORMS_MARK, n) for n in (1, 2))
            name = f"{text} ({alike + 1})" if alike else text
            questions.append(Question(name, marks, pl.coalesce(mark, cell), most, text))
    if not questions:
        return None
    # Only before the questions does Forms put the address that it collects itself.
    own = table.names[: table.names.index(questions[0].column) - 1]
    user = _email_column(table, own) or first_of(
        table.names, *EMAIL_COLUMNS, "Student ID", "Full name", "Student name", "Your name", "Name"
    )
    questions = [question._replace(label=None) for question in questions]
    return Quiz(
        "a Google Forms quiz", questions, user, first_of(own, "Timestamp") or table.names[0]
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


def in_quiz(quiz: str, question: str) -> str:
    most = MAX_NAME_LENGTH - _LONGEST_QUIZ_NAME - 1
    return f"{shortened(quiz, _LONGEST_QUIZ_NAME)}/{shortened(question, most)}"


def read_quiz(quiz: Quiz, table: Table, reading: Reading) -> Chunks:
    options = reading.options
    if options.questions or options.out_of or options.pass_from is not None:
        raise reading.refusal(
            f"is {quiz.source}, which says what its questions are out of;"
            " drop --questions, --out-of and --pass-from"
        )
    matched = told_columns(table.names, reading, {"user": quiz.user, "timestamp": quiz.submitted})
    shared = {k: table.column(n) for k, n in matched.items() if k in ("user", "timestamp", "tags")}
    if "user" not in shared and first_of(table.names, "First name"):
        last = first_of(table.names, "Last name", "Surname")
        matched["user"] = "First name" + (f" and {last}" if last else "")
        parts = filter(None, (first_of(table.names, "First name"), last))
        shared["user"] = pl.concat_str(map(table.column, parts), separator=" ")
    if "timestamp" in shared:
        offsets = {f" {zone}": f" {hours:+03}" for zone, hours in _ZONE_HOURS.items()}
        shared["timestamp"] = shared["timestamp"].str.replace_many(offsets)
    attempts = _attempts(quiz, table, shared, reading)

    # A browser numbers a second download, which is no part of the quiz's name.
    name = options.quiz or re.sub(
        r"(-grades)?( ?\(\d+\))?(\.csv)?$", "", PurePath(reading.name).stem
    )
    name, ignored = name or "quiz", set(map(plain, options.ignore))
    parts_by_item: dict[str, pl.DataFrame] = {}
    unmarked = 0
    for question in (q for q in quiz.questions if plain(q.column) not in ignored):
        is_bare = quiz.has_unique_names and not options.quiz
        item = question.name if is_bare else in_quiz(name, question.name)
        rows = attempts.select(
            LINE, FAULT, **shared, mark=question.mark, most=to_number(question.out_of)
        )
        rows = rows.filter(pl.col("mark").is_not_null() & pl.col("most").ne_missing(0))
        # Words in place of a mark say, in the site's language, that there is none yet.
        marked = rows.filter(pl.col("mark").str.contains(r"\d"))
        unmarked += len(rows) - len(marked)
        # Negative marking goes below 0, and extra credit above the maximum.
        share = (to_number(pl.col("mark")) / pl.col("most")).clip(0, 1)
        unreadable = pl.concat_str(pl.lit(f"{question.name}: '"), "mark", pl.lit("' is not a mark"))
        marked = with_fault(marked, share.is_null(), unreadable)
        parts_by_item[item] = marked.with_columns(item=pl.lit(item), result=share.cast(pl.String))
        if question.label and len(marked):
            reading.item_settings[item] = {"label": question.label}

    if not parts_by_item:
        raise reading.refusal("has no questions left once --ignore is applied")
    whose = f", with users from {matched['user']!r}" if "user" in matched else ""
    reading.note(f"Read as {quiz.source}{whose}.")
    if not (options.quiz or quiz.has_unique_names):
        reading.unnamed_quiz = UnnamedQuiz(in_quiz(name, ""), list(parts_by_item))
    if unmarked:
        reading.note(f"Left out {counted(unmarked, 'answer')} with no mark.")
    events = pl.concat(parts_by_item.values())
    order = attempts.select(LINE).with_row_index("order")
    events = events.join(order, LINE, maintain_order="left").sort("order", maintain_order=True)
    return lambda: iter([events])


def _attempts(
    quiz: Quiz, table: Table, shared: dict[str, pl.Expr], reading: Reading
) -> pl.DataFrame:
    """The rows that were handed in. Rows of averages have no time."""
    rows = pl.concat(table.chunks())
    if quiz.submitted and quiz.started:
        submitted, started = table.column(quiz.submitted), table.column(quiz.started)
        reading.leave_out("with no finished attempt", rows.filter(submitted == "-")[LINE])
        rows = rows.filter(submitted != "-")
        # Times are to the minute. Of two attempts that end in one, the later began in it too.
        rows = rows.sort(submitted == started, maintain_order=True)
    if quiz.has_unique_names and "user" in shared:
        reading.leave_out("with no user", rows.filter(shared["user"].is_null())[LINE])
        rows = rows.filter(shared["user"].is_not_null())
    return rows
