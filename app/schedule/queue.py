"""What to study now: the most useful reviews first, new items among them, within the day's room."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.kernels.compiled import Floats
from app.model.log import MICROSECONDS_PER_DAY
from app.model.model import Model
from app.model.predict import scheduled_curves
from app.schedule.deadline import EVE_BEGINS_DAYS, deadline_benefit, stretch_days
from app.schedule.due import NEVER_US
from app.schedule.efficient import benefit
from app.schedule.outlook import Outlook
from app.schedule.policy import Costs, Policy, Rows, Rules
from app.schedule.review_stats import ReviewStats

NO_GROUP = -1
_REVIEWS_PER_NEW_ITEM = 3
_COMFORTABLE_RECALL = 0.75
# Whatever their benefit, retries come first and then work for a deadline.
_RETRY, _DEADLINE, _USUAL = 0, 1, 2


class Pile(NamedTuple):
    """One learner's items, seen or not."""

    model: Model
    rules: Rules
    memories: Floats
    standings: ReviewStats
    due_us: NDArray[np.int64]
    group: NDArray[np.int64]
    enrolled: NDArray[np.bool_]  # may be offered while new


class Allowance(NamedTuple):
    """A limit that some of the items share."""

    amount: float
    cover: NDArray[np.bool_] | None = None  # default: all of them

    def kept(self, rows: Rows, sizes: Floats) -> Rows:
        """The rows up to the first that goes over, and all those that it does not cover."""
        covered = np.ones(len(rows), bool) if self.cover is None else self.cover[rows]
        return rows.compress(~covered | (np.cumsum(sizes[rows] * covered) <= self.amount))


class Sitting(NamedTuple):
    at_us: int
    costs: Costs
    day_start_us: int
    due_by_us: int  # a learner who comes once a day takes all that is due that day
    seconds: Sequence[Allowance]
    new_items: Sequence[Allowance]
    ahead: bool = False


class Queue(NamedTuple):
    rows: Rows
    seconds: Floats  # expected, a retry included
    due_count: int


def build_queue(pile: Pile, sitting: Sitting, wanted: NDArray[np.bool_] | None = None) -> Queue:
    """The best of the `wanted` rows that fit the sitting, in order."""
    wanted = ~pile.standings["suspended"] & (True if wanted is None else wanted)
    scheduled = wanted & (pile.due_us != NEVER_US)
    due = scheduled & (pile.due_us <= sitting.due_by_us)
    free = free_of_siblings(pile, sitting.day_start_us)
    offered = free & (due | (scheduled & _brought_forward(pile, sitting)))
    if sitting.ahead and not offered.any():
        offered = free & scheduled
    reviews, review_seconds = _ranked(pile, sitting, np.flatnonzero(offered))
    new = np.flatnonzero(wanted & ~scheduled & pile.enrolled & free)

    seconds = np.full(len(wanted), sitting.costs.expected_seconds(np.zeros(1)))
    seconds[reviews] = review_seconds
    reviews = _one_of_each_group(pile.group, reviews)
    new = _one_of_each_group(pile.group, np.concatenate([reviews, new]))[len(reviews) :]
    for cap in sitting.new_items:
        new = cap.kept(new, np.ones(len(wanted)))
    rows = _mixed(reviews, new)
    for budget in sitting.seconds:
        rows = budget.kept(rows, seconds)
    return Queue(rows, seconds[rows], int(due.sum()))


def _is_before_deadline(policy: Policy, at_us: int) -> bool:
    return policy.deadline is not None and at_us < policy.deadline


def _brought_forward(pile: Pile, sitting: Sitting) -> NDArray[np.bool_]:
    """What a daily budget offers early, before a deadline.

    That is the last reviews, once the days left could not otherwise hold them all; and on the eve,
    anything, since time left over then is lost.
    """
    standings, early = pile.standings, np.zeros(len(pile.due_us), bool)
    for policy, cover in zip(pile.rules.policies, pile.rules.covers, strict=True):
        if policy.deadline is None or policy.daily_minutes is None:
            continue
        waiting = cover & (pile.due_us < policy.deadline)
        days_needed = waiting.sum() * sitting.costs.pass_seconds / (60 * policy.daily_minutes)
        left_days = (policy.deadline - sitting.at_us) / MICROSECONDS_PER_DAY
        if 0 < left_days <= EVE_BEGINS_DAYS:
            early |= cover
        elif 0 < left_days <= stretch_days(days_needed):
            early |= waiting
    early &= (standings["last_event_us"] < sitting.day_start_us) & ~standings["pinned"]
    return early


def _ranked(pile: Pile, sitting: Sitting, rows: Rows) -> tuple[Rows, Floats]:
    """Best first, with the time each should take. A memory ranks by its most pressing policy."""
    at_us, costs = sitting.at_us, sitting.costs
    curves, standings = scheduled_curves(pile.memories).take(rows, 0), pile.standings.take(rows)
    tier, worth, seconds = np.full(len(rows), _USUAL), np.zeros(len(rows)), np.empty(len(rows))
    covered = pile.rules.take(rows).each()
    for policy, own in sorted(covered, key=lambda pair: _is_before_deadline(pair[0], at_us)):
        outlook = Outlook(pile.model, policy, curves, standings)
        outlook = outlook if len(own) == len(rows) else outlook.take(own)
        recall = outlook.recall_after(outlook.days_to(at_us)) * outlook.standings["seen"]
        seconds[own] = costs.expected_seconds(recall)
        if policy.deadline is not None and at_us < policy.deadline:
            tier[own] = _DEADLINE
            worth[own] = deadline_benefit(outlook, policy.deadline, at_us, recall, costs)
        else:
            worth[own] = benefit(outlook, at_us, recall, costs)
    missed_today = standings["missed"] & (standings["last_event_us"] >= sitting.day_start_us)
    tier[missed_today] = _RETRY
    order = np.lexsort((-worth, tier))
    return rows[order], seconds[order]


def free_of_siblings(pile: Pile, day_start_us: int) -> NDArray[np.bool_]:
    """One item of a group gives away the others, so they wait for another day."""
    today = pile.standings["seen"] & (pile.standings["last_event_us"] >= day_start_us)
    taken = pile.group[today & (pile.group != NO_GROUP)]
    free: NDArray[np.bool_] = today | ~np.isin(pile.group, taken)
    return free


def _one_of_each_group(group: NDArray[np.int64], rows: Rows) -> Rows:
    keep = group[rows] == NO_GROUP
    grouped = np.flatnonzero(~keep)
    keep[grouped[np.unique(group[rows[grouped]], return_index=True)[1]]] = True
    return rows.compress(keep)


def _mixed(reviews: Rows, new: Rows) -> Rows:
    places = np.minimum(_REVIEWS_PER_NEW_ITEM * np.arange(1, len(new) + 1), len(reviews))
    return np.insert(reviews, places, new)


def fitting_quiz(recall: Floats) -> Rows:
    """For each column, the hardest quiz type (a row) likely to be passed, or else the easiest."""
    comfortable = recall >= _COMFORTABLE_RECALL
    hardest = np.where(comfortable, recall, np.inf).argmin(axis=0)
    chosen: Rows = np.where(comfortable.any(axis=0), hardest, recall.argmax(axis=0))
    return chosen
