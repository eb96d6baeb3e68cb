"""What to study, and on which day. The queue, forecasts, plans and reminders are views of this."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.kernels.compiled import kernel
from app.schedule.memories.memory_table import NO_GROUP, MemoryTable
from app.schedule.memories.review_stats import NEVER_US, Reason, ReviewStats
from app.schedule.policies.rules import Mask, Rows
from app.schedule.queue.allocate import CANDIDATE, HELD_BACK, Candidates, Tier, allocate
from app.schedule.queue.backlog import seconds_before_new_items
from app.schedule.queue.budgets import DailyBudgets, Limited
from app.schedule.queue.priority import by_priority
from app.schedule.queue.run_up import early_window

EmptyReason = Literal["no_items", "nothing_due", "budget_spent", "siblings_wait", "new_limit"]


class Selection(NamedTuple):
    """Of a table's rows."""

    wanted: Mask
    enrolled: Mask  # may be offered while new


class Allocation(NamedTuple):
    """What is on offer now comes first and best first, and then the rest by time."""

    budgets: DailyBudgets
    candidates: Candidates
    day: Rows  # of each; the day after the last if there is no room for it, or `HELD_BACK`
    due_count: int
    next_offer_us: int  # of any review, within these days or not; `NEVER_US` if there is none
    new_waiting: bool  # for room on another day

    def today(self) -> Candidates:
        return self.candidates.compress(self.day == 0)

    def now(self) -> Candidates:
        """The queue. First tests have their room before new items, but are listed after them."""
        is_offered = self.candidates["offered_us"] <= self.budgets.now_us
        queue = self.candidates.compress((self.day == 0) & is_offered)
        order: Rows = (queue["tier"] == Tier.FIRST_TEST).argsort(kind="stable")
        return queue.take(order)

    def why_empty(self) -> tuple[EmptyReason, int | None]:
        """Why nothing is offered now, and when something will be if the learner only waits."""
        tomorrow_us, today = int(self.budgets.bounds_us[1]), self.today()
        next_us = max(tomorrow_us, 0 if self.new_waiting else self.next_offer_us)
        next_us = int(today["offered_us"].min()) if len(today) else next_us
        reason: EmptyReason = "nothing_due" if next_us != NEVER_US else "no_items"
        if (self.candidates["offered_us"][self.day != HELD_BACK] <= self.budgets.now_us).any():
            reason = "budget_spent"
        elif self.due_count or (self.new_waiting and not self.candidates["is_new"].any()):
            reason = "siblings_wait"
        elif self.new_waiting:
            reason = "new_limit"
        return reason, None if next_us == NEVER_US else next_us


def allocate_days(
    table: MemoryTable,
    selection: Selection,
    budgets: DailyBudgets,
    ahead: bool = False,
    tests: bool = True,
) -> Allocation:
    """Each memory's next review, and today's new items, for a table of one learner's memories.

    With `ahead`, if no review is on offer then all are, but for resting leeches. An app that
    `tests` is offered what it has just shown for study, without waiting for that to be due.
    """
    stats, now_us = table.stats, budgets.now_us
    wanted = selection.wanted & ~(stats["suspended"] | table.items.retired)
    due_us = np.where(wanted, stats["due_us"], NEVER_US)
    early_us, until_us = early_window(table, budgets)
    offered_us = due_us.copy()
    if early_us is not None:
        np.minimum(due_us, early_us, out=offered_us, where=due_us != NEVER_US)
    waits = _waits_for_sibling(table, budgets)
    if ahead and not ((offered_us <= now_us) & ~waits).any():
        offered_us[(due_us != NEVER_US) & (stats["reason"] != Reason.RESTING)] = now_us
        until_us = None
    untested = _just_studied(stats, budgets.bounds_us[0]) & wanted & (due_us > now_us) & tests
    offered_us[untested] = now_us
    np.maximum(offered_us, budgets.bounds_us[1], out=offered_us, where=waits)

    rows = (offered_us < budgets.bounds_us[-1]).nonzero()[0]
    unseen = (wanted & selection.enrolled & (due_us == NEVER_US)).nonzero()[0]
    new, waiting = unseen[~waits[unseen]], unseen[waits[unseen]]
    candidates = _candidates(stats, table.items.group, rows, new, offered_us, now_us)
    candidates["tier"][: len(rows)][untested[rows]] = Tier.FIRST_TEST
    candidates = by_priority(table, budgets, candidates, waiting)
    if until_us is not None:
        candidates["last_early_day"] = budgets.day_of(until_us[candidates["row"]])
        candidates["due_day"] = budgets.day_of(candidates["due_us"])
    backlog_seconds = seconds_before_new_items(budgets) if len(new) else np.inf
    return Allocation(
        budgets,
        candidates,
        allocate(candidates, budgets, backlog_seconds),
        int(np.count_nonzero(due_us <= now_us)),
        int(offered_us.min(initial=NEVER_US)),
        _may_ever_come(unseen, budgets),
    )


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
    for n, row in enumerate(np.concatenate((reviews, new))):
        candidate, is_new = candidates[n], n >= len(reviews)
        candidate.row, candidate.group, candidate.due_us = row, group[row], stats[row].due_us
        candidate.is_new, candidate.tier = is_new, Tier.NEW if is_new else Tier.REVIEW
        candidate.offered_us = now_us if is_new else max(offered_us[row], now_us)
        candidate.is_due = candidate.due_us <= candidate.offered_us
    return candidates


@kernel
def _just_studied(stats: ReviewStats, day_start_us: int) -> Mask:
    """Met today, and only once, so that an app that shows it again is not offered it for ever."""
    studied = np.zeros(len(stats), np.bool_)
    for row, own in enumerate(stats):
        is_first = own.seen and day_start_us <= own.first_event_us == own.last_event_us
        studied[row] = is_first and not (own.reviews or own.pinned)
    return studied


def _waits_for_sibling(table: MemoryTable, budgets: DailyBudgets) -> Mask:
    """One item of a group gives away the others, so they wait for another day."""
    group = table.items.group
    if not group.any():
        return np.zeros(len(table), bool)
    today = table.stats["seen"] & (table.stats["last_event_us"] >= budgets.bounds_us[0])
    waits: Mask = ~today & np.isin(group, group[today & (group != NO_GROUP)])
    return waits


def _may_ever_come(unseen: Rows, budgets: DailyBudgets) -> bool:
    for limit in budgets.limits:
        if limit.kind != Limited.SECONDS and not limit.daily:
            unseen = unseen[~limit.cover[unseen]]
    return len(unseen) > 0
