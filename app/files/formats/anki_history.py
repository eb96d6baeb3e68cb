"""Anki's review log, the table `revlog`, whether in a collection or saved on its own."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import polars as pl

from app.events.times import format_time
from app.files.columns import told_columns
from app.files.options import Reading
from app.files.table import FAULT, INTERVAL_S, LINE, Chunks, Table, in_chunks

SIGNATURE = ("id", "cid", "ease", "time", "type", "factor", "lastIvl")

_LEARNING, _RELEARNING, _FILTERED, _MANUAL = 0, 2, 3, 4


class Entry(NamedTuple):
    line: int
    card: int
    time_ms: int
    grade: int | None = None
    duration_ms: int | None = None
    action: str | None = None
    due_s: int | None = None
    interval_s: int | None = None
    id: str | None = None


def history(
    revlog: Iterable[tuple[int, Sequence[int]]], learnt: set[int], *, three_buttons: bool
) -> Iterator[Entry]:
    """Answers and resets, from numbered rows of SIGNATURE in time order.

    `learnt` ends as the cards answered since their last reset.
    """
    for line, (time_ms, card, button, taken_ms, kind, factor, last_interval) in revlog:
        if button and kind < _MANUAL:
            # The first scheduler showed three buttons while learning: again, good and easy.
            shifted = three_buttons and kind in (_LEARNING, _RELEARNING) and button in (2, 3)
            # Previews in a filtered deck leave a card new, which must not look like a reset.
            if factor or kind in (_LEARNING, _RELEARNING):
                learnt.add(card)
            was_new = kind == _LEARNING or (kind == _FILTERED and last_interval <= 0)
            # A positive interval is in days, and a negative one in seconds.
            interval_s = None if was_new else max(86_400 * last_interval, -last_interval)
            duration_ms = taken_ms if taken_ms > 0 else None
            yield Entry(line, card, time_ms, button + shifted, duration_ms, interval_s=interval_s)
        elif kind == _MANUAL and factor == 0 and card in learnt:
            learnt.remove(card)
            yield Entry(line, card, time_ms, action="reset")


def as_rows(entries: Sequence[Entry], **more: Sequence[Any]) -> pl.DataFrame:
    columns: dict[str, Sequence[Any]] = {
        "id": [entry.id for entry in entries],
        "item": [entry.card for entry in entries],
        "timestamp": [format_time(1000 * entry.time_ms) for entry in entries],
        "grade": [entry.grade for entry in entries],
        "duration_ms": [entry.duration_ms for entry in entries],
        "action": [entry.action for entry in entries],
        "due_at": [entry.due_s and format_time(1_000_000 * entry.due_s) for entry in entries],
        FAULT: [None] * len(entries),
        **more,
    }
    rows = pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String), strict=False)
    return rows.with_columns(
        pl.Series(LINE, [entry.line for entry in entries], pl.Int64),
        pl.Series(INTERVAL_S, [entry.interval_s for entry in entries], pl.Float64),
    )


def read_revlog_table(table: Table, reading: Reading) -> Chunks:
    user = told_columns(table.names, reading, {"user": "user"}).get("user")
    numbers = pl.col(SIGNATURE).str.strip_suffix(".0").cast(pl.Int64, strict=False)
    whose = table.column(user) if user else None
    rows = pl.concat(table.chunks()).select(LINE, FAULT, numbers, user=whose)
    is_bad = pl.any_horizontal(pl.col(SIGNATURE).is_null()) | pl.col(FAULT).is_not_null()
    is_bad |= ~pl.col("id").is_between(10**12, 10**13)
    cause = f"needs whole numbers for {', '.join(SIGNATURE)}, with id in milliseconds since 1970"
    parts = [rows.filter(is_bad).select(LINE, pl.col(FAULT).fill_null(cause))]
    for (name,), own in rows.filter(~is_bad).sort("id").group_by("user", maintain_order=True):
        revlog = zip(own[LINE], own.select(SIGNATURE).iter_rows(), strict=True)
        entries = list(history(revlog, set(), three_buttons=False))
        parts.append(as_rows(entries, **({"user": [name] * len(entries)} if user else {})))
    reading.note("Read as Anki's review log, with four buttons. Manual entries are not answers.")
    return in_chunks(pl.concat([as_rows([]), *parts], how="diagonal").sort(LINE))
