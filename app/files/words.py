"""Results that are words: ratings, a source's own, and those that the person explains."""

import shlex

import polars as pl

from app.events.event import STUDY
from app.events.fields import GRADES
from app.files.columns import listed
from app.files.numbers import RIGHT, WRONG
from app.files.options import Reading
from app.files.table import LINE

SKIP = "skip"


def with_words(rows: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    told = {word.lower(): value.lower() for word, value in reading.options.results.items()}
    words, result = reading.words | told, pl.col("result")
    if "grade" in rows.columns:  # a word that is no rating, and stands for none, gives the result
        grade = pl.col("grade").str.to_lowercase()
        is_word = grade.is_in(list(told)) | ~grade.str.contains(r"\d")
        if rows.select((is_result := is_word & ~grade.replace(words).is_in(GRADES)).any()).item():
            own = result if "result" in rows.columns else None
            rows = rows.with_columns(
                grade=pl.when(~is_result).then("grade"),
                result=pl.coalesce(own, pl.when(is_result).then("grade")),
            )
    for name in {"result", "grade"} & set(rows.columns) if words else ():
        meant = rows[name].str.to_lowercase().replace_strict(words, default=None)
        skipped = meant.eq_missing(SKIP)
        for (word,), some in rows.filter(skipped).group_by(name, maintain_order=True):
            reading.leave_out(f"whose {name} is {word!r}", some[LINE])
        rows = rows.with_columns(meant.fill_null(rows[name])).filter(~skipped)
        rows = with_study_events(rows, meant.filter(~skipped) == STUDY, reading)
    if "result" not in rows.columns or "grade" in rows.columns:
        return rows
    is_rating = result.str.to_lowercase().is_in(GRADES)
    return rows.with_columns(
        grade=pl.when(is_rating).then(result), result=pl.when(~is_rating).then(result)
    )


def about_unknown_words(reading: Reading) -> str:
    words = list(reading.unknown_words)
    return (
        f"say what is meant by {listed([repr(word) for word in words])}, as in --result"
        f" {shlex.quote(words[0][:40] + '=VALUE')}. VALUE is a result from 0 to 1, a known word,"
        f" {STUDY}, or {SKIP} for no answer. Known as a pass: {RIGHT}. As a miss: {WRONG}."
        f" As ratings: {' '.join(GRADES)}"
    )


def with_study_events(rows: pl.DataFrame, is_study: pl.Series, reading: Reading) -> pl.DataFrame:
    if not is_study.any():
        return rows
    reading.note("Rows marked as study were read as study events, which have no result.")
    studied = pl.lit(is_study).fill_null(False)
    quiz_type = pl.col("quiz_type") if "quiz_type" in rows.columns else None
    return rows.with_columns(
        *(pl.when(~studied).then(name) for name in {"result", "grade"} & set(rows.columns)),
        quiz_type=pl.when(studied).then(pl.lit(STUDY)).otherwise(quiz_type),
    )
