"""Rows where the learner was shown the answer. Many apps log them as correct."""

import polars as pl

from app.events.event import STUDY
from app.files.columns import plain
from app.files.numbers import as_mark, to_number, unless_missing
from app.files.options import Reading
from app.files.table import Table

_STUDY = r"(?i)^((re)?study([ _-]?(trial|only|event))?|studied|presentation|lecture)$"
_KIND_COLUMNS = {
    f"{of}{word}"
    for of in ("", "trial", "event", "activity", "interaction", "row", "task", "practice")
    for word in ("", "type", "kind", "mode", "phase")
} - {""}
_MOST_KINDS = 8  # a column with more values holds something else, such as words to learn


def study_marks(
    table: Table, matched: dict[str, str], reading: Reading
) -> tuple[list[str], pl.Expr | None]:
    """The columns that were seen to mark study rows, and which rows are marked."""

    def says_study(name: str) -> pl.Expr:
        return table.column(name).str.contains(_STUDY).fill_null(False)

    if told := matched.get("is_study"):
        return [told], says_study(told) | (to_number(as_mark(table.column(told))) == 1)
    taken = {*map(plain, reading.options.ignore), *map(plain, matched.values())}
    free = [name for name in table.names if plain(name) not in taken]
    kinds = [name for name in free if plain(name) in _KIND_COLUMNS]
    if matched.get("quiz_type", "quiz_type") != "quiz_type":
        kinds.append(matched["quiz_type"])
    seen = []
    for name in dict.fromkeys([*kinds, *free]):
        marked = table.sample.filter(says_study(name))
        if marked.is_empty() or (name not in kinds and table.sample[name].n_unique() > _MOST_KINDS):
            continue
        # An app's "study mode" may test as well, and then its results differ.
        outcomes = (marked[matched[ours]] for ours in ("result", "grade") if ours in matched)
        differ = any(
            pl.select(unless_missing(pl.lit(cells)).drop_nulls().n_unique()).item() > 1
            for cells in outcomes
        )
        if differ or name not in kinds:
            raise reading.refusal(
                f"{name!r} says {marked[name][0]!r} on some rows; give --column is_study={name} if"
                f" the learner was only shown the answer there, or --ignore {name} if tested"
            )
        seen.append(name)
    return seen, pl.any_horizontal(map(says_study, kinds)) if kinds else None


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
