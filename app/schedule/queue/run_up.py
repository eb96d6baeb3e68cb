"""What the queue does before a deadline, beyond due times: new items in time, and early reviews."""

import math

import numpy as np
from numpy.typing import NDArray

from app.model.log import MICROSECONDS_PER_DAY
from app.schedule.course.syllabus import one_of_each_group
from app.schedule.intervals.deadline import EVE_BEGINS_DAYS, LAST_WEEK_DAYS, is_eve
from app.schedule.memories.memory_table import NO_GROUP, MemoryTable
from app.schedule.memories.review_stats import NEVER_US
from app.schedule.policies.days_off import study_days
from app.schedule.policies.policy import Policy
from app.schedule.policies.rules import Mask, Rows, Rules
from app.schedule.queue.budgets import DailyBudgets, met_since

_SHARE_FOR_NEW_ITEMS = 2 / 3  # of the days left; the rest let the last ones be reviewed
_SLACK = 1.7  # room in the final stretch for misses and for second looks


def rules_with_prerequisites(table: MemoryTable, budgets: DailyBudgets) -> Rules:
    """A tag's deadline also sets the pace of new items in the tags that it requires."""
    rules, shared, learner = table.rules, table.policies, table.learners[0]
    ahead = shared.deadlines_ahead(learner, budgets.now_us) if shared.requires else ()
    if not (tags := [tag for tag in ahead if tag and shared.requires.get(tag)]):
        return rules
    covers = rules.covers.copy()
    is_new = ~table.stats["seen"] | met_since(table, budgets.bounds_us[0])
    for tag in tags:
        if (policy := shared.policy(learner, tag)) in rules.policies:
            required = table.items.having(shared.with_required([tag]))
            covers[rules.policies.index(policy)] |= is_new & required
    return Rules(rules.policies, covers)


def new_items_needed(
    table: MemoryTable,
    budgets: DailyBudgets,
    policy: Policy,
    cover: Mask,
    offered: Rows,
    waiting: Rows,
) -> Rows:
    """The positions in `offered` that must be met today, for all unseen items to be met in time.

    Those `waiting` for a sibling or a lock count too. There are none if the budget rules it out.
    """
    if (deadline_us := policy.deadline_after(budgets.now_us)) is None:
        return offered[:0]
    met_today = int(np.count_nonzero(cover & met_since(table, budgets.bounds_us[0])))
    count = len(offered) + int(np.count_nonzero(cover[waiting])) + met_today
    left_days = float(study_days(policy.off, int(budgets.bounds_us[0]), deadline_us))
    seconds = count * budgets.pace.costs(policy.costs).miss_seconds
    if seconds > 60 * (policy.daily_minutes or math.inf) * math.ceil(left_days):
        return offered[:0]
    days, group = max(int(_SHARE_FOR_NEW_ITEMS * left_days), 1), table.items.group[offered]
    # A group takes a day for each of its items, so a large one cannot wait for its turn.
    _, of_group, sizes = np.unique(group, return_inverse=True, return_counts=True)
    firsts = np.flatnonzero(one_of_each_group(group))
    is_urgent = ((group != NO_GROUP) & (sizes[of_group] >= days))[firsts]
    others = max(math.ceil(count / days) - met_today - int(is_urgent.sum()), 0)
    return np.concatenate([firsts[is_urgent], firsts[~is_urgent][:others]])


def can_wait(budgets: DailyBudgets, policy: Policy, unseen: int, nearer_us: int) -> bool:
    """Whether a deadline's new items yield to a nearer one: on its eve, or with time after it."""
    if is_eve(nearer_us, budgets.now_us):
        return True
    days_after = ((policy.deadline or nearer_us) - nearer_us) // MICROSECONDS_PER_DAY
    daily_seconds = 60 * (policy.daily_minutes or 0) or budgets.usual_seconds
    seconds = unseen * sum(budgets.pace.costs(policy.costs))
    return seconds <= _SHARE_FOR_NEW_ITEMS * days_after * daily_seconds


def early_window(
    table: MemoryTable, budgets: DailyBudgets
) -> tuple[NDArray[np.int64], NDArray[np.int64]] | tuple[None, None]:
    """From when until when a daily budget offers each memory early, since time left over is lost.

    That is the last week, or longer if the last reviews need it. A memory comes at most once a day,
    and before the eve not sooner than the policy's shortest interval.
    """
    stats, from_us, until_us = table.stats, None, None
    for policy, cover in zip(*table.rules, strict=True):
        deadline_us = policy.deadline_after(budgets.now_us)
        if deadline_us is None or policy.daily_minutes is None:
            continue
        if from_us is None or until_us is None:
            from_us, until_us = np.full(len(table), NEVER_US), np.zeros(len(table), np.int64)
        waiting = cover & (stats["due_us"] < deadline_us)
        seconds = waiting.sum() * budgets.pace.costs(policy.costs).pass_seconds
        stretch_days = max(_SLACK * seconds / (60 * policy.daily_minutes), LAST_WEEK_DAYS)
        lead_days = np.where(waiting, stretch_days, LAST_WEEK_DAYS)
        start_us = np.maximum(
            deadline_us - (lead_days * MICROSECONDS_PER_DAY).astype(np.int64),
            stats["last_event_us"] + int(policy.min_interval_days * MICROSECONDS_PER_DAY),
        ).clip(max=deadline_us - int(EVE_BEGINS_DAYS * MICROSECONDS_PER_DAY))
        is_fresh = stats["last_event_us"] >= budgets.bounds_us[0]
        start_us = np.where(is_fresh, np.maximum(start_us, budgets.bounds_us[1]), start_us)
        rows = cover & ~stats["pinned"] & (start_us < deadline_us)
        from_us[rows] = np.minimum(from_us, start_us)[rows]
        until_us[rows] = np.maximum(until_us[rows], deadline_us - 1)
    return (None, None) if from_us is None or until_us is None else (from_us, until_us)
