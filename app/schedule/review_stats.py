"""What the schedule needs to know of a memory's history, beyond the model's state."""

import zlib
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from app.model.kernels.compiled import Record, inner, kernel
from app.model.log import MICROSECONDS_PER_DAY, PASS_MARK, Events, Kind, Log

REVIEW_STATS = np.dtype(
    [
        ("first_event_us", "<i8"),  # the first review or study
        ("last_event_us", "<i8"),
        (
            "longest_passed_gap_us",
            "<i8",
        ),  # the longest gap that ended in a pass, since the last miss
        ("pinned_us", "<i8"),  # the due time that a reschedule set
        ("reviews", "<i4"),
        ("misses", "<i4"),
        ("streak", "<i4"),  # passes since the last miss
        ("nudge", "<f4"),  # -1 to 1: its place in the spread; 0 if it was answered alone
        ("seen", "?"),
        ("missed", "?"),  # at the last event
        ("pinned", "?"),
        ("suspended", "?"),
    ]
)
ReviewStats = NDArray[np.void]

SITTING_US = 30 * 60 * 1_000_000
_LONG_AGO_US = -(2**62)
# One pass after a long absence may be luck, so a gap counts for at most a month, or for this many
# times what the memory had held before.
_TRUSTED_GAP_US = 30 * MICROSECONDS_PER_DAY
_TRUSTED_GROWTH = 10


def new_review_stats(count: int) -> ReviewStats:
    return np.zeros(count, REVIEW_STATS)


def spread_seeds(item_names: Iterable[str]) -> NDArray[np.int64]:
    """From names, since an item's id differs from one database to the next."""
    return np.array([zlib.crc32(name.encode()) for name in item_names], np.int64)


def advance_review_stats(
    standings: ReviewStats,
    log: Log,
    seeds: NDArray[np.int64] | None = None,
    latest_us: Sequence[int | None] | None = None,
    due_us: NDArray[np.int64] | None = None,
) -> None:
    """Apply a log to the standings of its memories.

    `seeds` go with the catalog, `latest_us` is each learner's last event before the log, and
    `due_us` is read on reschedule rows.
    """
    latest = [_LONG_AGO_US if t is None else t for t in latest_us or [None] * log.learner_count]
    _advance(
        standings,
        log.memories.of_event,
        log.events,
        log.catalog.ids if seeds is None else seeds,
        np.array(latest, np.int64),
        log.events.time_us if due_us is None else due_us,
    )


@kernel
def _advance(
    standings: ReviewStats,
    memory: NDArray[np.int32],
    events: Events,
    seeds: NDArray[np.int64],
    latest_us: NDArray[np.int64],
    due_us: NDArray[np.int64],
) -> None:
    for row in range(len(memory)):
        standing, kind, time_us = standings[memory[row]], events.kind[row], events.time_us[row]
        previous_us, latest_us[events.learner[row]] = latest_us[events.learner[row]], time_us
        if kind == Kind.SUSPEND or kind == Kind.RESUME:
            standing["suspended"] = kind == Kind.SUSPEND
        elif kind == Kind.RESCHEDULE:
            standing["pinned"], standing["pinned_us"] = True, due_us[row]
        elif kind == Kind.RESET:
            standing["seen"] = standing["pinned"] = standing["missed"] = False
            standing["longest_passed_gap_us"] = standing["reviews"] = standing["misses"] = standing[
                "streak"
            ] = 0
        else:
            standing["missed"] = kind == Kind.REVIEW and events.result[row] < PASS_MARK
            if kind == Kind.REVIEW:
                _count_review(standing, time_us)
            follows_itself = standing["seen"] and previous_us == standing["last_event_us"]
            in_company = time_us - previous_us < SITTING_US and not follows_itself
            standing["nudge"] = in_company * _nudge(seeds[events.item[row]], standing["reviews"])
            if not standing["seen"]:
                standing["first_event_us"] = time_us
            standing["seen"], standing["last_event_us"] = True, time_us


@inner
def _count_review(standing: Record, time_us: int) -> None:
    standing.reviews += 1
    standing.pinned = False
    if standing.missed:
        standing.misses += 1
        standing.longest_passed_gap_us = standing.streak = 0
        return
    standing.streak += 1
    if standing.seen:
        trusted_us = max(_TRUSTED_GAP_US, _TRUSTED_GROWTH * standing.longest_passed_gap_us)
        standing.longest_passed_gap_us = max(
            standing.longest_passed_gap_us, min(time_us - standing.last_event_us, trusted_us)
        )


@inner
def _nudge(seed: int, reviews: int) -> float:
    """A hash of both, by multiplying and folding, as a number from -1 to 1."""
    mixed = (seed + 0x9E3779B9 * (reviews + 1)) & 0xFFFFFFFF
    for _ in range(3):
        mixed = ((mixed ^ (mixed >> 16)) * 0x45D9F3B) & 0xFFFFFFFF
    return mixed / 2**31 - 1
