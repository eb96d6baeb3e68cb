"""A teacher's sheet: one row for each pupil, and one column for each question."""

import re
from collections.abc import Iterator

import polars as pl

from app.logs.columns import listed, plain
from app.logs.numbers import as_mark, to_number, unless_missing, with_shares
from app.logs.options import Reading
from app.logs.table import FAULT, LINE, Chunks, Table, with_fault

_MAXIMUM_IN_NAME = re.compile(
    r"(?i)(?P<name>.+?)\s*"
    r"(?:[(\[]\s*(?:/|out of|max\.?:?)?|\bout of"
    r"|(?<!\d)/|(?<=[a-z]\d)/|(?<=[a-z]\d\d)/)\s*"  # Q1/5 has a maximum, but 1/5 may be a date
    r"(?P<most>\d+(?:[.,]\d+)?)\s*(?:marks?|points?|pts?)?\s*[)\]]?"
)
_MAXIMUM_ROW = (
    r"(?i)^(max(imum)?\.?( (marks?|points?|score))?|out of|(points|marks) (possible|available)):?$"
)
_DATE_ROW = r"(?i)^date:?$"
_SUMMARY_ROW = r"(?i)^(class )?(average|mean|median|total):?$"
_ABSENT = r"(?i)^(abs(ent)?|ex(cused)?|missing)\.?$"
_TEST_COLUMNS = {"quiz", "test", "exam", "assignment", "assessment", "paper"}
_NOT_A_QUESTION = re.compile(
    r"unnamed\d*|.*(name|total|average|percent|percentage|email|attendance)|(total|average|overall).*"
    r"|(school)?(year|grade)(group|level)?|(student|user|sis\w*)?(id|no|number)|class|form|set|section"
    r"|group|age|term|period|rank|sum|mean|score|mark|marks|points|level|"
)


def read_gradebook(table: Table, matched: dict[str, str], reading: Reading) -> Chunks:
    if "user" not in matched:
        raise reading.refusal("has no column of pupils; name it with --column user=NAME")
    sheet = pl.concat(table.chunks())
    about_rows = {
        ours: matched[ours]
        for ours in ("user", "timestamp", "quiz_type", "tags")
        if ours in matched
    }
    test = next((name for name in table.names if plain(name) in _TEST_COLUMNS), None)
    skipped = {*about_rows.values(), test}
    ignored = set(map(plain, reading.options.ignore))
    others = [name for name in table.names if name not in skipped and plain(name) not in ignored]

    def labelled(pattern: str) -> pl.Series:
        return pl.select(
            pl.any_horizontal(
                sheet[n].str.contains(pattern) for n in [matched["user"], table.names[0]]
            ).fill_null(False)
        ).to_series()

    maxima, dates = sheet.filter(labelled(_MAXIMUM_ROW)), sheet.filter(labelled(_DATE_ROW))
    if len(maxima) > 1 or len(dates) > 1:
        raise reading.refusal("has more than one row of maximum marks or dates")
    pupils = sheet.filter(~(labelled(_MAXIMUM_ROW) | labelled(_DATE_ROW) | labelled(_SUMMARY_ROW)))

    questions, left_out = [], []
    for name in others:
        in_name = _MAXIMUM_IN_NAME.fullmatch(name)
        item = in_name["name"] if in_name else name
        marks = pupils.select(
            LINE,
            FAULT,
            **{ours: pl.lit(pupils[theirs]) for ours, theirs in about_rows.items()},
            item=pl.concat_str(pl.lit(pupils[test]), pl.lit(item), separator="/")
            if test
            else pl.lit(item),
            result=unless_missing(pl.lit(pupils[name])),
        ).filter(~pl.col("result").str.contains(_ABSENT))
        if _NOT_A_QUESTION.fullmatch(plain(item)) or not _holds_marks(marks):
            left_out.append(name)
            continue
        if len(dates):
            marks = marks.with_columns(timestamp=pl.lit(dates[name][0], pl.String))
        most = (maxima[name][0] if len(maxima) else None) or (in_name and in_name["most"])
        questions.append(_as_shares(marks, name, most or reading.options.out_of, reading))
    if not questions:
        raise reading.refusal(
            f"has no item column, and none of marks; name one of {listed(table.names)}"
            " with --column item=NAME"
        )
    reading.note(f"Read as a gradebook with {len(questions)} questions.")
    if left_out:
        reading.note(f"Columns left out: {listed(left_out)}.")

    def chunks() -> Iterator[pl.DataFrame]:
        yield pl.concat(questions).sort(LINE, maintain_order=True)

    return chunks


def _holds_marks(marks: pl.DataFrame) -> bool:
    readable = to_number(as_mark(pl.col("result"))).is_not_null()
    return bool(marks.select(readable.mean() >= 0.5).item())


def _as_shares(
    marks: pl.DataFrame, name: str, most: str | float | None, reading: Reading
) -> pl.DataFrame:
    result = pl.col("result")
    if most is None and marks.select((to_number(result) > 1).any()).item():
        raise reading.refusal(
            f"column {name!r} has marks above 1 but no maximum; head it like '{name} (5)',"
            f" add a row named Max, or give --out-of N or --ignore {name!r}"
        )
    rows = with_shares(marks.with_columns(out_of=pl.lit(str(most or 1))))
    rows = with_fault(
        rows,
        to_number(as_mark(result)).is_null(),
        pl.format("'{}' is not a mark", result.str.head(40)),
    )
    return rows.with_columns(pl.concat_str(pl.lit(f"{name}: "), FAULT).alias(FAULT))
