"""Filling days with rows in order of priority, within the daily limits and one sibling a day."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from app.model.kernels.compiled import Floats, Record, inner, kernel
from app.schedule.memories.memory_table import NO_GROUP
from app.schedule.policies.rules import Mask, Rows
from app.schedule.queue.budgets import DailyBudgets, Limited


class Tier(IntEnum):
    """Kinds of work, most pressing first."""

    RETRY = 0  # missed today
    FIRST_TEST = 1  # of an item that was met today by studying it, when its time was set aside
    NEEDED = 2  # a new item that a deadline calls for today
    UNFINISHED = 3  # missed in a sitting that ended before its retry
    REVIEW = 4
    NEW = 5
    CAN_WAIT = 6  # a review that is worth less than a new item
    SPARE = 7  # adds next to nothing: early for a deadline, or skipped by a placement test


CANDIDATE = np.dtype(
    [
        ("row", "i8"),
        ("offered_us", "i8"),
        ("due_us", "i8"),
        ("deadline_us", "i8"),
        # A row that is offered early, for a deadline, waits from then until it is due.
        ("last_early_day", "i8"),
        ("due_day", "i8"),
        ("group", "i8"),
        ("worth", "f8"),
        ("seconds", "f8"),  # expected, a retry included
        ("tier", "i1"),
        ("is_new", "?"),
        ("is_due", "?"),  # when it is offered
    ],
    align=True,
)
Candidates = NDArray[np.void]

HELD_BACK = -1  # the day of a new item that something other than a budget keeps out


def allocate(candidates: Candidates, budgets: DailyBudgets, backlog_seconds: float) -> Rows:
    """Each candidate's day, or the day after the last.

    New items are for the first day alone, and not behind more than `backlog_seconds` of reviews.
    """
    covers = np.array([limit.cover for limit in budgets.limits])
    kinds = np.array([limit.kind.value for limit in budgets.limits])
    first_day = budgets.day_of(candidates["offered_us"])
    return _allocate(candidates, first_day, covers, kinds, budgets.room(), backlog_seconds)


@kernel
def _allocate(
    candidates: Candidates,
    first_day: Rows,
    covers: Mask,
    kinds: NDArray[np.int64],
    room: Floats,
    backlog_seconds: float,
) -> Rows:
    days, review_seconds = len(room), 0.0
    chosen = np.full(len(candidates), days)
    for day in range(days):
        groups = {NO_GROUP}
        for n, candidate in enumerate(candidates):
            waits = candidate.last_early_day < day < candidate.due_day
            if chosen[n] < days or day < first_day[n] or waits or (candidate.is_new and day):
                continue
            if candidate.tier != Tier.RETRY and _is_day_off(candidate, covers, kinds, room[day]):
                continue
            has_sibling = candidate.group != NO_GROUP and candidate.group in groups
            if candidate.is_new and (
                has_sibling
                or (review_seconds > backlog_seconds and candidate.tier != Tier.NEEDED)
                or _is_capped(candidate, covers, kinds, room[day])
            ):
                chosen[n] = HELD_BACK
            elif not has_sibling and _take_room(candidate, covers, kinds, room[day]):
                chosen[n] = day
                review_seconds += candidate.seconds * (not candidate.is_new)
                if candidate.group != NO_GROUP:
                    groups.add(candidate.group)
    return chosen


@inner
def _is_day_off(candidate: Record, covers: Mask, kinds: NDArray[np.int64], room: Floats) -> bool:
    for limit, kind in enumerate(kinds):
        if kind == Limited.DAYS_OFF and covers[limit, candidate.row] and not room[limit]:
            return True
    return False


@inner
def _is_capped(candidate: Record, covers: Mask, kinds: NDArray[np.int64], room: Floats) -> bool:
    for limit, kind in enumerate(kinds):
        gives_way = kind == Limited.USUAL_NEW and candidate.tier == Tier.NEEDED
        holds = kind in (Limited.NEW_ITEMS.value, Limited.USUAL_NEW.value) and not gives_way
        if holds and covers[limit, candidate.row] and room[limit] < 1:
            return True
    return False


@inner
def _take_room(candidate: Record, covers: Mask, kinds: NDArray[np.int64], room: Floats) -> bool:
    fits = True
    for limit, kind in enumerate(kinds):
        if (
            kind == Limited.SECONDS
            and covers[limit, candidate.row]
            and room[limit] < candidate.seconds
        ):
            fits, room[limit] = False, 0.0  # it closes, so that no lesser one jumps in
    for limit, kind in enumerate(kinds):
        if fits and covers[limit, candidate.row] and kind != Limited.DAYS_OFF:
            room[limit] -= candidate.seconds if kind == Limited.SECONDS else candidate.is_new
    return fits
