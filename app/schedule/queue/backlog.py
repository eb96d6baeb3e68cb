"""More reviews than a day holds: how long they take, and when new items wait for them."""

import math

from app.schedule.policies.rules import Mask
from app.schedule.queue.allocate import Candidates
from app.schedule.queue.budgets import DailyBudgets, Limited

_DAYS_AHEAD_OF_NEW_ITEMS = 2
_SHORTEST_DAY_SECONDS = 300.0  # a handful of reviews is no backlog for anyone


def backlog_days(candidates: Candidates, budgets: DailyBudgets) -> int:
    """The days of study that what is due should take, within the tightest budget."""
    seconds = candidates["seconds"] * (candidates["due_us"] <= budgets.now_us)
    days, of_no_tag = 0.0, seconds
    for limit in budgets.limits:
        if limit.kind == Limited.SECONDS and limit.tag is not None:
            covered: Mask = limit.cover[candidates["row"]]
            days, of_no_tag = max(days, seconds @ covered / limit.daily), of_no_tag * ~covered
    rest = of_no_tag.sum()
    return math.ceil(max(days, rest and rest / budgets.usual_seconds))


def seconds_before_new_items(budgets: DailyBudgets) -> float:
    """New items wait if the reviews ranked above them take longer than this."""
    return _DAYS_AHEAD_OF_NEW_ITEMS * max(budgets.usual_seconds, _SHORTEST_DAY_SECONDS)
