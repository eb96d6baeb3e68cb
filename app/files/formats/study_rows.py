"""Rows where the learner was shown the answer. Many apps log them as correct."""

import polars as pl

from app.files.columns import not_ignored, plain
from app.files.numbers import to_share, unless_missing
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
        return [told], says_study(told) | (to_share(table.column(told)) == 1)
    free = [name for name in not_ignored(table.names, reading) if name not in matched.values()]
    kinds = [name for name in free if plain(name) in _KIND_COLUMNS]
    if matched.get("quiz_type", "quiz_type") != "quiz_type":
        kinds.append(matched["quiz_type"])
    seen = []
    for name in dict.fromkeys([*kinds, *free]):
        marked = table.sample.filter(says_study(name))
        if marked.is_empty() or (name not in kinds and table.sample[name].n_unique() > _MOST_KINDS):
            continue
        # An app's "study mode" may test as well, and then its results differ.
        outcomes = (table.column(matched[k]) for k in matched.keys() & {"result", "grade"})
        given = (marked.select(unless_missing(cells)).drop_nulls() for cells in outcomes)
        differ = any(cells.n_unique() > 1 for cells in given)
        if differ or name not in kinds:
            reading.ask(
                "is_study",
                f"{name!r} says {marked[name][0]!r} on some rows; give --column is_study={name} if"
                f" the learner was only shown the answer there, or --ignore {name} if tested",
            )
        seen.append(name)
    return seen, pl.any_horizontal(map(says_study, kinds)) if kinds else None
