"""Cards whose history starts part-way. Taken as new, their long first gaps would be misjudged."""

import polars as pl

from app.cells import counted
from app.events.times import EARLIEST_US, MICROSECONDS_PER_SECOND
from app.files.checks import ITEM_SETTINGS
from app.files.options import Reading
from app.files.table import INTERVAL_S, LINE

ASSUMED_INTERVAL_DAYS = 3


def first_answers(rows: pl.DataFrame) -> pl.DataFrame:
    answers = rows.filter(pl.col("action").is_null())
    return answers.sort("time_us", maintain_order=True).unique(["user", "item"], keep="first")


def implied_reschedules(firsts: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    """For each card that was not new at its first answer: learnt before, and due at that answer."""
    firsts = firsts.filter(pl.col(INTERVAL_S).is_not_null()).sort(LINE)
    is_known = pl.col(INTERVAL_S).is_between(1, 100 * 365 * 86_400)
    if len(firsts):
        unknown = firsts.select((~is_known).sum()).item()
        assumed = f" For {unknown:,} with no interval, {ASSUMED_INTERVAL_DAYS} days were assumed."
        reading.note(
            f"The history of {counted(len(firsts), 'card')} starts part-way. Each counts as learnt"
            f" one interval before its first answer.{assumed if unknown else ''}"
        )
    seconds = pl.when(is_known).then(INTERVAL_S).otherwise(ASSUMED_INTERVAL_DAYS * 86_400)
    learnt_us = pl.col("time_us") - seconds.cast(pl.Int64) * MICROSECONDS_PER_SECOND
    kept = ("user", "item", "undone", *ITEM_SETTINGS)
    learnt_us, action = learnt_us.clip(lower_bound=EARLIEST_US), pl.lit("reschedule")
    added = firsts.select(*kept, -pl.col(LINE), time_us=learnt_us, action=action, due_us="time_us")
    return pl.concat([firsts.clear().drop(INTERVAL_S), added], how="diagonal")
