"""What the queue does before a deadline, beyond due times: new items in time, and early reviews."""

import math

import numpy as np
from numpy.typing import NDArray

from app.model.log import MICROSECONDS_PER_DAY
from app.schedule.calendar import Calendar, met_since
from app.schedule.deadline import EVE_BEGINS_DAYS
from app.schedule.memory_table import MemoryTable
from app.schedule.policy import Policy
from app.schedule.review_stats import NEVER_US

_SHARE_FOR_NEW_ITEMS = 2 / 3  # of the days left; the rest let the last ones be reviewed
_LAST_WEEK_DAYS = 7.0
_SLACK = 1.7  # room in the final stretch for misses and for second looks


def new_items_needed(table: MemoryTable, calendar: Calendar, policy: Policy, unseen: int) -> int:
    """How many more must be met today for all to be met in time. 0 if the budget rules that out."""
    if (deadline_us := policy.deadline_after(calendar.now_us)) is None:
        return 0
    cover = table.rules.covers[table.rules.policies.index(policy)]
    met_today = int(np.count_nonzero(cover & met_since(table, calendar.bounds_us[0])))
    left_days = (deadline_us - calendar.bounds_us[0]) / MICROSECONDS_PER_DAY
    seconds = (unseen + met_today) * calendar.pace.costs(policy.costs).miss_seconds
    if seconds > 60 * (policy.daily_minutes or math.inf) * math.ceil(left_days):
        return 0
    days = max(int(_SHARE_FOR_NEW_ITEMS * left_days), 1)
    return max(math.ceil((unseen + met_today) / days) - met_today, 0)


def early_window(
    table: MemoryTable, calendar: Calendar
) -> tuple[NDArray[np.int64], NDArray[np.int64]] | tuple[None, None]:
    """From when until when a daily budget offers each memory early, since time left over is lost.

    That is the last week, or longer if the last reviews need it. A memory comes at most once a day,
    and before the eve not sooner than the policy's shortest interval.
    """
    stats, from_us, until_us = table.stats, None, None
    for policy, cover in zip(*table.rules, strict=True):
        deadline_us = policy.deadline_after(calendar.now_us)
        if deadline_us is None or policy.daily_minutes is None:
            continue
        if from_us is None or until_us is None:
            from_us, until_us = np.full(len(table), NEVER_US), np.zeros(len(table), np.int64)
        waiting = cover & (stats["due_us"] < deadline_us)
        seconds = waiting.sum() * calendar.pace.costs(policy.costs).pass_seconds
        stretch_days = max(_SLACK * seconds / (60 * policy.daily_minutes), _LAST_WEEK_DAYS)
        lead_days = np.where(waiting, stretch_days, _LAST_WEEK_DAYS)
        start_us = np.maximum(
            deadline_us - (lead_days * MICROSECONDS_PER_DAY).astype(np.int64),
            stats["last_event_us"] + int(policy.min_interval_days * MICROSECONDS_PER_DAY),
        ).clip(max=deadline_us - int(EVE_BEGINS_DAYS * MICROSECONDS_PER_DAY))
        is_fresh = stats["last_event_us"] >= calendar.bounds_us[0]
        start_us = np.where(is_fresh, np.maximum(start_us, calendar.bounds_us[1]), start_us)
        rows = cover & ~stats["pinned"] & (start_us < deadline_us)
        from_us[rows] = np.minimum(from_us, start_us)[rows]
        until_us[rows] = np.maximum(until_us[rows], deadline_us - 1)
    return (None, None) if from_us is None or until_us is None else (from_us, until_us)
