"""What to study, and on which day. The queue, forecasts, plans and reminders are views of this."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.kernels.compiled import kernel
from app.schedule.course.study import Study
from app.schedule.memories.memory_table import NO_GROUP, MemoryTable
from app.schedule.memories.review_stats import NEVER_US, Reason, ReviewStats
from app.schedule.policies.rules import Mask, Rows
from app.schedule.queue.allocate import CANDIDATE, HELD_BACK, Candidates, Tier, allocate
from app.schedule.queue.backlog import seconds_before_new_items
from app.schedule.queue.budgets import DailyBudgets
from app.schedule.queue.priority import by_priority
from app.schedule.queue.run_up import early_window

EmptyReason = Literal[
    "no_items", "nothing_due", "day_off", "budget_spent", "siblings_wait", "new_limit", "locked"
]


class Allocation(NamedTuple):
    """What is on offer now comes first and best first, and then the rest by time."""

    study: Study
    budgets: DailyBudgets
    candidates: Candidates
    day: Rows  # of each; the day after the last if there is no room for it, or `HELD_BACK`
    due_count: int
    next_offer_us: int  # of any review, within these days or not; `NEVER_US` if there is none

    def today(self) -> Candidates:
        return self.candidates.compress(self.day == 0)

    def now(self) -> Candidates:
        """The queue. First tests have their room before the rest, but follow new items."""
        is_offered = self.candidates["offered_us"] <= self.budgets.now_us
        queue = self.candidates.compress((self.day == 0) & is_offered)
        is_test = queue["tier"] == Tier.FIRST_TEST
        end = np.flatnonzero(is_test | queue["is_new"]).max(initial=-1) + 1
        order: Rows = np.arange(len(queue))
        order[:end] = is_test[:end].argsort(kind="stable")
        return queue.take(order)

    def why_empty(self) -> tuple[EmptyReason, int | None]:
        """Why nothing is offered now, and when something will be if the learner only waits."""
        budgets, study, today = self.budgets, self.study, self.today()
        new = study.new
        for limit in budgets.limits:
            new = new if limit.daily else new[~limit.cover[new]]
        is_offered = self.candidates["offered_us"] <= budgets.now_us
        waiting = self.candidates["row"][is_offered & (self.day != HELD_BACK)]
        reason: EmptyReason = "nothing_due" if self.next_offer_us != NEVER_US else "no_items"
        if len(waiting):
            is_off = budgets.next_study_us(budgets.now_us, waiting) > budgets.now_us
            reason = "day_off" if is_off else "budget_spent"
        elif self.due_count or (len(new) and not self.candidates["is_new"].any()):
            reason = "siblings_wait"
        elif len(new) or study.is_locked:
            reason = "new_limit" if len(new) else "locked"
        if len(today):
            return reason, int(today["offered_us"].min())
        next_us = max(int(budgets.bounds_us[1]), 0 if len(new) else self.next_offer_us)
        rows = np.flatnonzero(study.wanted & ~study.table.stats["is_question"])
        return reason, None if next_us == NEVER_US else budgets.next_study_us(next_us, rows)


def allocate_days(
    study: Study, budgets: DailyBudgets, ahead: bool = False, tests: bool = True
) -> Allocation:
    """Each memory's next review, and today's new items.

    With `ahead`, if no review is on offer then all are, but for resting leeches. An app that
    `tests` is offered what it has just shown for study, without waiting for that to be due.
    """
    table, stats, now_us = study.table, study.table.stats, budgets.now_us
    wanted, budgets = study.wanted, budgets.without_days_off() if ahead else budgets
    due_us = np.where(wanted, stats["due_us"], NEVER_US)
    early_us, until_us = early_window(table, budgets)
    offered_us = due_us.copy()
    if early_us is not None:
        np.minimum(due_us, early_us, out=offered_us, where=due_us != NEVER_US)
    if len(study.in_the_way):
        rows = study.in_the_way[wanted[study.in_the_way]]
        is_done = stats["last_event_us"][rows] >= budgets.bounds_us[0]
        offered_us[rows] = np.minimum(offered_us[rows], is_done * budgets.bounds_us[1])
    waits = _waits_for_sibling(table, budgets)
    if ahead and not ((offered_us <= now_us) & ~waits).any():
        offered_us[(due_us != NEVER_US) & (stats["reason"] != Reason.RESTING)] = now_us
        until_us = None
    untested = _just_studied(stats, due_us, budgets.bounds_us[0], now_us) & tests
    offered_us[untested] = now_us
    np.maximum(offered_us, budgets.bounds_us[1], out=offered_us, where=waits)

    rows = (offered_us < budgets.bounds_us[-1]).nonzero()[0]
    new, waiting = study.new[~waits[study.new]], study.new[waits[study.new]]
    candidates = _candidates(stats, table.items.group, rows, new, offered_us, now_us)
    candidates["tier"][: len(rows)][untested[rows]] = Tier.FIRST_TEST
    if study.is_spare:
        candidates["tier"][len(rows) :] = Tier.SPARE
    candidates = by_priority(table, budgets, candidates, np.append(waiting, study.locked))
    if until_us is not None:
        candidates["last_early_day"] = budgets.day_of(until_us[candidates["row"]])
        candidates["due_day"] = budgets.day_of(candidates["due_us"])
    backlog_seconds = seconds_before_new_items(budgets) if len(new) else np.inf
    day, next_us = allocate(candidates, budgets, backlog_seconds), offered_us.min(initial=NEVER_US)
    return Allocation(study, budgets, candidates, day, int(np.sum(due_us <= now_us)), int(next_us))


@kernel
def _candidates(
    stats: ReviewStats,
    group: NDArray[np.int64],
    reviews: Rows,
    new: Rows,
    offered_us: NDArray[np.int64],
    now_us: int,
) -> Candidates:
    candidates = np.zeros(len(reviews) + len(new), CANDIDATE)
    for n in range(len(candidates)):
        candidate, is_new = candidates[n], n >= len(reviews)
        row = new[n - len(reviews)] if is_new else reviews[n]
        candidate.row, candidate.group, candidate.due_us = row, group[row], stats[row].due_us
        candidate.is_new, candidate.tier = is_new, Tier.NEW if is_new else Tier.REVIEW
        candidate.offered_us = now_us if is_new else max(offered_us[row], now_us)
        candidate.is_due = candidate.due_us <= candidate.offered_us
    return candidates


@kernel
def _just_studied(
    stats: ReviewStats, due_us: NDArray[np.int64], day_start_us: int, now_us: int
) -> Mask:
    """Met today, and only once, so that an app that shows it again is not offered it for ever."""
    studied = np.zeros(len(stats), np.bool_)
    for row, own in enumerate(stats):
        is_first = own.seen and day_start_us <= own.first_event_us == own.last_event_us
        is_untested = is_first and not (own.reviews or own.pinned)
        studied[row] = is_untested and now_us < due_us[row] < NEVER_US
    return studied


def _waits_for_sibling(table: MemoryTable, budgets: DailyBudgets) -> Mask:
    """One item of a group gives away the others, so they wait for another day."""
    group = table.items.group
    if not group.any():
        return np.zeros(len(table), bool)
    today = table.stats["seen"] & (table.stats["last_event_us"] >= budgets.bounds_us[0])
    waits: Mask = ~today & np.isin(group, group[today & (group != NO_GROUP)])
    return waits
