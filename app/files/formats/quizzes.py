"""Quiz results, with a row for each attempt and a column of marks for each question."""

import re
from pathlib import PurePath

import polars as pl

from app.cells import counted
from app.events.fields import MAX_NAME_LENGTH, shortened
from app.files.columns import first_of, not_ignored, told_columns
from app.files.formats.quiz_sources import ANONYMOUS, Quiz
from app.files.numbers import to_number
from app.files.options import Reading, UnnamedQuiz
from app.files.table import FAULT, LINE, Chunks, Table, with_fault

_LONGEST_QUIZ_NAME = 64
# What an export adds to the quiz's name, and a browser to a second download's.
_NOT_THE_QUIZ = re.compile(r"(-grades| - Attempt Details)?( ?\(\d+(-\d+)?\))*(\.csv)?$")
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
    if options.questions or (options.out_of and not quiz.assumed) or options.pass_from is not None:
        raise reading.refusal(
            f"is {quiz.source}, which says what its questions are out of;"
            " drop --questions, --out-of and --pass-from"
        )
    matched = told_columns(table.names, reading, {"user": quiz.user, "timestamp": quiz.submitted})
    shared = {k: table.column(n) for k, n in matched.items() if k in ("user", "timestamp", "tags")}
    if "user" not in shared and (first := first_of(table.names, "First name")):
        parts = list(filter(None, (first, first_of(table.names, "Last name", "Surname"))))
        matched["user"] = " and ".join(parts)
        shared["user"] = pl.concat_str(map(table.column, parts), separator=" ")
    if "timestamp" in shared:
        offsets = {f" {zone}": f" {hours:+03}" for zone, hours in _ZONE_HOURS.items()}
        shared["timestamp"] = shared["timestamp"].str.replace_many(offsets)
    attempts = _attempts(quiz, table, shared, reading)

    kept = not_ignored(table.names, reading)
    who = str(matched.get("user"))  # which may be a question of the form's own
    questions = [q for q in quiz.questions if q.column in kept and str(q.name) != who]
    if not questions:
        raise reading.refusal("has no questions left once --ignore is applied")
    rows = pl.concat(
        attempts.select(
            LINE,
            FAULT,
            **shared,
            order=pl.int_range(pl.len()),
            item=pl.lit(name) if isinstance(name, str) else name,
            mark=mark,
            most=pl.lit(options.out_of) if options.out_of else to_number(out_of),
        )
        for name, _, mark, out_of, _ in questions
    ).sort("order", maintain_order=True)
    asked = rows["item"].unique(maintain_order=True)
    given = rows.filter(pl.col("mark").is_not_null() & pl.col("most").ne_missing(0))
    # Words in place of a mark say, in the site's language, that there is none yet.
    rows = given.filter(pl.col("mark").str.contains(r"\d"))
    # Negative marking goes below 0, and extra credit above the maximum.
    share = (to_number(pl.col("mark")) / pl.col("most")).clip(0, 1)
    rows = with_fault(rows, pl.col("most").is_null(), pl.format("{}: has no maximum", "item"))
    rows = with_fault(rows, share.is_null(), pl.format("{}: '{}' is not a mark", "item", "mark"))

    name = options.quiz or _NOT_THE_QUIZ.sub("", PurePath(reading.name).stem) or "quiz"
    is_bare = quiz.has_unique_names and not options.quiz
    items = {each: each if is_bare else in_quiz(name, each) for each in asked}
    for each, *_, label in questions:
        if label and each in rows["item"]:
            reading.item_settings[items[each]] = {"label": label}
    whose = f", with users from {matched['user']!r}" if "user" in matched else ""
    reading.note(f"Read as {quiz.source}{whose}. {quiz.assumed or ''}".strip())
    if not (options.quiz or quiz.has_unique_names):
        reading.unnamed_quiz = UnnamedQuiz(in_quiz(name, ""), list(items.values()))
    if unmarked := len(given) - len(rows):
        reading.note(f"Left out {counted(unmarked, 'answer')} with no mark.")
    rows = rows.with_columns(pl.col("item").replace(items), result=share.cast(pl.String))
    return lambda: iter([rows])


def _attempts(
    quiz: Quiz, table: Table, shared: dict[str, pl.Expr], reading: Reading
) -> pl.DataFrame:
    """The rows that were handed in. Rows of averages have no time."""
    rows = pl.concat(table.chunks())
    if quiz.submitted and quiz.started:
        submitted, started = table.column(quiz.submitted), table.column(quiz.started)
        rows = rows.filter(pl.coalesce(started, submitted).is_not_null())
        is_finished = submitted.fill_null("-") != "-"
        reading.leave_out("with no finished attempt", rows.filter(~is_finished)[LINE])
        # Times are to the minute. Of two attempts that end in one, the later began in it too.
        rows = rows.filter(is_finished).sort(submitted == started, maintain_order=True)
    if "user" in shared:  # Canvas leaves the id blank for someone who is no longer enrolled
        is_nobody = shared["user"].str.contains(ANONYMOUS).fill_null(quiz.has_unique_names)
        reading.leave_out("with no user", rows.filter(is_nobody)[LINE])
        rows = rows.filter(~is_nobody)
    return rows
