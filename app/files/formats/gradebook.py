"""A teacher's sheet: one row for each pupil, and one column for each question."""

import re
from typing import NamedTuple

import polars as pl

from app.files.columns import listed, plain
from app.files.numbers import as_mark, to_number, unless_missing, with_shares
from app.files.options import Reading
from app.files.table import FAULT, LINE, Chunks, Table, with_fault

_MAXIMUM_IN_NAME = re.compile(
    r"(?i)(?P<name>.+?)\s*"
    r"(?:[(\[]\s*(?:/|out of|max\.?:?)?|\bout of"
    r"|(?<!\d)/|(?<=[a-z]\d)/|(?<=[a-z]\d\d)/)\s*"  # Q1/5 has a maximum, but 1/5 may be a date
    r"(?P<most>\d+(?:[.,]\d+)?)\s*(?:marks?|points?|pts?)?\s*[)\]]?"
)
_MAXIMUM_ROW = r"max(imum)?\.?( (marks?|points?|score))?|out of|(points|marks) (possible|available)"
_SUMMARY_ROW = (
    r"(class )?(average|avg|mean|median|mode|total|highest|lowest|min(imum)?|count"
    r"|std\.? ?dev|stdev|standard deviation)( (mark|score))?\.?"
)
_ABSENT = r"(?i)^(abs(ent)?|ex(cused)?|missing)\.?$"
_TEST_COLUMNS = {"quiz", "test", "exam", "assignment", "assessment", "paper"}
_SURNAME_COLUMNS = {"surname", "lastname", "familyname"}
_NOT_A_QUESTION = re.compile(
    r"unnamed\d*|.*(name|total|average|percent|percentage|email|attendance)|(total|average|overall).*"
    r"|(school)?(year|grade)(group|level)?|(student|user|sis\w*)?(id|no|number)|class|form|set|section"
    r"|group|age|term|period|rank|sum|mean|score|mark|marks|points|level|gender|sex|sen|send|eal|"
)


class _Sheet(NamedTuple):
    pupils: pl.DataFrame
    maxima: dict[str, str]  # by column, from a row of their own
    dates: dict[str, str]


def read_gradebook(table: Table, matched: dict[str, str], reading: Reading) -> Chunks:
    if "user" not in matched:
        raise reading.refusal("has no column of pupils; name it with --column user=NAME")
    sheet, ignored = _sort_rows(table, matched, reading), set(map(plain, reading.options.ignore))
    pupils, names = sheet.pupils, [name for name in table.names if plain(name) not in ignored]
    shared = {
        k: pupils[matched[k]] for k in ("user", "timestamp", "quiz_type", "tags") if k in matched
    }
    if plain(matched["user"]) == "name":
        for surname in (name for name in names if plain(name) in _SURNAME_COLUMNS):
            shared["user"] = shared["user"] + (" " + pupils[surname]).fill_null("")
    tests = [n for n in names if plain(n) in _TEST_COLUMNS and not _holds_marks(pupils[n])][:1]
    rows = pupils.select(
        LINE, FAULT, test=pl.lit(pupils[tests[0]] + "/" if tests else ""), **shared
    )
    sitting = pl.struct("test", *shared.keys() & {"user", "timestamp"})
    again = "this pupil has an earlier row for the same date; give each pupil an id of their own"
    rows = with_fault(rows, ~sitting.is_first_distinct() & pl.col("user").is_not_null(), again)

    questions: dict[str, pl.DataFrame] = {}
    left_out = []
    for name in (n for n in names if n not in (*tests, *(matched[k] for k in shared))):
        in_name = _MAXIMUM_IN_NAME.fullmatch(name)
        item = in_name["name"] if in_name else name
        if _NOT_A_QUESTION.fullmatch(plain(item)) or not _holds_marks(pupils[name]):
            left_out.append(name)
            continue
        if item in questions:
            raise reading.refusal(f"two columns are named {item!r} with a maximum; rename one")
        marks = rows.with_columns(item=pl.col("test") + item, result=_given(pupils[name]))
        if sheet.dates:
            marks = marks.with_columns(timestamp=pl.lit(sheet.dates.get(name), pl.String))
        most = _maximum(name, in_name and in_name["most"], sheet.maxima.get(name), reading)
        questions[item] = _as_shares(marks.drop_nulls("result"), name, most, reading)
    if not questions:
        raise reading.refusal(
            f"has no item column, and none of marks; name one of {listed(table.names)}"
            " with --column item=NAME"
        )
    reading.note(f"Read as a gradebook, with the questions {listed(list(questions))}.")
    if left_out:
        reading.note(f"Columns left out: {listed(left_out)}.")
    return lambda: iter([pl.concat(questions.values()).sort(LINE, maintain_order=True)])


def _sort_rows(table: Table, matched: dict[str, str], reading: Reading) -> _Sheet:
    rows = pl.concat(table.chunks())

    def labelled(pattern: str) -> pl.Series:
        found = (
            rows[n].str.contains(f"(?i)^({pattern}):?$") for n in (matched["user"], table.names[0])
        )
        return pl.select(pl.any_horizontal(found).fill_null(False)).to_series()

    # Max and Min are names too. A row with a date of its own is a pupil's.
    is_name = labelled("max|min") & (
        "timestamp" in matched and rows[matched["timestamp"]].is_not_null()
    )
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

    if is_summary.any():
        reading.note(
            f"Rows left out: {listed([f'line {n}' for n in rows.filter(is_summary)[LINE]])}."
        )
    return _Sheet(pupils, only(is_maxima, "maximum marks"), only(is_dates, "dates"))


def _given(cells: pl.Series) -> pl.Expr:
    text = unless_missing(pl.lit(cells))
    return pl.when(~text.str.contains(_ABSENT)).then(text)


def _holds_marks(cells: pl.Series) -> bool:
    readable = to_number(as_mark(_given(cells).drop_nulls())).is_not_null()
    return bool(pl.select(readable.mean() >= 0.5).item())


def _maximum(name: str, in_name: str | None, in_row: str | None, reading: Reading) -> str | None:
    if (
        in_name
        and in_row
        and pl.select(to_number(pl.lit(in_name)).ne_missing(to_number(pl.lit(in_row)))).item()
    ):
        raise reading.refusal(
            f"column {name!r} has another maximum, {in_row}, in its row of maxima"
        )
    told = reading.options.out_of
    return in_name or in_row or (str(told) if told else None)


def _as_shares(marks: pl.DataFrame, name: str, most: str | None, reading: Reading) -> pl.DataFrame:
    result, number = pl.col("result"), to_number(pl.col("result"))
    if most is None and marks.select((number > 1).any()).item():
        raise reading.refusal(
            f"column {name!r} has marks above 1 but no maximum; head it like '{name} (5)',"
            f" add a row named 'Max marks', or give --out-of N or --ignore {name!r}"
        )
    # A workbook holds 80% as 0.8.
    like_shares = (number.max() <= 1) & (4 * number % 1 > 0).any()
    if most and marks.select(like_shares & (to_number(pl.lit(most)) > 1)).item():
        raise reading.refusal(f"column {name!r} seems to hold shares, not marks out of {most}")
    rows = with_shares(marks.with_columns(out_of=pl.lit(most or "1")))
    unreadable = pl.format("'{}' is not a mark", result.str.head(40))
    rows = with_fault(rows, to_number(as_mark(result)).is_null(), unreadable)
    return rows.with_columns(pl.concat_str(pl.lit(f"{name}: "), FAULT).alias(FAULT))
