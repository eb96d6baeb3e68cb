"""No-break spaces, which come with text pasted from a page and look like any other."""

import polars as pl

from app.files.options import Reading

_NO_BREAK = "[\u00a0\u2007\u202f]"


def with_plain_spaces(rows: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    """A user or item that is stored with one keeps it, so that its history stays whole."""
    for name in {"user", "item", "tags", "item_group", "timestamp"} & set(rows.columns):
        odd = rows[name].filter(rows[name].str.contains(_NO_BREAK)).unique()
        if len(odd) and name in ("user", "item"):
            odd = odd.filter(~odd.is_in(list(reading.options.stored_names(name, odd.to_list()))))
        if len(odd):
            rows = rows.with_columns(rows[name].replace(odd, odd.str.replace_all(_NO_BREAK, " ")))
    return rows
