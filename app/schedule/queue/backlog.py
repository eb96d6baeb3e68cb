"""More reviews than a day holds: how long they take, and when new items wait for them."""

import math

import numpy as np

from app.model.log import MICROSECONDS_PER_DAY
from app.schedule.policies.rules import Mask
from app.schedule.queue.allocate import Candidates
from app.schedule.queue.budgets import RANKING_US, DailyBudgets, Limited

_DAYS_AHEAD_OF_NEW_ITEMS = 2
_SHORTEST_DAY_SECONDS = 300.0  # a handful of reviews is no backlog for anyone
_LONGEST_CATCHING_UP_US = 30 * MICROSECONDS_PER_DAY


def backlog_days(candidates: Candidates, budgets: DailyBudgets) -> int:
    """The days of study that what is due should take, within the tightest budget."""
    seconds = candidates["seconds"] * (candidates["due_us"] <= budgets.now_us)
    days, of_no_tag = 0.0, seconds
    for limit in budgets.limits:
        if limit.kind == Limited.SECONDS and limit.tag is not None:
            covered: Mask = limit.cover[candidates["row"]]
            days, of_no_tag = max(days, seconds @ covered / limit.daily), of_no_tag * ~covered
    rest = of_no_tag.sum()
    return math.ceil(max(days, rest and rest / budgets.usual_seconds()))


def seconds_before_new_items(candidates: Candidates, budgets: DailyBudgets) -> float:
    """New items wait if the reviews ranked above them take longer than this.

    After an absence they wait for as long as what fell due in it takes over a day, wherever it
    ranks. That is bounded, since a learner with little time does better to let some of it go.
    """
    usual = max(budgets.usual_seconds(), _SHORTEST_DAY_SECONDS)
    due_us, missed = candidates["due_us"], np.zeros(len(candidates), bool)
    for start_us, end_us in budgets.pace.absences(budgets.asked_us[1] // RANKING_US * RANKING_US):
        if budgets.bounds_us[0] < end_us + min(end_us - start_us, _LONGEST_CATCHING_UP_US):
            missed |= (start_us < due_us) & (due_us <= end_us)
    missed &= candidates["offered_us"] <= budgets.now_us
    return -math.inf if candidates["seconds"] @ missed > usual else _DAYS_AHEAD_OF_NEW_ITEMS * usual
