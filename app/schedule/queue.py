"""What to study, and on which day. The queue, forecasts, plans and reminders are views of this."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.kernels.compiled import Floats
from app.model.log import MICROSECONDS_PER_DAY
from app.schedule.allocate import CANDIDATE, Candidates, allocate
from app.schedule.calendar import Calendar
from app.schedule.deadline import EVE_BEGINS_DAYS, stretch_days
from app.schedule.memory_table import NO_GROUP, MemoryTable
from app.schedule.priority import by_priority
from app.schedule.review_stats import NEVER_US
from app.schedule.rules import Mask, Rows

EmptyReason = Literal["no_items", "nothing_due", "budget_spent", "siblings_wait", "new_limit"]

_REVIEWS_PER_NEW_ITEM = 3
_COMFORTABLE_RECALL = 0.75


class Selection(NamedTuple):
    """Of a table's rows."""

    wanted: Mask
    enrolled: Mask  # may be offered while new


class Allocation(NamedTuple):
    """What is on offer now comes first and best first, and then the rest by time."""

    calendar: Calendar
    candidates: Candidates
    day: Rows  # of each; the day after the last if there is no room for it
    due_count: int
    next_offer_us: int  # of any review, within the calendar or not; `NEVER_US` if there is none
    new_waiting: bool  # for room on another day

    def today(self) -> Candidates:
        return self.candidates.compress(self.day == 0)

    def now(self) -> Candidates:
        """The queue."""
        is_offered = self.candidates["offered_us"] <= self.calendar.now_us
        return self.candidates.compress((self.day == 0) & is_offered)

    def why_empty(self) -> tuple[EmptyReason, int | None]:
        """Why nothing is offered now, and when something will be if the learner only waits."""
        tomorrow_us, today = int(self.calendar.bounds_us[1]), self.today()
        next_us = max(tomorrow_us, 0 if self.new_waiting else self.next_offer_us)
        next_us = int(today["offered_us"].min()) if len(today) else next_us
        reason: EmptyReason = "nothing_due" if next_us != NEVER_US else "no_items"
        if (self.candidates["offered_us"] <= self.calendar.now_us).any():
            reason = "budget_spent"
        elif self.due_count:
            reason = "siblings_wait"
        elif self.new_waiting:
            reason = "new_limit"
        return reason, None if next_us == NEVER_US else next_us


def allocate_days(
    table: MemoryTable, selection: Selection, calendar: Calendar, ahead: bool = False
) -> Allocation:
    """Each memory's next review, and today's new items, for a table of one learner's memories.

    With `ahead`, if nothing is on offer then everything is.
    """
    stats, now_us = table.stats, calendar.now_us
    wanted = selection.wanted & ~(stats["suspended"] | table.items.retired)
    due_us = np.where(wanted, stats["due_us"], NEVER_US)
    early_us, until_us = _early_window(table, calendar)
    offered_us = due_us if early_us is None else np.minimum(due_us, early_us)
    offered_us = np.where(due_us == NEVER_US, NEVER_US, offered_us)
    waits = _waits_for_sibling(table, calendar)
    if ahead and not ((offered_us <= now_us) & ~waits).any():
        offered_us, until_us = np.where(due_us == NEVER_US, NEVER_US, now_us), None
    offered_us[waits] = np.maximum(offered_us[waits], calendar.bounds_us[1])

    rows = np.flatnonzero(offered_us < calendar.bounds_us[-1])
    unseen = np.flatnonzero(wanted & selection.enrolled & (due_us == NEVER_US))
    reviews, new = by_priority(table, calendar, rows, offered_us[rows], unseen[~waits[unseen]])
    rows, count = np.concatenate([reviews.rows, new.rows]), len(reviews.rows)

    candidates = np.zeros(len(rows), CANDIDATE)
    candidates["row"], candidates["group"] = rows, table.items.group[rows]
    candidates["seconds"] = np.concatenate([reviews.seconds, new.seconds])
    candidates["offered_us"][:count] = offered_us[reviews.rows]
    candidates["offered_us"][count:], candidates["is_new"][count:] = now_us, True
    candidates["first_day"] = calendar.day_of(candidates["offered_us"])
    if until_us is not None:
        candidates["last_early_day"] = calendar.day_of(until_us[rows])
        candidates["due_day"][:count] = calendar.day_of(due_us[reviews.rows])
    if len(rows) > count:
        candidates = _with_new_items_mixed_in(candidates, count, calendar)
    return Allocation(
        calendar,
        candidates,
        allocate(candidates, calendar),
        int(np.count_nonzero(due_us <= now_us)),
        int(offered_us.min(initial=NEVER_US)),
        _may_ever_come(unseen, calendar),
    )


def _early_window(
    table: MemoryTable, calendar: Calendar
) -> tuple[NDArray[np.int64], NDArray[np.int64]] | tuple[None, None]:
    """From when until when a daily budget offers each memory early, before a deadline.

    That is the last reviews, once the days left could not otherwise hold them all; and on the eve,
    anything, since time left over then is lost.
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
        stretch = stretch_days(seconds / (60 * policy.daily_minutes))
        lead_days = np.where(waiting, max(stretch, EVE_BEGINS_DAYS), EVE_BEGINS_DAYS)
        start_us = deadline_us - (lead_days * MICROSECONDS_PER_DAY).astype(np.int64)
        is_fresh = stats["last_event_us"] >= calendar.bounds_us[0]
        start_us = np.where(is_fresh, np.maximum(start_us, calendar.bounds_us[1]), start_us)
        rows = cover & ~stats["pinned"] & (start_us < deadline_us)
        from_us[rows] = np.minimum(from_us, start_us)[rows]
        until_us[rows] = np.maximum(until_us[rows], deadline_us - 1)
    return (None, None) if from_us is None or until_us is None else (from_us, until_us)


def _waits_for_sibling(table: MemoryTable, calendar: Calendar) -> Mask:
    """One item of a group gives away the others, so they wait for another day."""
    group = table.items.group
    if not group.any():
        return np.zeros(len(table), bool)
    today = table.stats["seen"] & (table.stats["last_event_us"] >= calendar.bounds_us[0])
    waits: Mask = ~today & np.isin(group, group[today & (group != NO_GROUP)])
    return waits


def _with_new_items_mixed_in(candidates: Candidates, count: int, calendar: Calendar) -> Candidates:
    """Of those after the first `count`, as many as the caps allow. A review's siblings wait."""
    offered = int(np.count_nonzero(candidates["offered_us"][:count] <= calendar.now_us))
    rivals = np.concatenate([np.arange(offered), np.arange(count, len(candidates))])
    day = allocate(candidates.take(rivals), calendar.later(0, calendar.now_us), only_caps=True)
    new = count + np.flatnonzero(day[offered:] == 0)
    places = np.minimum(_REVIEWS_PER_NEW_ITEM * np.arange(1, len(new) + 1), offered) - 0.5
    order = np.concatenate([np.arange(count), places]).argsort(kind="stable")
    return candidates.take(np.concatenate([np.arange(count), new])[order])


def _may_ever_come(unseen: Rows, calendar: Calendar) -> bool:
    for limit in calendar.limits:
        if limit.on_new_items and not limit.daily:
            unseen = unseen[~limit.cover[unseen]]
    return len(unseen) > 0


def fitting_quiz(recall: Floats) -> Rows:
    """For each column, the hardest quiz type (a row) likely to be passed, or else the easiest."""
    comfortable = recall >= _COMFORTABLE_RECALL
    hardest = np.where(comfortable, recall, np.inf).argmin(axis=0)
    chosen: Rows = np.where(comfortable.any(axis=0), hardest, recall.argmax(axis=0))
    return chosen
