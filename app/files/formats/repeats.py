"""One answer on several rows, as where an export has a row for each option, skill or sample."""

from collections.abc import Mapping, Sequence

import polars as pl

from app.cells import counted
from app.events.fields import TAG_SEPARATOR
from app.files.options import Reading
from app.files.table import FAULT, LINE, Table

_SECONDS = r":\d\d:(0[1-9]|[1-5]\d)"


def further_rows(
    table: Table, columns: Mapping[str, pl.Expr], unused: Sequence[str], reading: Reading
) -> pl.DataFrame:
    """The LINE and `tags` of each row that shares an answer, and whether it `is_first` to.

    Such rows differ only in `unused` columns. Rows that are alike throughout each count.
    """
    time = columns.get("timestamp", pl.lit(""))
    count = time.cast(pl.Float64, strict=False)
    is_told = reading.options.repeats == "one"
    may_differ = ("tags", "id", "duration_ms", "duration_s") if is_told else ("tags",)
    own = {name: column.alias(name) for name, column in columns.items() if name not in may_differ}
    rows = pl.concat(
        chunk.filter(pl.col(FAULT).is_null()).select(
            LINE,
            moment=pl.struct([own[n] for n in own.keys() & {"user", "item"}], at=time).hash(),
            answer=pl.struct(list(own.values())).hash(),
            rest=pl.struct(*map(table.column, unused)).hash(),
            tags=columns.get("tags", pl.lit(None)).cast(pl.Categorical),
            is_exact=time.str.contains(_SECONDS) | ((count > 1e8) & (count % 60 > 0)),
        )
        for chunk in table.chunks()
    )
    total, rows = len(rows), rows.filter(pl.col("moment").is_duplicated())
    varies = (pl.col(name).n_unique().over("moment") > 1 for name in ("answer", "rest"))
    if 2 * len(unlike := rows.filter(*varies, pl.col("is_exact") | is_told)) > total:
        first, second, *_ = unlike.filter(moment=unlike["moment"][0])[LINE]
        reading.ask(
            "repeats",
            f"{reading.row_word}s {first} and {second}, like most, share a user, item and time. If"
            " each is a try of its own, give --repeats each. If they are one answer's options,"
            " give --repeats one if each has the answer's result, or else keep only the chosen",
        )
    rows = rows.filter(pl.col("rest").n_unique().over("answer") > 1)
    # Nobody answers twice in one second, but a date or a minute may hold several tries.
    if len(rows) and not (reading.options.repeats or rows["is_exact"].any()):
        first, second, *_ = rows.filter(answer=rows["answer"][0])[LINE]
        reading.ask(
            "repeats",
            f"{reading.row_word}s {first} and {second} have the same user, item, time and result;"
            " give --repeats one if such rows are one answer, as with a row for each"
            " option, or --repeats each if each is a try of its own",
        )
    tags = pl.col("tags").cast(pl.String).unique(maintain_order=True).str.join(TAG_SEPARATOR)
    is_first = pl.col("answer").is_first_distinct()
    return rows.select(LINE, tags.over("answer").replace("", None), is_first=is_first)


def without_repeats(rows: pl.DataFrame, repeats: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    further = repeats.filter(~pl.col("is_first"))
    reading.note(f"Read {counted(len(further), 'row')} as part of an earlier row's answer.")
    rows = rows.filter(~pl.col(LINE).is_in(further[LINE].implode()))
    return rows.update(repeats.select(LINE, "tags"), on=LINE) if "tags" in rows.columns else rows
