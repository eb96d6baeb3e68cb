"""Numbers and results as people write them."""

import polars as pl

from app.files.table import with_fault

RIGHT = "true correct right yes y t pass passed success remembered recalled ✓ ✔"
WRONG = "false incorrect wrong no n f fail failed failure miss missed forgot forgotten ✗ ✘"
_WORDS = dict.fromkeys(RIGHT.split(), "1") | dict.fromkeys(WRONG.split(), "0")
_NOTHING = ("na", "n/a", "#n/a", "null", "none", "\\n", "-", ".")
_NUMBER = r"\d*\.?\d+"


def unless_missing(text: pl.Expr) -> pl.Expr:
    """Null for the marks that programs write for no value. Not for ids, where `NA` is a name."""
    return pl.when(~text.str.to_lowercase().is_in(_NOTHING)).then(text)


def as_mark(text: pl.Expr) -> pl.Expr:
    """A word as 1 or 0, a decimal comma as a point, and `3/5` or `60%` as a share."""
    text = text.str.to_lowercase().replace(_WORDS).str.replace(",", ".", literal=True)
    fraction = text.str.replace(r"\s*%$", "/100")
    parts = fraction.str.extract_groups(rf"^({_NUMBER})\s*/\s*({_NUMBER})$")
    share = parts.struct[0].cast(pl.Float64) / parts.struct[1].cast(pl.Float64)
    return pl.coalesce(share.cast(pl.String), text)


def to_number(text: pl.Expr) -> pl.Expr:
    return text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


def to_share(text: pl.Expr) -> pl.Expr:
    return to_number(as_mark(text))


def with_shares(rows: pl.DataFrame) -> pl.DataFrame:
    """Turn marks in `result` into shares of `out_of`."""
    marks, most = pl.col("result"), to_number(pl.col("out_of"))
    is_mark = to_number(marks).is_not_null()
    no_maximum = is_mark & ~(most.is_finite() & (most > 0)).fill_null(False)
    rows = with_fault(rows, no_maximum, "out_of: must be a number above 0")
    too_many = pl.format("result '{}': is above the maximum of {}", marks, "out_of")
    rows = with_fault(rows, is_mark & (to_number(marks) > most), too_many)
    share = (to_number(marks) / most).cast(pl.String)
    return rows.with_columns(result=pl.when(is_mark).then(share).otherwise(marks))


def with_verdicts(rows: pl.DataFrame, pass_from: float) -> pl.DataFrame:
    """Turn ratings in `result` into passes and misses."""
    rating = to_number(pl.col("result"))
    verdict = pl.when(rating.is_finite()).then((rating >= pass_from).cast(pl.Int8))
    return rows.with_columns(result=pl.coalesce(verdict.cast(pl.String), "result"))


def with_plain_amounts(
    rows: pl.DataFrame, name: str, decimal_comma: bool, *, certain: bool
) -> pl.DataFrame:
    """Take thousands marks out of a column, and refuse those that could be decimal marks."""
    text, group = pl.col(name), r"\." if decimal_comma else ","
    if not rows[name].str.contains(r"[^\d]").any():
        return rows
    if not certain:
        doubt = pl.format(
            f"{name} '{{}}': could be thousands or a fraction; give --decimal point or comma", text
        )
        rows = with_fault(rows, text.str.contains(rf"^[1-9]\d{{0,2}}{group}\d{{3}}$"), doubt)
    grouped = text.str.contains(rf"^[1-9]\d{{0,2}}(?:(?:{group}|[\s'])\d{{3}})+(?:[.,]\d+)?$")
    digits = pl.when(grouped).then(text.str.replace_all(rf"{group}|[\s']", "")).otherwise(text)
    return rows.with_columns(digits.str.replace(",", ".", literal=True))
