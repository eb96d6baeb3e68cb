"""Following the queue day by day, with answers imagined under the model.

The learner is held as they are, since imagined answers tell nothing about them. Each item's luck
comes from its name and its count of reviews, so a plan is the same from one call to the next, and
two budgets meet the same luck.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.kernels.compiled import Floats, kernel
from app.model.log import MICROSECONDS_PER_DAY, Events
from app.pacing import may_pause
from app.schedule.memories.apply import TableEvents, apply_events
from app.schedule.memories.memory_table import MemoryTable
from app.schedule.memories.review_stats import (
    NEVER_US,
    RETRY_AFTER_US,
    SITTING_US,
    scatter,
    spread_seeds,
)
from app.schedule.plans.forecast import Workload
from app.schedule.queue.allocate import Candidates
from app.schedule.queue.budgets import DailyBudgets
from app.schedule.queue.queue import Selection, allocate_days


class Exam(NamedTuple):
    at_us: int
    recall_of: Callable[[MemoryTable], Floats]  # on that date


class Plan(NamedTuple):
    workload: Workload
    recall: Floats  # by row, at the exam; 0 if the plan has no review of it


def follow_plan(
    start: MemoryTable,
    selection: Selection,
    budgets: DailyBudgets,
    exam: Exam | None = None,
    seed: int = 0,
) -> Plan:
    """Clear the queue once a day, at this time of day, for as long as there is time."""
    table, at_exam, loads = start.take(np.arange(len(start))), np.zeros(len(start)), []
    end_us = NEVER_US if exam is None else exam.at_us
    for day in range(budgets.days):
        may_pause()
        day_start_us, day_end_us = budgets.bounds_us[day : day + 2].tolist()
        usual_us = budgets.now_us + day * MICROSECONDS_PER_DAY
        at_us = max(min(usual_us, day_end_us - SITTING_US), day_start_us, budgets.now_us)
        seconds = min(end_us - at_us, MICROSECONDS_PER_DAY) / 1e6
        today = budgets.later(day, at_us).within(seconds, len(table))
        allocation = allocate_days(table, selection, today)
        loads.append(Workload.of(allocation))
        if len(work := allocation.today()):
            at_exam[work["row"]] = _review(table, work, at_us, exam, seed)
    return Plan(Workload._make(map(np.concatenate, zip(*loads, strict=True))), at_exam)


def _review(
    table: MemoryTable, work: Candidates, at_us: int, exam: Exam | None, seed: int
) -> Floats:
    """Answer these rows of the table, and return the recall to expect at the exam after that.

    Both outcomes are worked out: a pass, and a miss that is then put right. Luck picks the one
    that the plan goes on from, but the recall is the mean of both, which is far steadier.
    """
    rows, count = work["row"], len(work)
    before = table.take(rows)
    chance = before.recall(before.present_curves(), at_us)
    retry_us = min(at_us + RETRY_AFTER_US, exam.at_us if exam else NEVER_US)
    aims, quiz = np.unique(before.quiz_types(), return_inverse=True)
    events = Events.of(
        item=np.concatenate([np.arange(2 * count), np.arange(count, 2 * count)]),
        time_us=np.repeat([at_us, at_us, retry_us], count),
        result=np.repeat([1, 0, 1], count),
        quiz=np.tile(quiz, 3),
    )
    both = table.take(np.tile(rows, 2))
    both = apply_events(both, TableEvents(events, aims.tolist()), hold_learners=True)
    luck = _luck(spread_seeds(before.items.name), before.stats["reviews"].copy(), seed)
    table.put(rows, both.take(np.arange(count) + count * (luck >= chance)))
    if exam is None:
        return np.zeros(count)
    after_pass, after_miss = exam.recall_of(both).reshape(2, count)
    expected: Floats = chance * after_pass + (1 - chance) * after_miss
    return expected


@kernel
def _luck(seeds: NDArray[np.int64], reviews: NDArray[np.int32], seed: int) -> Floats:
    """From 0 to 1."""
    luck = np.empty(len(seeds))
    for row in range(len(seeds)):
        luck[row] = (1 + scatter(seeds[row] + seed + 1, reviews[row])) / 2
    return luck
