"""Which work comes first, and how long each piece should take."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.kernels.compiled import Floats
from app.model.predict import recall_at, scheduled_curves
from app.schedule.calendar import Calendar
from app.schedule.deadline import deadline_benefit
from app.schedule.efficient import benefit
from app.schedule.memory_table import MemoryTable
from app.schedule.policy import Policy
from app.schedule.policy_curves import PolicyCurves
from app.schedule.review_stats import NEVER_US
from app.schedule.rules import Rows

_RETRY = np.iinfo(np.int64).min


class Work(NamedTuple):
    rows: Rows
    seconds: Floats


def by_priority(
    table: MemoryTable, calendar: Calendar, rows: Rows, offered_us: NDArray[np.int64], new: Rows
) -> tuple[Work, Work]:
    """Reviews, and new items oldest first.

    Of the reviews on offer now, today's misses come first, then work for each deadline in turn,
    and then the rest; within each, those worth the most for a minute. Later ones follow by time.
    """
    now_us, at_us = calendar.now_us, np.maximum(offered_us, calendar.now_us)
    curves, stats = scheduled_curves(table.states.take(rows, axis=0)), table.stats.take(rows)
    urgency, worth, seconds = np.empty(len(rows), np.int64), *np.empty((2, len(rows)))

    def distance(pair: tuple[Policy, object]) -> int:
        return pair[0].deadline_after(now_us) or NEVER_US

    # A memory under several policies is left with the figures of its nearest deadline.
    for policy, own in sorted(table.rules.take(rows).each(), key=distance, reverse=True):
        memories = PolicyCurves(table.model, policy, curves[own], stats[own])
        costs, deadline_us = calendar.pace.costs(policy.costs), policy.deadline_after(now_us)
        recall = recall_at(table.model, memories.curves, at_us[own], policy.quiz_type)
        recall *= memories.stats["seen"]
        seconds[own], urgency[own] = costs.expected_seconds(recall), deadline_us or NEVER_US
        if deadline_us is None:
            worth[own] = benefit(memories, now_us, recall, costs)
        else:
            worth[own] = deadline_benefit(memories, deadline_us, now_us, recall, costs)
    urgency[stats["missed"] & (stats["last_event_us"] >= calendar.bounds_us[0])] = _RETRY
    order = np.lexsort((-worth, urgency, at_us))

    new, first_seconds = new[table.items.id[new].argsort()], np.empty(len(new))
    for policy, own in table.rules.take(new).each():
        first_seconds[own] = sum(calendar.pace.costs(policy.costs))
    return Work(rows[order], seconds[order]), Work(new, first_seconds)
