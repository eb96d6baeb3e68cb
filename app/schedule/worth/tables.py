"""The best way to keep a memory when a minute has a price, and from that what a review is worth.

A memory's value is the days of recall that it will give, less the price of the minutes that its
reviews will take, if each is made at the best time or never. Value iteration finds it at every
price. A review's worth is the highest price at which now is the best time: Whittle's index (1988).
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from app.model.kernels.compiled import Floats, inner, kernel
from app.model.model import Model
from app.model.params import RANGES
from app.model.replay import new_memories
from app.schedule.policies.policy import Policy
from app.schedule.worth.grid import PRICES_DAYS, WAITS_DAYS
from app.schedule.worth.outcomes import Outcomes, first_memories, outcomes_of

HORIZON_DAYS = 200.0  # a day of recall this far off counts for 1/e of one today
USUAL_COSTS = Policy("").costs
_LEAST_WORTH_DAYS = 1.0
_SWEEPS = 16  # each looks one review further ahead


class Tables(NamedTuple):
    """Each has a row for each of the grid's memories, and is at the usual costs."""

    value_days: Floats  # by price
    log_worth: Floats  # by wait: halfway, in log time, from each to the next
    line: Floats  # see `Outcomes`
    first_memories: Floats  # those of `first_memories`, and then an unseen one


def tables_of(model: Model) -> Tables:
    """They rest on the shared parameters alone, and are solved when first asked for."""
    return _solve(model.shared.tobytes())


@lru_cache(maxsize=8)
def _solve(parameters: bytes) -> Tables:
    model = Model(dict(zip(RANGES, np.frombuffer(parameters).tolist(), strict=True)))
    outcomes = outcomes_of(model)
    by_wait = _values_by_wait(outcomes)
    best_from = np.maximum.accumulate(by_wait[:, ::-1], axis=1)[:, ::-1]
    log_worth = _log_break_even(by_wait[:, :-1] - best_from[:, 1:])
    value = best_from[:, 0].copy()
    firsts = np.concatenate([first_memories(model), new_memories(1)])
    return Tables(value, log_worth, outcomes.line, firsts)


def _values_by_wait(outcomes: Outcomes) -> Floats:
    """By memory, the wait for its next review, and price. The last wait is as good as never."""
    recall, discount = outcomes.recall, np.exp(-WAITS_DAYS / HORIZON_DAYS)
    mean_recall = (recall + np.column_stack([recall[:, 0], recall[:, :-1]])) / 2
    kept_days = np.cumsum(mean_recall * HORIZON_DAYS * -np.diff(discount, prepend=1), axis=1)
    minutes = discount * USUAL_COSTS.expected_seconds(recall) / 60
    by_wait = until_review = kept_days[..., None] - minutes[..., None] * PRICES_DAYS
    for _ in range(_SWEEPS):
        by_wait = until_review + discount[:, None] * outcomes.expected(by_wait.max(axis=1))
    return by_wait


@inner
def break_even(profit: Floats) -> float:
    """The price at which a profit, given at each of the grid's prices, first turns to a loss."""
    n = 1
    while n < len(profit) - 1 and profit[n - 1] >= 0 and profit[n] >= 0:
        n += 1
    share = profit[n - 1] / max(profit[n - 1] - profit[n], 1e-12)
    price = PRICES_DAYS[n - 1] + share * (PRICES_DAYS[n] - PRICES_DAYS[n - 1])
    return float(min(max(price, _LEAST_WORTH_DAYS), PRICES_DAYS[-1]))


@kernel
def _log_break_even(profits: Floats) -> Floats:
    prices = np.empty(profits.shape[:2])
    for memory, wait in np.ndindex(prices.shape):
        prices[memory, wait] = math.log(break_even(profits[memory, wait]))
    return prices
