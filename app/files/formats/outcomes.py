"""Which of a table's columns says how each answer went, where several could."""

import re

import polars as pl

from app.events.fields import GRADES
from app.files.columns import meaning, names_marks, not_ignored, plain
from app.files.numbers import to_number, to_share, unless_missing
from app.files.options import Reading
from app.files.table import LINE, Table
from app.model.log import PASS_MARK

_MOSTLY = 0.9
_MISS = r"(?i)^(again|incorrect|wrong|miss(ed)?|forgot(ten)?|fail(ed)?)$"
# Any column may hold true and false, or small numbers, so those need a telling name.
_NAMED_OUTCOME = r"\w*(?<!in)(correct(ly)?|pass(ed)?|success(ful)?|solved|recalled)|ease|button"
_MOST_OUTCOMES = 6


def settle_outcome(table: Table, matched: dict[str, str], reading: Reading) -> None:
    """Leave in `matched` only the result, grade and maximum that are to be read."""
    options = reading.options
    if "result" not in matched and "grade" in matched:
        cells = table.sample[matched["grade"]].drop_nulls()
        in_words = len(cells) and not cells.str.contains(r"\d").any()
        if in_words or options.pass_from is not None:
            matched["result"] = matched.pop("grade")
    if "grade" in matched and "grade" not in options.columns:
        cells = table.sample[matched["grade"]]
        if _holds_outcomes(cells) and not cells.str.to_lowercase().is_in(GRADES).any():
            del matched["grade"]
    others = [n for n in not_ignored(table.names, reading) if n not in matched.values()]
    worded = [name for name in others if _holds_outcomes(table.sample[name])]
    rivals = [name for name in others if meaning(name) == "result" or name in worded]
    result, told = matched.get("result", ""), options.columns.keys() & {"result", "out_of"}
    most = to_number(table.column(matched["out_of"])) if "out_of" in matched else options.out_of
    # Beside `correct` and `score`, a maximum belongs to the score.
    is_anothers = any(map(names_marks, rivals)) and not (names_marks(result) or told)
    if not result or options.pass_from is not None or is_anothers:
        matched.pop("out_of", None)

    # Points may be a game's, and may begin anywhere in the file.
    are_points = "grade" in matched and names_marks(result) and "result" not in told
    rows = table.sample
    if are_points:
        distinct = pl.struct(table.column(result), table.column(matched["grade"]))
        rows = pl.concat(chunk.filter(distinct.is_first_distinct()) for chunk in table.chunks())

    def passes(name: str) -> pl.Series | None:
        """None for a column that cannot show it."""
        cell = table.column(name).str.to_lowercase()
        if name == matched.get("grade"):
            return rows.select(to_number(cell.replace(GRADES, list("1234"))) > 1).to_series()
        has_maximum = most is not None and (names_marks(name) or "out_of" in matched)
        marks = to_number(cell) / most if has_maximum else None
        shares = rows.select(pl.coalesce(marks, to_share(cell.replace(GRADES, list("0111")))))[:, 0]
        return shares >= PASS_MARK if shares.is_between(0, 1).all() else None

    is_unclear = not result or passes(result) is None
    if worded and "grade" not in matched and not told and is_unclear:
        flags = f"--column result={worded[0]} if so, or else --ignore {worded[0]}"
        reading.ask("result", f"{worded[0]!r} seems to say how each answer went; give {flags}")
    has_no_scale = are_points and is_unclear
    if "grade" in matched and not _is_a_rating(table, matched, reading, has_no_scale):
        del matched["grade"]
    if "grade" in matched and has_no_scale:
        reading.note(f"Results are from {matched['grade']!r}, as {result!r} has no known scale.")
        del matched["result"]
        matched.pop("out_of", None)
    elif result and "undone" not in matched and (own := passes(result)) is not None:
        for other in filter(None, (matched.get("grade"), *rivals)):
            if (theirs := passes(other)) is not None and (own != theirs).any():
                place = f"{reading.row_word} {rows[LINE].filter(own != theirs)[0]}"
                clash = f"{result!r} and {other!r} disagree about passing, first at {place}"
                if are_points and other == matched.get("grade"):
                    reading.ask("result", f"{clash}; leave the wrong one out with --ignore")
                elif names_marks(result) and other in worded and "result" not in told:
                    reading.ask("result", f"{clash}; choose with --column result=NAME")
                reading.note(f"{clash}. {result!r} was used; --ignore it to use the other.")


def _holds_outcomes(cells: pl.Series) -> bool:
    is_named = re.fullmatch(_NAMED_OUTCOME, plain(cells.name))
    is_worded = cells.str.contains(_MISS).any() and not cells.str.contains(r"\d").any()
    return bool(is_named or is_worded) and 0 < cells.drop_nulls().n_unique() <= _MOST_OUTCOMES


def _is_a_rating(
    table: Table, matched: dict[str, str], reading: Reading, beside_points: bool
) -> bool:
    """A column named `grade` may as well hold school years or marks, so it needs evidence."""
    name, result = matched["grade"], matched.get("result")
    rows = table.sample.select(
        grade=unless_missing(table.column(name).str.to_lowercase()),
        user=table.column(matched["user"]) if "user" in matched else 0,
        right=to_share(table.column(result)) >= PASS_MARK if result else None,
    ).drop_nulls("grade")
    told = "grade" in reading.options.columns or "undone" in matched
    if told or plain(name) == "reviewrating" or rows["grade"].is_in(GRADES).any():
        return True
    our_names = all(matched.get(k, k) == k for k in ("user", "item", "timestamp", "grade"))
    if rows.is_empty():
        return our_names and not beside_points

    grades = rows.select(to_number(pl.col("grade"))).to_series()
    on_scale = grades.is_in([1.0, 2.0, 3.0, 4.0]).fill_null(False)
    like_ratings = grades.is_in([0.0, 1.0, 2.0, 3.0, 4.0, 5.0]).fill_null(False).all()
    if not result and our_names and on_scale.all():
        reading.note("With no result column, grades were read as 1 (again) to 4 (easy).")
        return True
    if not result or (beside_points and like_ratings):
        reading.ask("result", _about_grades(name, result, like_ratings, on_scale.all()))
        return False
    agreeing = rows.select(((pl.lit(grades) > 1) == pl.col("right")).mean()).item() or 0
    # A school year stays the same for a pupil; ratings do not.
    varies = rows.n_unique(["user", "grade"]) > rows["user"].n_unique()
    if our_names and on_scale.sum() >= _MOSTLY * len(rows) and not beside_points:
        if agreeing >= (_MOSTLY if varies else 1):
            return True
    elif on_scale.all() and varies and agreeing == 1 and rows["right"].drop_nulls().n_unique() > 1:
        return True
    reading.note(
        f"{name!r} may hold school years or marks; if it rates answers, give --column grade={name}."
    )
    return False


def _about_grades(name: str, points: str | None, like_ratings: bool, like_buttons: bool) -> str:
    if not like_ratings:
        return (
            f"{name!r} could hold marks or ratings; for marks give --column result={name}"
            " --out-of N, and for ratings give --pass-from N with the lowest that passes"
        )
    # As shares of 5, Mnemosyne's lowest pass would be a miss.
    buttons = f", or --column grade={name} if it is 1 (again) to 4 (easy)" if like_buttons else ""
    flags = f"--pass-from N (3 for SuperMemo, 2 for Mnemosyne){buttons}"
    if points:
        return (
            f"{name!r} and {points!r} could both be the result. If {name!r} rates the answers, give"
            f" --ignore {points} with {flags}. If it is a school year, give --ignore {name}"
        )
    return f"{name!r} seems to hold ratings. Where does passing start? Give {flags}"
