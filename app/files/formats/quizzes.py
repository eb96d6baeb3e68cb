"""Quiz results, with a row for each attempt and a column of marks for each question."""

import re
from pathlib import PurePath

import polars as pl

from app.cells import counted
from app.events.fields import MAX_NAME_LENGTH, shortened
from app.files.columns import first_of, plain, told_columns
from app.files.formats.quiz_sources import Quiz
from app.files.numbers import to_number
from app.files.options import Reading, UnnamedQuiz
from app.files.table import FAULT, LINE, Chunks, Table, with_fault

_LONGEST_QUIZ_NAME = 64
# Forms writes these zones by name, and others as an offset, so its CST is never China's.
_ZONE_HOURS = {
    **{"HST": -10, "AKST": -9, "AKDT": -8, "PST": -8, "PDT": -7, "MST": -7, "MDT": -6},
    **{"CST": -6, "CDT": -5, "EST": -5, "EDT": -4, "AST": -4, "ADT": -3},
    **{"WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3},
}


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
        marked = with_fault(marked, pl.col("most").is_null(), f"{question.name}: has no maximum")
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
        rows = rows.filter(
            submitted.ne_missing("-") & pl.coalesce(started, submitted).is_not_null()
        )
        # Times are to the minute. Of two attempts that end in one, the later began in it too.
        rows = rows.sort(submitted == started, maintain_order=True)
    if quiz.has_unique_names and "user" in shared:
        reading.leave_out("with no user", rows.filter(shared["user"].is_null())[LINE])
        rows = rows.filter(shared["user"].is_not_null())
    return rows
