"""The quiz exports of learning platforms and forms: where each keeps its marks."""

import re
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import polars as pl

from app.events.fields import MAX_NAME_LENGTH
from app.files.columns import first_of, listed, plain
from app.files.numbers import to_number
from app.files.options import Format, Reading
from app.files.table import Table, as_written

_NAMES = ("Surname", "Last name", "First name")
EMAIL_COLUMNS = ("Email address", "Email", "Username")
ANONYMOUS = r"(?i)^an[oóô]n[iy]m\w*$"
_WHO = (*EMAIL_COLUMNS, "Student ID", "Full name", "Student name", "Your name", "Name")
_BRIGHTSPACE = ("Q #", "Attempt End", "Score", "Out Of")

_NUMBER = r"\d+(?:[.,]\d+)?"
_MOODLE_QUESTION = re.compile(rf"(\w{{1,8}}\. ?\d+\w*) ?/({_NUMBER})")
HEADERS = (*_NAMES, "Completed", "n correct", "Total score", _MOODLE_QUESTION.pattern)
_FORMS_MARK = rf"^(--|-?{_NUMBER}) ?/ ?({_NUMBER})$"


class Question(NamedTuple):
    name: str | pl.Expr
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
    assumed: str | None = None  # what stands in for maxima, where the export has none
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
    user, submitted = first_of(table.names, "id"), first_of(table.names, "submitted")
    quiz = Quiz("Canvas's student analysis", questions, user, submitted, has_unique_names=True)
    return quiz if has_maxima else None


def _moodle(table: Table) -> Quiz | None:
    """In every language, the start, end and duration come just before `Grade/10.00`."""
    names = table.names
    asked = [_MOODLE_QUESTION.fullmatch(name) for name in names]
    totals = [n for n, own in enumerate(names) if re.search(f"/{_NUMBER}$", own) and not asked[n]]
    if not (totals and any(asked)):
        return None
    submitted, started = first_of(names, "Completed"), first_of(names, "Started on", "Started")
    if not submitted and totals[0] >= 4:
        times = names[totals[0] - 3 : totals[0] - 1]
        if all(table.sample[name].str.contains(r"\d:\d\d").any() for name in times):
            started, submitted = times
    questions = [Question(q[1], q[0], table.column(q[0]), pl.lit(q[2])) for q in asked if q]
    user = _email_column(table, names) or first_of(names, "ID number")
    return Quiz("Moodle's grades", questions, user, submitted, started) if submitted else None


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
            cell = table.column(marks)
            mark, most = (cell.str.extract(_FORMS_MARK, n) for n in (1, 2))
            questions.append(Question(text, marks, pl.coalesce(mark, cell), most))
    if not questions:
        return None
    # The address that Forms collects itself comes before the questions, and is not one of them.
    before = table.names[: table.names.index(questions[0].column)]
    own = [name for name in before if name != questions[0].name]
    user = _email_column(table, own) or first_of(table.names, *_WHO)
    submitted = first_of(table.names, "Timestamp") or table.names[0]
    return Quiz("a Google Forms quiz", _numbered_apart(questions), user, submitted)


def _microsoft_forms(table: Table) -> Quiz | None:
    """In every language: an id, two times, an address and a name, and `Points - question` later."""
    names, sample = table.names, table.sample
    timed = [name for name in names[1:3] if sample[name].str.contains(r"\d:\d\d").any()]
    submitted = first_of(names, "Completion time") or (timed[1] if len(timed) == 2 else None)
    # A form that is open to all has no addresses. Its own question for a name is headed `Name2`.
    known = [n for n in names if not sample[n].drop_nulls().str.contains(ANONYMOUS).all()]
    asking = (n for who in _WHO for n in known if plain(n).rstrip("0123456789") == plain(who))
    user = _email_column(table, [n for n in names[:5] if n in known]) or next(asking, None)
    questions, unscored = list[Question](), []
    for answer, marks in pairwise(names):
        asked = re.fullmatch(r"(\w+)(?: [-\u2013]| ?:) (.+)", as_written(marks))
        if not asked or not (asked[1] == "Points" or answer.startswith(asked[2])):
            continue
        text, cell = asked[2], table.column(marks)
        best = sample.select(to_number(cell).max()).item()
        if best is None or (not best and first_of([text], *_WHO, *_NAMES, "Class")):
            continue
        unscored += [] if best else [repr(marks)]
        questions.append(Question(text, marks, cell, pl.lit(str(best or 1))))
    assumed = "Each question is out of the most that anyone got for it, unless --out-of is given."
    if unscored:
        assumed += f" Nobody scored in {listed(unscored)}; --ignore any that was not marked."
    quiz = Quiz("a Microsoft Forms quiz", _numbered_apart(questions), user, submitted)
    return quiz._replace(assumed=assumed) if questions and submitted else None


def _brightspace(table: Table, told_user: str | None) -> Quiz | None:
    """Each option has a row, with the whole question's score. A number is only a place."""
    number, ended, score, most = (first_of(table.names, name) for name in _BRIGHTSPACE)
    if not (number and ended and score and most):
        return None
    filled = [name for name in table.names if table.sample[name].is_not_null().any()]

    def joined(separator: str, *names: str) -> pl.Expr:
        cells = (table.column(own) for name in names if (own := first_of(filled, name)))
        return pl.concat_str(*cells, None, separator=separator, ignore_nulls=True)

    user = first_of(filled, told_user or "Username", "Org Defined ID")
    start = first_of(filled, "Attempt Start")
    attempt = joined("|", user or "", "FirstName", "LastName", "Attempt #", ended)
    place = joined(".", "Section #", number)
    answer = attempt + "|" + place
    is_first = answer.is_first_distinct()
    text = joined(": ", "Q Title", "Q Text").str.replace_all(r"\s+", " ")
    # Questions that read alike can only be told apart by their places.
    alike = text.filter((is_first.sum().over(attempt + text) > 1) | (text == "")).implode()
    name = pl.when(text.is_in(alike)).then((text + " Q" + place).str.strip_chars()).otherwise(text)
    scores = table.column(score).unique(maintain_order=True).str.join(" or ").over(answer)
    question = Question(name, score, pl.when(is_first).then(scores), table.column(most))
    return Quiz("Brightspace's attempt details", [question], user, ended, start)


def _numbered_apart(questions: list[Question]) -> list[Question]:
    names = [question.name for question in questions]
    nths = (names[: n + 1].count(name) for n, name in enumerate(names))
    both = zip(questions, nths, strict=True)
    return [q if nth == 1 else q._replace(name=f"{q.name} ({nth})") for q, nth in both]


def _email_column(table: Table, names: list[str]) -> str | None:
    with_addresses = (name for name in names if table.sample[name].str.contains(".@.").any())
    return first_of(names, *EMAIL_COLUMNS) or next(with_addresses, None)


def recognise(table: Table, reading: Reading) -> Quiz | None:
    recognisers: dict[Format | None, Callable[[Table], Quiz | None]] = {
        "canvas": _canvas,
        "moodle": _moodle,
        "google-forms": _google_forms,
        "microsoft-forms": _microsoft_forms,
        "brightspace": partial(_brightspace, told_user=reading.options.columns.get("user")),
    }
    if (told := reading.options.format) not in recognisers:
        return next(filter(None, (recogniser(table) for recogniser in recognisers.values())), None)
    if quiz := recognisers[told](table):
        return quiz
    raise reading.refusal(f"does not have the columns of marks that a {told} export has")
