"""A teacher's sheet: one row for each pupil, and one column for each question."""

from typing import NamedTuple

import polars as pl

from app.files.columns import first_of, listed, not_ignored, plain
from app.files.formats.questions import NUMBERED, Question, find_questions, given_marks, holds_marks
from app.files.formats.quiz_sources import EMAIL_COLUMNS
from app.files.formats.quizzes import in_quiz
from app.files.numbers import to_number, with_shares, with_verdicts
from app.files.options import Reading, UnnamedQuiz
from app.files.table import FAULT, LINE, Chunks, Table, with_fault

_MAXIMUM_ROW = r"max(imum)?\.?( (marks?|points?|score))?|out of|(points|marks) (possible|available)"
_SUMMARY_ROW = (
    r"(class )?(average|avg|mean|median|mode|total|highest|lowest|min(imum)?|count"
    r"|std\.? ?dev|stdev|standard deviation)( (mark|score))?\.?"
)
_TEST_COLUMNS = {"quiz", "test", "exam", "assignment", "assessment", "paper"}
_SURNAME_COLUMNS = {"surname", "lastname", "familyname"}


class _Sheet(NamedTuple):
    pupils: pl.DataFrame
    maxima: dict[str, str]  # by column, from a row of their own
    dates: dict[str, str]


def read_gradebook(table: Table, matched: dict[str, str], reading: Reading) -> Chunks | None:
    """None if no column shows itself to be a question."""
    # Its headers are whole questions, which may end like a maximum: `Simplify 2x/4`.
    may_be_forms = {"Timestamp", "Score"} <= set(table.names) and not reading.options.questions
    if may_be_forms and table.sample["Score"].str.contains(r"\d / \d").any():
        raise reading.refusal(
            "has only each pupil's total, and their answers are not marks. If it is a Google Forms"
            " sheet, download the responses from the form itself, which marks each question"
        )
    if "user" not in matched and (email := first_of(table.names, *EMAIL_COLUMNS)):
        matched = {**matched, "user": email}
    sheet = _sort_rows(table, matched, reading)
    pupils, names = sheet.pupils, not_ignored(table.names, reading)
    of_the_row = matched.keys() & {"user", "timestamp", "quiz_type", "tags"}
    shared = {ours: pupils[matched[ours]] for ours in of_the_row}
    tests = [n for n in names if plain(n) in _TEST_COLUMNS and not holds_marks(pupils[n])][:1]
    used = {*tests, *(matched[k] for k in shared)}
    questions = find_questions(pupils, [n for n in names if n not in used], sheet.maxima, reading)
    if not questions:
        return None
    if "user" not in matched:
        reading.ask("user", "has no column of pupils; give --column user=NAME")
        shared["user"] = pupils[LINE].cast(pl.String)
    elif plain(matched["user"]) == "name":
        for surname in (name for name in names if plain(name) in _SURNAME_COLUMNS):
            shared["user"] = shared["user"] + (" " + pupils[surname]).fill_null("")
            used.add(surname)
    test = pl.lit(pupils[tests[0]] + "/" if tests else "")
    rows = pupils.select(LINE, FAULT, test=test, **shared)
    sitting = pl.struct("test", *shared.keys() & {"user", "timestamp"})
    again = "this pupil has an earlier row for the same date; give each pupil an id of their own"
    rows = with_fault(rows, ~sitting.is_first_distinct() & pl.col("user").is_not_null(), again)

    parts: dict[str, pl.DataFrame] = {}
    quiz = reading.options.quiz
    for question in questions:
        if question.item in parts:
            raise reading.refusal(f"two columns are named {question.item!r}; rename one")
        item = pl.lit(in_quiz(quiz, "") if quiz else "") + pl.col("test") + question.item
        parts[question.item] = _events(rows.with_columns(item=item), question, sheet, reading)
        used |= set(filter(None, (question.column, question.out_of_column, question.time_column)))
    reading.note(f"Read as a gradebook, with the questions {listed(list(parts))}.")
    if left_out := [name for name in names if name not in used]:
        reading.note(f"Columns left out: {listed(left_out)}.")
    if not (quiz or tests) and (numbered := list(filter(NUMBERED.fullmatch, parts))):
        reading.unnamed_quiz = UnnamedQuiz("", numbered)
    events = pl.concat(parts.values(), how="diagonal").sort(LINE, maintain_order=True)
    return lambda: iter([events])


def _sort_rows(table: Table, matched: dict[str, str], reading: Reading) -> _Sheet:
    rows = pl.concat(table.chunks())

    def labelled(pattern: str) -> pl.Series:
        names = (matched.get("user", table.names[0]), table.names[0])
        found = (rows[name].str.contains(f"(?i)^({pattern}):?$") for name in names)
        return pl.select(pl.any_horizontal(found).fill_null(False)).to_series()

    # Max and Min are names too. A row with a date of its own is a pupil's.
    is_dated = "timestamp" in matched and rows[matched["timestamp"]].is_not_null()
    is_name = labelled("max|min") & is_dated
    is_maxima, is_summary = (labelled(label) & ~is_name for label in (_MAXIMUM_ROW, _SUMMARY_ROW))
    is_dates = labelled("date")
    pupils = rows.filter(~(is_maxima | is_dates | is_summary))
    for line in rows.filter(labelled("max") & is_maxima)[LINE]:
        if len(pupils) and line > pupils[LINE][0]:
            raise reading.refusal(
                f"line {line}: 'Max' could be a pupil or the maximum marks;"
                " write 'Max marks', or add to the pupil's name"
            )

    def only(chosen: pl.Series, what: str) -> dict[str, str]:
        found = rows.filter(chosen).to_dicts()
        if len(found) > 1:
            raise reading.refusal(f"has more than one row of {what}")
        if found:
            reading.note(f"Line {found[0][LINE]} gave the {what}.")
        return {name: cell for row in found for name, cell in row.items() if cell is not None}

    if summaries := [f"line {n}" for n in rows.filter(is_summary)[LINE]]:
        reading.note(f"Rows left out: {listed(summaries)}.")
    return _Sheet(pupils, only(is_maxima, "maximum marks"), only(is_dates, "dates"))


def _events(
    rows: pl.DataFrame, question: Question, sheet: _Sheet, reading: Reading
) -> pl.DataFrame:
    name, options = question.column, reading.options
    number = to_number(pl.col("result"))
    most = question.out_of or (str(options.out_of) if options.out_of else None)
    out_of = sheet.pupils[question.out_of_column] if question.out_of_column else most or "1"
    rows = rows.with_columns(result=given_marks(sheet.pupils[name]), out_of=pl.lit(out_of))
    if question.time_column:
        rows = rows.with_columns(timestamp=sheet.pupils[question.time_column])
    elif sheet.dates:
        rows = rows.with_columns(timestamp=pl.lit(sheet.dates.get(name), pl.String))
    rows = rows.drop_nulls("result")

    if options.pass_from is not None:
        rows = with_verdicts(rows, options.pass_from)
    elif not (most or question.out_of_column) and rows.select((number > 1).any()).item():
        reading.ask(
            "out_of",
            f"column {name!r} has marks above 1 but no maximum; head it like '{name} (5)', add a"
            " row named 'Max marks', or give --out-of N if all such columns have the same one",
        )
    else:
        # A workbook holds 80% as 0.8.
        like_shares = (number.max() <= 1) & (4 * number % 1 > 0).any()
        if most and rows.select(like_shares & (to_number(pl.lit(most)) > 1)).item():
            raise reading.refusal(f"column {name!r} seems to hold shares, not marks out of {most}")
        rows = with_shares(rows)
    return rows.with_columns(pl.concat_str(pl.lit(f"{name}: "), FAULT).alias(FAULT))
