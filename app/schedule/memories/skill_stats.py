"""What the schedule keeps for each of a learner's skills. The model keeps how well they know it.

A skill is learnt by a run of right answers, and then reviewed at gaps that grow. The numbers were
chosen in simulation, over seven student models.
"""

from collections.abc import Sequence
from itertools import accumulate, chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.model.items import tag_key
from app.model.kernels.compiled import Floats, Record, Records, inner, kernel
from app.model.log import MICROSECONDS_PER_DAY, PASS_MARK, Events, Kind, Log
from app.schedule.memories.review_stats import OVERNIGHT_US, sign_of_knowing

SKILL_STATS = np.dtype(
    [
        ("id", "<i8"),
        ("first_us", "<i8"),
        ("last_us", "<i8"),
        ("gap_start_us", "<i8"),
        ("gap_days", "<f8"),  # what its answers have earned; 0 until it is learnt
        ("answers", "<i4"),
        ("streak", "<i4"),
        ("known_before", "i1"),  # as in a memory's stats
        ("grade", "i1"),  # of the last answer that tested it
        ("misses_today", "i1"),
        ("rests", "i1"),  # days in a row on which it had to be set aside
        ("is_open", "?"),  # it calls for another question
        ("placed", "?"),
    ]
)
MOST_MISSES_A_DAY = 4
_RUN, _GUESSABLE = 2, 0.15  # one more right answer is needed if a guess has a better chance
_FIRST_GAP_DAYS, _GROWTH, _KEPT_AT_A_MISS = 2.0, 2.5, 0.8
_POWER_AT_FURTHER_MISSES = 0.5
_TRUSTED_LATENESS = 1.5  # a pass long overdue may be luck


def skill_id(tag: str) -> int:
    """It stands for the skill among item ids, which are positive."""
    return -2 - tag_key(tag) % 2**62


def advance_skill_stats(
    stored: Sequence[bytes], log: Log, tags: NDArray[Any], guessing_floors: Floats
) -> list[bytes]:
    """Each learner's `SKILL_STATS`, by id, after a log whose items have these tags."""
    by_item = [
        [*map(skill_id, log.catalog.skills.intersection(own))] for own in tags[log.memories.item]
    ]
    starts = np.array([0, *accumulate(map(len, by_item))])
    ids, events = np.fromiter(chain.from_iterable(by_item), np.int64, starts[-1]), log.events
    floors = np.where(events.choices > 1, 1 / events.choices.clip(1), guessing_floors[events.quiz])
    learners, after = np.arange(len(stored) + 1), []
    first_event, first_memory = (c.learner.searchsorted(learners) for c in (events, log.memories))
    for n, blob in enumerate(stored):
        own = slice(starts[first_memory[n]], starts[first_memory[n + 1]])
        stats = _with_rows(np.frombuffer(bytearray(blob), SKILL_STATS), ids[own])
        ids[own] = stats["id"].searchsorted(ids[own])  # rows, from here on
        _advance(stats, starts, ids, events, log.memories.of_event, floors, *first_event[n : n + 2])
        after.append(stats.tobytes())
    return after


def _with_rows(stats: Records, ids: NDArray[np.int64]) -> Records:
    if len(stats) and (stats["id"].take(stats["id"].searchsorted(ids), mode="clip") == ids).all():
        return stats
    known = np.union1d(stats["id"], ids)
    grown = np.zeros(len(known), SKILL_STATS)
    grown["id"] = known
    grown.put(known.searchsorted(stats["id"]), stats)
    return grown


@kernel
def _advance(
    stats: Records,
    starts: NDArray[np.int64],
    all_rows: NDArray[np.int64],
    events: Events,
    memory: NDArray[np.int32],
    floors: Floats,
    start: int,
    stop: int,
) -> None:
    for n in range(start, stop):
        rows = all_rows[starts[memory[n]] : starts[memory[n] + 1]]
        if not len(rows) or events.kind[n] not in (Kind.REVIEW.value, Kind.PLACEMENT.value):
            continue
        passed, weakest = events.result[n] >= PASS_MARK, rows[0]
        for row in rows:
            weakest = row if _proof(stats[row]) < _proof(stats[weakest]) else weakest
        for row in rows:
            skill, is_tested = stats[row], row == weakest or (passed and not stats[row].gap_days)
            if not skill.answers and (passed or is_tested):
                skill.known_before = sign_of_knowing(skill.known_before, passed)
            if events.kind[n] == Kind.PLACEMENT:
                skill.placed = True
            elif is_tested:
                _count(skill, events.time_us[n], passed, _RUN + (floors[n] > _GUESSABLE))
                skill.grade = events.grade[n]
            elif passed:  # it had a share in the answer, which puts its review off by half
                skill.gap_start_us += (events.time_us[n] - skill.gap_start_us) // 2
            if skill.answers and events.kind[n] == Kind.REVIEW:
                skill.last_us = events.time_us[n]


@inner
def _proof(skill: Record) -> tuple[bool, float, int, int, int]:
    """A question on several skills is taken to test the one that is least proven."""
    return not skill.is_open, skill.gap_days, skill.streak, skill.known_before, skill.id


@inner
def _count(skill: Record, time_us: int, passed: bool, run: int) -> None:
    if not skill.answers:
        skill.first_us = time_us
    is_new_day = time_us - skill.last_us >= OVERNIGHT_US
    if is_new_day:
        skill.misses_today = 0
    skill.answers += 1
    skill.streak = passed * (skill.streak + 1)
    if not passed:
        skill.rests = min(skill.rests + (skill.misses_today == MOST_MISSES_A_DAY - 1), 20)
        skill.misses_today = min(skill.misses_today + 1, MOST_MISSES_A_DAY)
        if skill.is_open:  # one miss may be a slip, but a run of them shows that it was lost
            skill.gap_days **= _POWER_AT_FURTHER_MISSES
        elif skill.gap_days and is_new_day:
            skill.gap_days = max(_KEPT_AT_A_MISS * skill.gap_days, 1.0)
    elif skill.gap_days:
        waited_days = (time_us - skill.gap_start_us) / MICROSECONDS_PER_DAY
        skill.gap_days += (_GROWTH - 1) * min(waited_days, _TRUSTED_LATENESS * skill.gap_days)
    elif skill.streak >= run:
        skill.gap_days = _FIRST_GAP_DAYS
    skill.is_open, skill.gap_start_us = not (passed and skill.gap_days), time_us
    skill.rests *= skill.is_open
