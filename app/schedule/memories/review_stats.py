"""What the schedule keeps for a memory, beyond the model's state: counts, flags and a due time."""

import zlib
from collections.abc import Iterable, Sequence
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from app.model.first_answers import FIRST_ANSWER
from app.model.kernels.compiled import Record, inner, kernel
from app.model.log import MICROSECONDS_PER_DAY, PASS_MARK, Events, Kind, Log

REVIEW_STATS = np.dtype(
    [
        ("created_us", "<i8"),  # its first event of any kind
        ("first_event_us", "<i8"),  # the first review or study since any reset
        ("last_event_us", "<i8"),
        ("longest_passed_gap_us", "<i8"),  # since the last miss
        ("earned_us", "<i8"),  # by a skill: the least that it waits
        ("pinned_us", "<i8"),  # the due time that a reschedule set
        ("due_us", "<i8"),  # `NEVER_US` if new or suspended
        ("expected_recall", "<f8"),  # at that time; NaN if it is unseen or never due
        ("first_answer_us", "<i8"),  # when that was received; 0 unless a live effect needs it
        ("first_answer", FIRST_ANSWER),
        ("reviews", "<i4"),
        ("misses", "<i4"),
        ("streak", "<i4"),  # passes since the last miss
        ("leech_score", "i1"),  # each miss adds one, and each pass after a night's gap halves it
        ("fuzz", "<f4"),  # -1 to 1: its place in the spread; 0 if it was answered alone
        ("reason", "i1"),
        ("grade", "i1"),  # of the last event; 0 if it had none
        ("known_before", "i1"),  # the signs of it, from placement and a first answer
        ("has_events", "?"),  # of any kind; only then is the memory stored
        ("seen", "?"),
        ("missed", "?"),  # at the last event
        ("rested", "?"),  # it is a leech that has just come back from a rest
        ("pinned", "?"),
        ("suspended", "?"),
        ("placed", "?"),  # it was asked in a placement test
        ("is_question", "?"),  # on a skill, which falls due in its place
        ("is_skill", "?"),
    ]
)
ReviewStats = NDArray[np.void]

NEVER_US = np.iinfo(np.int64).max
SITTING_US = 30 * 60 * 1_000_000
RETRY_AFTER_US = 10 * 60 * 1_000_000
OVERNIGHT_US = round(0.4 * MICROSECONDS_PER_DAY)
LEECH_SCORE = 6
_MOST_LEECH_SCORE = 2 * LEECH_SCORE - 1  # so that one pass after a rest ends it
_LONG_AGO_US = -(2**62)
# One pass after a long absence may be luck, so a gap counts for at most a month, or for this many
# times the longest passed before, or for as long as a reschedule meant it to be.
_TRUSTED_GAP_US = 30 * MICROSECONDS_PER_DAY
_TRUSTED_GROWTH = 10


class Reason(IntEnum):
    """The last rule that moved a due time."""

    TARGET = 0
    EFFICIENT = 1
    OUT_OF_REACH = 2
    GROWTH_LIMIT = 3
    SPREAD = 4
    DEADLINE = 5
    RETRY = 6
    MIN_INTERVAL = 7
    MAX_INTERVAL = 8
    RESCHEDULED = 9
    SUSPENDED = 10
    NEW = 11
    RESTING = 12
    DAYS_OFF = 13
    SKILL = 14


_NEW = np.zeros(1, REVIEW_STATS)
_NEW["due_us"], _NEW["expected_recall"], _NEW["reason"] = NEVER_US, np.nan, Reason.NEW


def new_review_stats(count: int) -> ReviewStats:
    return _NEW.repeat(count)


def joined_stats(parts: Iterable[ReviewStats]) -> ReviewStats:
    """As bytes, since numpy would copy records field by field."""
    return np.frombuffer(
        bytearray().join([part.view(np.uint8).data for part in parts]), REVIEW_STATS
    )


def is_leech(stats: ReviewStats) -> NDArray[np.bool_]:
    """Missed again and again, with no sign of lasting overnight."""
    leech: NDArray[np.bool_] = stats["leech_score"] >= LEECH_SCORE
    return leech


def spread_seeds(item_names: Iterable[str]) -> NDArray[np.int64]:
    """From names, since an item's id differs from one database to the next."""
    return np.array([zlib.crc32(name.encode()) for name in item_names], np.int64)


def advance_review_stats(
    stats: ReviewStats,
    log: Log,
    seeds: NDArray[np.int64],
    latest_us: Sequence[int | None],
    due_us: NDArray[np.int64] | None,
) -> None:
    """Apply a log to its memories' stats, leaving their due times to be set.

    `seeds` go with the stats, and `latest_us` is each learner's last event before the log.
    """
    latest = np.array([_LONG_AGO_US if t is None else t for t in latest_us], np.int64)
    due_us = log.events.time_us if due_us is None else due_us
    _advance(stats, log.memories.of_event, log.events, seeds, latest, due_us)


@kernel
def _advance(
    all_stats: ReviewStats,
    memory: NDArray[np.int32],
    events: Events,
    seeds: NDArray[np.int64],
    latest_us: NDArray[np.int64],
    due_us: NDArray[np.int64],
) -> None:
    for row in range(len(memory)):
        stats, kind, time_us = all_stats[memory[row]], events.kind[row], events.time_us[row]
        previous_us, latest_us[events.learner[row]] = latest_us[events.learner[row]], time_us
        if not stats["has_events"]:
            stats["has_events"], stats["created_us"] = True, time_us
        if kind == Kind.PLACEMENT or (kind == Kind.REVIEW and not stats.seen):
            stats.known_before = sign_of_knowing(
                stats.known_before, events.result[row] >= PASS_MARK
            )
        if kind == Kind.SUSPEND or kind == Kind.RESUME:
            stats["suspended"] = kind == Kind.SUSPEND
        elif kind == Kind.RESCHEDULE:
            stats["pinned"], stats["pinned_us"] = True, due_us[row]
            if not stats["seen"]:  # it was learnt elsewhere, so its first gap runs from here
                stats["last_event_us"] = time_us
        elif kind == Kind.PLACEMENT:
            stats["placed"] = True
        elif kind == Kind.RESET:
            stats["seen"] = stats["pinned"] = stats["missed"] = False
            stats["reviews"] = stats["misses"] = stats["streak"] = stats["leech_score"] = 0
            stats["longest_passed_gap_us"] = stats["known_before"] = 0
        else:
            stats["missed"] = kind == Kind.REVIEW and events.result[row] < PASS_MARK
            stats["grade"] = events.grade[row]
            was_resting = stats.leech_score >= LEECH_SCORE and not (stats.streak or stats.rested)
            is_back = was_resting and time_us - stats["last_event_us"] >= SITTING_US
            stats["rested"] = is_back or (stats["rested"] and kind != Kind.REVIEW)
            if kind == Kind.REVIEW:
                _count_review(stats, time_us)
            follows_itself = stats["seen"] and previous_us == stats["last_event_us"]
            in_company = time_us - previous_us < SITTING_US and not follows_itself
            stats["fuzz"] = in_company * scatter(seeds[memory[row]], stats["reviews"])
            if not stats["seen"]:
                stats["first_event_us"] = time_us
            stats["seen"], stats["last_event_us"] = True, time_us


@inner
def _count_review(stats: Record, time_us: int) -> None:
    stats.reviews += 1
    was_pinned, stats.pinned = stats.pinned, False
    if stats.missed:
        stats.misses += 1
        stats.leech_score = min(stats.leech_score + 1, _MOST_LEECH_SCORE)
        stats.longest_passed_gap_us = stats.streak = 0
        return
    stats.streak += 1
    if stats.seen or was_pinned:
        longest_us, meant_us = stats.longest_passed_gap_us, stats.pinned_us - stats.last_event_us
        trusted_us = max(_TRUSTED_GAP_US, _TRUSTED_GROWTH * longest_us, was_pinned * meant_us)
        gap_us = min(time_us - stats.last_event_us, trusted_us)
        stats.longest_passed_gap_us = max(longest_us, gap_us)
        if gap_us >= OVERNIGHT_US:
            stats.leech_score //= 2


@inner
def sign_of_knowing(before: int, passed: bool) -> int:
    """A miss counts double, since skipping what is not known costs more than repeating what is."""
    return min(max(before + (1 if passed else -2), -100), 100)


@inner
def scatter(seed: int, reviews: int) -> float:
    """A hash of both, by multiplying and folding, as a number from -1 to 1."""
    mixed = (seed + 0x9E3779B9 * (reviews + 1)) & 0xFFFFFFFF
    for _ in range(3):
        mixed = ((mixed ^ (mixed >> 16)) * 0x45D9F3B) & 0xFFFFFFFF
    return mixed / 2**31 - 1
